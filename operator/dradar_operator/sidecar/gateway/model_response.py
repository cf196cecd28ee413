"""A provider's response in one representation for all APIs, with an adapter for each API's documents."""

import io
import json
from collections.abc import Callable
from typing import Any

from dradar_operator.protocol.messages import ProviderFailureRecord
from dradar_operator.protocol.rpc import JsonObject
from dradar_operator.sidecar.gateway.errors import build_failure, sanitize_text
from dradar_operator.sidecar.gateway.json_paths import get_list, get_path
from dradar_operator.sidecar.gateway.routes import ProviderApi

MAX_CONTENT_CHARACTERS = 1 << 18
MAX_TOOL_CALLS = 256
_MAX_NAME_CHARACTERS = 200


class ModelResponse:
    def __init__(self, api: ProviderApi, status: int) -> None:
        self.status = status
        self.usage: JsonObject = {}
        self.is_complete = False
        """Whether the model's output has ended. The usage may still follow."""
        self.failure: ProviderFailureRecord | None = None
        self._parse_document = _DOCUMENT_PARSERS[api]
        self._text, self._reasoning = io.StringIO(), io.StringIO()
        self._tool_calls: dict[str, tuple[JsonObject, io.StringIO]] = {}
        self._remaining_characters = MAX_CONTENT_CHARACTERS

    def add_document(self, document: JsonObject) -> None:
        """Add one event of a stream, or the whole body of a non-streaming response."""
        error = document.get("error") or get_path(document, "response.error")
        if error or self.status >= 300 or document.get("type") in ("error", "response.failed"):
            self._set_failure(error or document)
        self._parse_document(self, document)

    def to_json(self) -> JsonObject:
        """Return the non-empty content fields of the transcript's reply line."""
        content = {
            "text": self._text.getvalue(),
            "reasoning": self._reasoning.getvalue(),
            "calls": [call | {"arguments": arguments.getvalue()} for call, arguments in self._tool_calls.values()],
            "shortened": self._remaining_characters < 0,
        }
        return {key: value for key, value in content.items() if value}

    def append_text(self, text: object) -> None:
        self._append_bounded(self._text, text)

    def append_reasoning(self, text: object) -> None:
        self._append_bounded(self._reasoning, text)

    def append_tool_call(self, key: object, call_id: object, name: object, arguments: object) -> None:
        """Start a tool call, or extend the arguments of the call with the same `key`."""
        key = sanitize_text(key, _MAX_NAME_CHARACTERS)
        if key not in self._tool_calls and name and len(self._tool_calls) < MAX_TOOL_CALLS:
            call = {
                "id": sanitize_text(call_id or "", _MAX_NAME_CHARACTERS),
                "name": sanitize_text(name, _MAX_NAME_CHARACTERS),
            }
            self._tool_calls[key] = call, io.StringIO()
        if key in self._tool_calls and arguments:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            self._append_bounded(self._tool_calls[key][1], text)

    def merge_usage(self, usage: object) -> None:
        if isinstance(usage, dict):
            self.usage |= {key: value for key, value in usage.items() if value is not None}

    def _append_bounded(self, buffer: io.StringIO, text: object) -> None:
        if isinstance(text, str):
            buffer.write(text[: max(0, self._remaining_characters)])
            self._remaining_characters -= len(text)

    def _set_failure(self, error: object) -> None:
        candidates = (get_path(error, key) for key in ("code", "type", "status"))
        error_type = next((value for value in candidates if value and isinstance(value, str)), "")
        message = get_path(error, "message") or get_path(error, "detail") or error
        self.failure = build_failure(self.status, error_type, message)


def _parse_responses_document(response: ModelResponse, document: JsonObject) -> None:
    event_type = document.get("type")
    if event_type == "response.output_item.done":
        _parse_responses_item(response, document.get("item"))
    elif event_type in (None, "response.completed", "response.incomplete", "response.failed", "response.done"):
        response_object = document.get("response", document)
        response.merge_usage(get_path(response_object, "usage"))
        response.is_complete |= event_type is not None
        if not response.to_json():
            for item in get_list(response_object, "output"):
                _parse_responses_item(response, item)


def _parse_responses_item(response: ModelResponse, item: Any) -> None:
    item_type = str(get_path(item, "type"))
    if item_type == "reasoning":
        for part in get_list(item, "content") or get_list(item, "summary"):
            response.append_reasoning(get_path(part, "text"))
    elif item_type == "message" and item.get("role") in (None, "assistant"):
        for part in get_list(item, "content"):
            response.append_text(get_path(part, "text") or get_path(part, "refusal"))
    elif item_type.endswith("_call"):
        call_id = item.get("call_id") or item.get("id")
        arguments = item.get("arguments") or item.get("input") or item.get("action") or item.get("operation")
        response.append_tool_call(call_id, call_id, item.get("name") or item_type.removesuffix("_call"), arguments)


def _parse_chat_document(response: ModelResponse, document: JsonObject) -> None:
    response.merge_usage(document.get("usage") or get_path(document, "x_groq.usage"))
    for choice in get_list(document, "choices"):
        response.merge_usage(get_path(choice, "usage"))
        response.is_complete |= bool(get_path(choice, "finish_reason"))
        if not get_path(choice, "index"):
            message = get_path(choice, "delta") or get_path(choice, "message")
            response.append_text(get_path(message, "content") or get_path(message, "refusal"))
            response.append_reasoning(get_path(message, "reasoning_content") or get_path(message, "reasoning"))
            for position, call in enumerate(get_list(message, "tool_calls")):
                index, call_id = get_path(call, "index"), get_path(call, "id")
                name, arguments = get_path(call, "function.name"), get_path(call, "function.arguments")
                response.append_tool_call(index if index is not None else call_id or position, call_id, name, arguments)


def _parse_messages_document(response: ModelResponse, document: JsonObject) -> None:
    event_type = document.get("type")
    if event_type == "message_start" and isinstance(usage := get_path(document, "message.usage"), dict):
        response.merge_usage(usage | {"output_tokens": None})  # this event's output count is not final
    response.merge_usage(document.get("usage"))
    response.is_complete |= event_type == "message_stop" or bool(get_path(document, "delta.stop_reason"))
    streamed_block = document.get("content_block") or document.get("delta")
    blocks = [(document.get("index"), streamed_block)] if streamed_block else enumerate(get_list(document, "content"))
    for index, block in blocks:
        response.append_text(get_path(block, "text"))
        response.append_reasoning(get_path(block, "thinking"))
        arguments = get_path(block, "input") or get_path(block, "partial_json")
        response.append_tool_call(index, get_path(block, "id"), get_path(block, "name"), arguments)


_DOCUMENT_PARSERS: dict[ProviderApi, Callable[[ModelResponse, JsonObject], None]] = {
    "responses": _parse_responses_document,
    "chat": _parse_chat_document,
    "embeddings": _parse_chat_document,
    "messages": _parse_messages_document,
}
