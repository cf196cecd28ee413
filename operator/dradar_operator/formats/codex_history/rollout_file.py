"""Parses the JSON Lines rollout files in which Codex records a session."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from dradar_operator.formats.trajectory.items import StepSource, coerce_string, dump_json, parse_item
from dradar_operator.formats.trajectory.steps import ToolCall, TrajectoryStep

MAX_LINE_BYTES = 16 << 20

# Text that Codex injects with the user role.
_INJECTED_TEXT = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|user_shell_command|user_action"
    r"|turn_aborted|skill|subagent_notification)>)"
)

RolloutRecord = dict[str, Any]


@dataclass
class FirstTurn:
    """A session's steps up to the user's first follow-up. Later steps had input that a replay does not get."""

    prompts: list[str] = field(default_factory=list)
    steps: list[TrajectoryStep] = field(default_factory=list)
    follow_ups: list[str] = field(default_factory=list)


def read_records(file: IO[bytes]) -> Iterator[RolloutRecord]:
    """Yield the records, and skip a line that is malformed, truncated or longer than MAX_LINE_BYTES."""
    while line := file.readline(MAX_LINE_BYTES):
        try:
            record = json.loads(line.decode("utf-8-sig", "replace"))
        except ValueError, RecursionError:
            continue
        if isinstance(record, dict) and isinstance(record.get("payload"), dict):
            yield record


def read_session_metadata(records: Iterator[RolloutRecord]) -> RolloutRecord:
    """Consume the first record. Return its payload if it is the session's metadata, or else an empty dict."""
    record = next(records, {})
    return record["payload"] if record.get("type") == "session_meta" else {}


def read_first_turn(records: Iterable[RolloutRecord]) -> FirstTurn:
    turn = FirstTurn()
    steps_by_call_id: dict[str, TrajectoryStep] = {}
    for record in records:
        if record.get("type") != "response_item" or _is_compaction_summary(record):
            continue
        item = record["payload"]
        if item.get("role") == "user":
            if message := _extract_user_message(item):
                (turn.follow_ups if steps_by_call_id else turn.prompts).append(message)
        elif not turn.follow_ups:
            if step := _parse_step(item):
                turn.steps.append(step)
                steps_by_call_id |= {call.id: step for call in step.calls}
            for result in parse_item(item).results:
                if result.call_id in steps_by_call_id:
                    steps_by_call_id[result.call_id].results.append(result)
    return turn


def _is_compaction_summary(record: RolloutRecord) -> bool:
    return isinstance(metadata := record.get("metadata"), dict) and bool(metadata.get("compaction_output"))


def _extract_user_message(item: RolloutRecord) -> str:
    return "\n".join(part for part in _extract_texts(item.get("content")) if not _INJECTED_TEXT.match(part)).strip()


def _parse_step(item: RolloutRecord) -> TrajectoryStep | None:
    item_type = coerce_string(item.get("type"))
    if item.get("role") == "assistant":
        return TrajectoryStep(StepSource.AGENT, "\n".join(_extract_texts(item.get("content"))))
    if item_type == "reasoning":
        return TrajectoryStep(StepSource.AGENT, reasoning="\n".join(_extract_texts(item.get("summary"))))
    if item_type.endswith("_call"):
        raw_arguments = item.get("arguments") or item.get("input") or item.get("action") or ""
        arguments = coerce_string(raw_arguments) or dump_json(raw_arguments)
        return TrajectoryStep(
            StepSource.AGENT,
            calls=[
                ToolCall(coerce_string(item.get("call_id")), coerce_string(item.get("name")) or item_type, arguments)
            ],
        )
    return None


def _extract_texts(content: object) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    return list(filter(None, (coerce_string(part.get("text") if isinstance(part, dict) else part) for part in parts)))
