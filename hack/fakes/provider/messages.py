"""Anthropic's Messages API."""

import json
from collections.abc import Iterator

from fakes.canonical import Json
from fakes.provider.conversation import Conversation
from fakes.provider.wire import ModelOutput, build_conversation, extract_texts, generate_id

NAME = "messages"
KEEPALIVE_EVENT: Json | str = {"type": "ping"}


def parse_request(body: Json) -> Conversation:
    messages = body["messages"]
    blocks = [block for message in messages if isinstance(message["content"], list) for block in message["content"]]
    outputs = ("\n".join(extract_texts(block.get("content"))) for block in blocks if block["type"] == "tool_result")
    return build_conversation(body.get("system"), messages, outputs)


def list_tools(body: Json) -> dict[str, Json]:
    return {tool["name"]: tool.get("input_schema") or {} for tool in body.get("tools") or []}


def get_effort(body: Json) -> str | None:
    return (body.get("output_config") or {}).get("effort")


def build_response(model_output: ModelOutput) -> Json:
    if isinstance(model_output.content, str):
        block: Json = {"type": "text", "text": model_output.content}
    else:
        call = model_output.content
        block = {"type": "tool_use", "id": generate_id("toolu"), "name": call.tool, "input": call.arguments}
    message: Json = {
        "id": generate_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model_output.model,
        "content": [block],
        "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
        "stop_sequence": None,
        "usage": {},
    }
    if usage := model_output.usage:
        message["usage"] = {
            "input_tokens": usage.input - usage.cache_read - usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
        }
    return message


def build_events(model_output: ModelOutput) -> Iterator[Json | str]:
    message = build_response(model_output)
    [block] = message["content"]
    if block["type"] == "text":
        empty_block, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty_block, delta = (
            block | {"input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
        )
    start_usage, delta_usage = {}, {}
    if model_output.usage:
        start_usage, delta_usage = message["usage"] | {"output_tokens": 1}, {"output_tokens": model_output.usage.output}
    stop_fields = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": start_usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": empty_block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop_fields, "usage": delta_usage}
    yield {"type": "message_stop"}
