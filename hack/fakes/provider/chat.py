"""OpenAI's Chat Completions API."""

import json
import time
from collections.abc import Iterator

from fakes.canonical import Json
from fakes.provider.conversation import Conversation
from fakes.provider.wire import ModelOutput, build_conversation, extract_texts, generate_id

NAME = "chat"
KEEPALIVE_EVENT: Json | str = ": waiting"


def parse_request(body: Json) -> Conversation:
    messages = body["messages"]
    outputs = ("\n".join(extract_texts(message["content"])) for message in messages if message["role"] == "tool")
    return build_conversation(None, messages, outputs)


def list_tools(body: Json) -> dict[str, Json]:
    functions = [tool["function"] for tool in body.get("tools") or [] if "function" in tool]
    return {function["name"]: function.get("parameters") or {} for function in functions}


def get_effort(body: Json) -> str | None:
    return body.get("reasoning_effort")


def should_omit_usage(body: Json) -> bool:
    """Return whether `body` requests a stream without `stream_options.include_usage`."""
    return bool(body.get("stream")) and not (body.get("stream_options") or {}).get("include_usage")


def build_response(model_output: ModelOutput) -> Json:
    if isinstance(model_output.content, str):
        message: Json = {"content": model_output.content}
    else:
        function = {"name": model_output.content.tool, "arguments": json.dumps(model_output.content.arguments)}
        call = {"index": 0, "id": generate_id("call"), "type": "function", "function": function}
        message = {"content": None, "tool_calls": [call]}
    finish_reason = "tool_calls" if "tool_calls" in message else "stop"
    completion = {
        "id": generate_id("chatcmpl"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model_output.model,
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}],
    }
    if usage := model_output.usage:
        completion["usage"] = {
            "prompt_tokens": usage.input,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
        }
    return completion


def build_events(model_output: ModelOutput) -> Iterator[Json | str]:
    chunk: Json = build_response(model_output) | {"object": "chat.completion.chunk"}
    [choice], usage = chunk.pop("choices"), chunk.pop("usage", None)
    yield chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if usage:
        yield chunk | {"choices": [], "usage": usage}
    yield "data: [DONE]"
