"""Normalizes an input item of a model request across provider APIs. The agent controls it, so any JSON is accepted."""

import json
from enum import StrEnum
from typing import Any, NamedTuple

_MAX_CONTENT_DEPTH = 3


class StepSource(StrEnum):
    SYSTEM = "system"
    USER = "user"
    AGENT = "agent"


class ToolResult(NamedTuple):
    call_id: str
    content: str


class InputItem(NamedTuple):
    source: StepSource
    message: str = ""
    results: tuple[ToolResult, ...] = ()


def parse_item(value: object) -> InputItem:
    """Normalize `value`. An assistant item keeps only its source, because the provider's response is authoritative."""
    if not isinstance(value, dict):
        return InputItem(StepSource.USER, _flatten_content(value))
    role, item_type = value.get("role"), coerce_string(value.get("type"))
    if role in ("tool", "function"):
        return InputItem(StepSource.USER, results=(_build_result(value.get("tool_call_id"), value.get("content")),))
    if item_type.endswith("_output"):
        return InputItem(
            StepSource.USER, results=(_build_result(value.get("call_id") or value.get("id"), value.get("output")),)
        )
    if role == "assistant" or (role is None and item_type not in ("", "message")):
        return InputItem(StepSource.AGENT)
    content = value.get("content")
    blocks: list[Any] = content if isinstance(content, list) else [content]
    results = tuple(
        _build_result(block.get("tool_use_id"), block.get("content")) for block in blocks if _is_tool_result(block)
    )
    source = StepSource.SYSTEM if role in ("system", "developer") else StepSource.USER
    return InputItem(source, _flatten_content([block for block in blocks if not _is_tool_result(block)]), results)


def coerce_string(value: object) -> str:
    """Return an empty string for a non-string. Replace lone surrogates, which JSON allows and UTF-8 does not."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _is_tool_result(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "tool_result"


def _build_result(call_id: object, content: object) -> ToolResult:
    return ToolResult(coerce_string(call_id), _flatten_content(content))


def _flatten_content(value: object, max_depth: int = _MAX_CONTENT_DEPTH) -> str:
    """Return the text of `value`. A non-text block, such as an image, becomes its type in brackets."""
    match value:
        case None | str():
            return coerce_string(value)
        case list() if max_depth:
            return "\n".join(filter(None, (_flatten_content(block, max_depth - 1) for block in value)))
        case {"text": str(content)}:
            return coerce_string(content)
        case {"type": str(item_type)}:
            return f"[{coerce_string(item_type)}]"
    return dump_json(value)


def dump_json(value: object) -> str:
    try:
        return coerce_string(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return "[too deeply nested]"
