"""Converts the exchanges.jsonl that the model gateway writes into a sequence of trajectory steps.

The messages of gap steps enter model prompts through trajectory summaries, so they must stay stable.
"""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from dradar_operator.formats.trajectory.items import InputItem, StepSource, ToolResult, coerce_string, parse_item

# Limits the steps that are buffered behind a tool call whose result never arrives.
MAX_BUFFERED_STEPS = 256
_MAX_TIMESTAMP_SECONDS = 2**33

_ExchangeRecord = dict[str, Any]


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str
    """The model's raw output: usually JSON, but free text for some tools."""


class StepTokens(NamedTuple):
    """The token counts of one response. `input` includes cached tokens, and None means unknown."""

    input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None


@dataclass
class TrajectoryStep:
    """A system prompt, a user message, or one model response with the results of its tool calls."""

    source: StepSource
    message: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    """In a system step, results whose tool call was not recorded."""
    tokens: StepTokens = field(default_factory=StepTokens)
    time: datetime | None = None
    failure: str = ""
    """The error message, if the provider did not complete this response."""
    gap: bool = False
    """Whether this step marks missing data. `message` then gives the cause."""


def read_steps(lines: Iterable[bytes]) -> Iterator[TrajectoryStep]:
    """Yield the steps in the order in which the gateway saw them, without the history that each request repeats."""
    assembler = _StepAssembler()
    for line in lines:
        if line.strip():
            assembler.add_record(_parse_record(line))
            yield from assembler.pop_ready_steps()
    yield from assembler.flush_steps()


class _StepAssembler:
    """Buffers each step until the results of its tool calls arrive in a later request."""

    def __init__(self) -> None:
        self._items: dict[str, InputItem] = {}
        self._emitted_item_ids: set[str] = set()
        self._open_requests: set[int] = set()
        self._buffer: deque[TrajectoryStep] = deque()
        self._steps_by_call_id: dict[str, TrajectoryStep] = {}  # only calls without a result
        self._completed_call_ids: set[str] = set()

    def add_record(self, record: _ExchangeRecord) -> None:
        match record:
            case {"item": str(item_id), "value": value}:
                self._items[item_id] = parse_item(value)
            case {"request": int(number)}:
                self._open_requests.add(number)
                self._add_request(record)
            case {"reply": int(number)}:
                # An embedding has a response record but no request record, and is not a step.
                if number in self._open_requests:
                    self._open_requests.remove(number)
                    self._add_response(record)
            case {"capped": True}:
                self._add_gap("The record reached its size limit here.")
            case _:
                self._add_gap("A damaged line of the record is left out here.")

    def pop_ready_steps(self) -> Iterator[TrajectoryStep]:
        while self._buffer and (
            len(self._buffer) > MAX_BUFFERED_STEPS or not self._get_pending_call_ids(self._buffer[0])
        ):
            step = self._buffer.popleft()
            for call_id in self._get_pending_call_ids(step):
                del self._steps_by_call_id[call_id]
            yield step

    def flush_steps(self) -> Iterable[TrajectoryStep]:
        if self._open_requests:
            self._add_gap(f"Requests whose reply is not on record: {len(self._open_requests)}.")
        return self._buffer

    def _add_request(self, record: _ExchangeRecord) -> None:
        time, system_id = _parse_time(record), coerce_string(record.get("system"))
        if system_id in self._items and system_id not in self._emitted_item_ids:
            self._emitted_item_ids.add(system_id)
            self._buffer.append(TrajectoryStep(StepSource.SYSTEM, self._items[system_id].message, time=time))
        added_ids = [item_id for item_id in map(coerce_string, _get_list(record, "added")) if item_id in self._items]
        agent_indexes = [
            index for index, item_id in enumerate(added_ids) if self._items[item_id].source == StepSource.AGENT
        ]
        # An item after the last assistant item is new even if it equals an earlier one, such as a second "Continue".
        last_agent_index = agent_indexes[-1] if agent_indexes and "base" in record else len(added_ids)
        items = []
        for index, item_id in enumerate(added_ids):
            if index > last_agent_index or item_id not in self._emitted_item_ids:
                self._emitted_item_ids.add(item_id)
                items.append(self._items[item_id])
        # Some providers reuse call IDs. The last result with an ID then belongs to the latest call.
        for result in {result.call_id: result for item in items for result in item.results}.values():
            self._add_result(result, time)
        self._buffer.extend(TrajectoryStep(item.source, item.message, time=time) for item in items if item.message)

    def _add_result(self, result: ToolResult, time: datetime | None) -> None:
        """Ignore a second result for the same call, because clients truncate old results to save context."""
        if caller := self._steps_by_call_id.pop(result.call_id, None):
            caller.results.append(result)
        elif result.call_id not in self._completed_call_ids:
            self._buffer.append(TrajectoryStep(StepSource.SYSTEM, results=[result], time=time))
        self._completed_call_ids.add(result.call_id)

    def _add_response(self, record: _ExchangeRecord) -> None:
        calls = [call for call in _get_list(record, "calls") if isinstance(call, dict)]
        step = TrajectoryStep(
            StepSource.AGENT,
            coerce_string(record.get("text")),
            coerce_string(record.get("reasoning")),
            [ToolCall(*(coerce_string(call.get(key)) for key in ("id", "name", "arguments"))) for call in calls],
            tokens=_parse_tokens(record.get("tokens")),
            time=_parse_time(record),
            failure=_get_failure_message(record),
        )
        self._buffer.append(step)
        self._steps_by_call_id |= {call.id: step for call in step.calls}
        if record.get("shortened"):
            self._add_gap("The reply before this was too long to record whole.")

    def _get_pending_call_ids(self, step: TrajectoryStep) -> set[str]:
        return {call.id for call in step.calls if self._steps_by_call_id.get(call.id) is step}

    def _add_gap(self, message: str) -> None:
        self._buffer.append(TrajectoryStep(StepSource.SYSTEM, message, gap=True))


def _parse_record(line: bytes) -> _ExchangeRecord:
    try:
        value = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def _get_list(record: _ExchangeRecord, name: str) -> list[object]:
    return value if isinstance(value := record.get(name), list) else []


def _parse_time(record: _ExchangeRecord) -> datetime | None:
    time = record.get("time")
    return (
        datetime.fromtimestamp(time, UTC)
        if isinstance(time, int | float) and 0 <= time < _MAX_TIMESTAMP_SECONDS
        else None
    )


def _parse_tokens(counts: object) -> StepTokens:
    names = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
    values = map(counts.get, names) if isinstance(counts, dict) else ()
    return StepTokens(*(value if type(value) is int and 0 <= value < 1 << 40 else None for value in values))


def _get_failure_message(record: _ExchangeRecord) -> str:
    if isinstance(failure := record.get("failure"), dict):
        return coerce_string(failure.get("message")) or coerce_string(failure.get("type")) or "The request failed."
    return "The reply was abandoned before its end." if record.get("answered") is False else ""
