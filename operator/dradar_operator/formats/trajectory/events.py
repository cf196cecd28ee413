"""Normalizes the JSON events that agent CLIs print. The agent controls the output, so any input is accepted."""

import json
from enum import Enum, auto
from typing import Any, NamedTuple

from dradar_operator.formats.trajectory.items import coerce_string

_MAX_CONTENT_DEPTH = 3
# Lifecycle events, and partial updates that a later event repeats in full.
_IGNORED_EVENT_TYPES = {
    *("thread.started", "turn.started", "item.updated", "system", "rate_limit_event", "stream_event"),
    *("step_start", "step_finish", "session", "agent_start", "agent_end", "agent_settled", "turn_start", "turn_end"),
    *("message_start", "message_update", "tool_execution_start", "tool_execution_update", "tool_execution_end"),
}

_Json = dict[str, Any]


class AgentEventKind(Enum):
    COMMAND = auto()
    TOOL = auto()
    OUTPUT = auto()
    MESSAGE = auto()
    REASONING = auto()
    FAILURE = auto()
    NOTE = auto()
    UNKNOWN = auto()
    """A verbatim line that is not a recognized event."""


class AgentEvent(NamedTuple):
    kind: AgentEventKind
    text: str
    """For a tool call, its arguments."""
    call_id: str = ""
    """The ID of the tool call that this event starts or completes, if the CLI provides one."""
    tool_name: str = ""


_TURN_COMPLETE = AgentEvent(AgentEventKind.NOTE, "The turn is complete.")


class AgentEventParser:
    def __init__(self) -> None:
        self._started_call_ids: set[str] = set()

    def parse_line(self, line: bytes) -> list[AgentEvent]:
        """Return the non-blank events in one line of the CLI's output."""
        decoded_line = line.decode(errors="backslashreplace").rstrip()
        try:
            events = self._parse_event(json.loads(decoded_line)) if decoded_line.startswith("{") else None
        except ValueError, RecursionError:
            events = None
        if events is None:
            events = [AgentEvent(AgentEventKind.UNKNOWN, decoded_line)]
        return [event for event in events if event.text.strip()]

    def _parse_event(self, event: _Json) -> list[AgentEvent] | None:
        match event:
            case {"type": "item.started" | "item.completed" as event_type, "item": dict(item)}:
                return self._parse_codex_item(item, is_completed=event_type == "item.completed")
            case {"type": "turn.completed"}:
                return [_TURN_COMPLETE]
            case {"type": "turn.failed" | "error"}:
                return [_build_event(AgentEventKind.FAILURE, event.get("error") or event.get("message"))]
            case {"type": "assistant" | "user" | "message_end", "message": dict(message)}:
                return _parse_message(message)
            case {"type": "result"}:
                return [
                    _build_event(AgentEventKind.FAILURE, event.get("result"))
                    if event.get("is_error")
                    else _TURN_COMPLETE
                ]
            case {"type": "text" | "reasoning" | "tool_use", "part": dict(part)}:
                return _parse_block(part)
            case {"role": "assistant" | "tool"}:
                return _parse_message(event)
            case {"type": str(kind)} if kind in _IGNORED_EVENT_TYPES:
                return []
        return None

    def _parse_codex_item(self, item: _Json, *, is_completed: bool) -> list[AgentEvent] | None:
        match item:
            case {"type": "command_execution", "command": str(command)}:
                call_id, exit_code = coerce_string(item.get("id")), item.get("exit_code")
                # The item.started event may precede the part of the log that is being read.
                start = (
                    []
                    if call_id in self._started_call_ids
                    else [AgentEvent(AgentEventKind.COMMAND, command, call_id, "shell")]
                )
                (self._started_call_ids.discard if is_completed else self._started_call_ids.add)(call_id)
                failure = [AgentEvent(AgentEventKind.FAILURE, f"exit code {exit_code}", call_id)] if exit_code else []
                return (
                    [*start, _build_event(AgentEventKind.OUTPUT, item.get("aggregated_output"), call_id), *failure]
                    if is_completed
                    else start
                )
            case _ if not is_completed:
                return []
            case {"type": "agent_message", "text": content}:
                return [_build_event(AgentEventKind.MESSAGE, content)]
            case {"type": "reasoning", "text": content}:
                return [_build_event(AgentEventKind.REASONING, content)]
            case {"type": "file_change", "changes": [*changes]} if all(isinstance(entry, dict) for entry in changes):
                return [
                    AgentEvent(
                        AgentEventKind.TOOL,
                        _flatten_content(change.get("path")),
                        tool_name=_flatten_content(change.get("kind")),
                    )
                    for change in changes
                ]
            case {"type": "error", "message": message}:
                return [_build_event(AgentEventKind.NOTE, message)]
            case {"type": str(kind), **rest}:
                return [_build_call_event(kind, rest, rest.pop("id", None))]
        return None


def _parse_message(message: _Json) -> list[AgentEvent]:
    """Parse a message in the format of Claude Code, Pi or Kimi Code."""
    role, content, calls = message.get("role"), message.get("content"), message.get("tool_calls")
    if role in ("tool", "toolResult"):
        return [_build_event(AgentEventKind.OUTPUT, content, message.get("tool_call_id") or message.get("toolCallId"))]
    blocks = [*(content if isinstance(content, list) else [content]), *(calls if isinstance(calls, list) else [])]
    events = [event for block in blocks if block for event in _parse_block(block)]
    if role not in (None, "assistant"):
        events = [
            event._replace(kind=AgentEventKind.OUTPUT) if event.kind == AgentEventKind.MESSAGE else event
            for event in events
        ]
    return [*events, _build_event(AgentEventKind.FAILURE, message.get("errorMessage"))]


def _parse_block(block: object) -> list[AgentEvent]:
    call_id = (block.get("tool_use_id") or block.get("id")) if isinstance(block, dict) else None
    match block:
        case (
            {"type": "thinking", "thinking": content}
            | {"type": "think", "think": content}
            | {"type": "reasoning", "text": content}
        ):
            return [_build_event(AgentEventKind.REASONING, content)]
        case {"type": "tool_use", "name": name, "input": arguments} | {
            "type": "toolCall",
            "name": name,
            "arguments": arguments,
        }:
            return [_build_call_event(name, arguments, call_id)]
        case {"function": {"name": name, "arguments": str(arguments)}}:
            return [_build_call_event(name, json.loads(arguments), call_id)]
        case {"type": "tool_result", **result}:
            return [_build_event(AgentEventKind.OUTPUT, result.get("content"), call_id)]
        case {"type": "tool", "tool": name, "state": dict(state)}:
            outcome = (
                _build_event(AgentEventKind.OUTPUT, state.get("output"), call_id),
                _build_event(AgentEventKind.FAILURE, state.get("error"), call_id),
            )
            return [_build_call_event(name, state.get("input"), call_id), *outcome]
    return [_build_event(AgentEventKind.MESSAGE, block)]


def _build_event(kind: AgentEventKind, content: object, call_id: object = None) -> AgentEvent:
    return AgentEvent(kind, _flatten_content(content), coerce_string(call_id))


def _build_call_event(name: object, arguments: object, call_id: object) -> AgentEvent:
    match arguments:
        case {"command": str(command)} | {"cmd": str(command)}:
            return AgentEvent(AgentEventKind.COMMAND, command, coerce_string(call_id), _flatten_content(name))
    return AgentEvent(
        AgentEventKind.TOOL, json.dumps(arguments, ensure_ascii=False), coerce_string(call_id), _flatten_content(name)
    )


def _flatten_content(value: object, max_depth: int = _MAX_CONTENT_DEPTH) -> str:
    match value:
        case None | str():
            return value or ""
        case list() if max_depth:
            return "\n".join(_flatten_content(block, max_depth - 1) for block in value)
        case {"text": str(content)} | {"message": str(content)} | {"data": {"message": str(content)}}:
            return content
        case {"type": "image" | "image_url"}:
            return "[image]"
    return json.dumps(value, ensure_ascii=False)
