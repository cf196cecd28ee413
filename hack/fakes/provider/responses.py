"""OpenAI's Responses API."""

import json
import time
from collections.abc import Iterator

from aiohttp import web

from fakes.canonical import Json
from fakes.provider.conversation import Conversation
from fakes.provider.wire import FakeToolCall, ModelOutput, build_conversation, extract_texts, generate_id

NAME = "responses"
KEEPALIVE_EVENT: Json | str = {"type": "response.in_progress"}


def parse_request(body: Json) -> Conversation:
    items = _get_input_items(body)
    outputs = (
        "\n".join(extract_texts(item["output"])) for item in items if item.get("type", "").endswith("_call_output")
    )
    return build_conversation(body.get("instructions"), items, outputs)


def list_tools(body: Json) -> dict[str, Json]:
    # For newer models, Codex lists the tools in an input item, grouped into namespaces.
    tool_groups = [tool for parent in (body, *_get_input_items(body)) for tool in parent.get("tools") or []]
    tools = [member for tool in tool_groups for member in tool.get("tools", [tool])]
    return {tool["name"]: tool.get("parameters") or {} for tool in tools if "name" in tool}


def get_effort(body: Json) -> str | None:
    return (body.get("reasoning") or {}).get("effort")


def build_output_item(content: FakeToolCall | str) -> Json:
    match content:
        case FakeToolCall(tool, str(text)):
            fields: Json = {"id": generate_id("ctc"), "type": "custom_tool_call", "name": tool, "input": text}
        case FakeToolCall(tool, arguments):
            fields = {
                "id": generate_id("fc"),
                "type": "function_call",
                "name": tool,
                "arguments": json.dumps(arguments),
            }
        case _:
            part = {"type": "output_text", "text": content, "annotations": []}
            return {
                "id": generate_id("msg"),
                "type": "message",
                "status": "completed",
                "role": "assistant",
                "content": [part],
            }
    return fields | {"call_id": generate_id("call"), "status": "completed"}


def build_response(model_output: ModelOutput) -> Json:
    response = {
        "id": generate_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": model_output.model,
        "status": "completed",
        "output": [build_output_item(model_output.content)],
    }
    if usage := model_output.usage:
        response["usage"] = {
            "input_tokens": usage.input,
            "input_tokens_details": {"cached_tokens": usage.cache_read},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input + usage.output,
        }
    return response


def build_events(model_output: ModelOutput) -> Iterator[Json | str]:
    response = build_response(model_output)
    for sequence_number, (event_type, fields) in enumerate(_build_event_payloads(response)):
        yield {"type": f"response.{event_type}", "sequence_number": sequence_number, **fields}


async def reject_websocket(request: web.Request) -> web.Response:
    # Codex falls back to HTTP immediately on status 426. On any other status it retries for several seconds.
    return web.Response(status=426)


def _get_input_items(body: Json) -> list[Json]:
    request_input = body["input"]
    return [{"role": "user", "content": request_input}] if isinstance(request_input, str) else request_input


def _build_event_payloads(response: Json) -> Iterator[tuple[str, Json]]:
    [output] = response["output"]
    location = {"output_index": 0, "item_id": output["id"]}
    pending_item = output | {"status": "in_progress"}
    yield "created", {"response": response | {"status": "in_progress", "output": [], "usage": None}}
    if output["type"] == "message":
        [part] = output["content"]
        location["content_index"] = 0
        yield "output_item.added", {"output_index": 0, "item": pending_item | {"content": []}}
        yield "content_part.added", location | {"part": part | {"text": ""}}
        yield "output_text.delta", location | {"delta": part["text"]}
        yield "output_text.done", location | {"text": part["text"]}
        yield "content_part.done", location | {"part": part}
    else:
        field = "arguments" if "arguments" in output else "input"
        yield "output_item.added", {"output_index": 0, "item": pending_item | {field: ""}}
        yield f"{output['type']}_{field}.delta", location | {"delta": output[field]}
        yield f"{output['type']}_{field}.done", location | {field: output[field]}
    yield "output_item.done", {"output_index": 0, "item": output}
    yield "completed", {"response": response}
