"""Renders a trajectory as size-limited Markdown for model prompts.

Text from an agent or a tool is indented, so it cannot forge a heading. The output enters the inputs of stored
model calls: changing a string or a limit here changes what a running evolution sends.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from dradar_operator.api.text import sanitize_line
from dradar_operator.formats.trajectory.items import StepSource
from dradar_operator.formats.trajectory.steps import ToolCall, TrajectoryStep
from dradar_operator.formats.untrusted_text import format_code_block, truncate_middle

MAX_SUMMARY_TOKENS = 10_000
MAX_TRANSCRIPT_CHARACTERS = 160_000

MESSAGE_HEADING = "## Agent"
REASONING_HEADING = "## Reasoning"
RESULT_HEADING = "### Result"

_CHARACTERS_PER_TOKEN = 4
_MAX_MESSAGE_CHARACTERS = 500 * _CHARACTERS_PER_TOKEN
_MAX_RESULT_CHARACTERS = 2 * 150 * _CHARACTERS_PER_TOKEN
# Tried in order, until the transcript fits.
_SECTION_LIMITS_CHARACTERS = (8000, 3000, 1000, 400)
_HEAD_FRACTION = 0.6
_MARKER_RESERVE_CHARACTERS = 100
_MAX_LISTED_FILES = 50
_PATCHED_PATH = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n\\]{1,200})")
_EDITING_TOOL_NAME = re.compile(r"edit|write|create|patch|replace", re.IGNORECASE)


class _SectionKind(Enum):
    """Each value is the template of the section's heading."""

    FILES = "## Files"
    GAP = "## Gap in the record"
    THINKING = REASONING_HEADING
    AGENT_MESSAGE = MESSAGE_HEADING
    FINAL_MESSAGE = "## Final message"
    TOOL_CALL = "## Tool call: {tool_name}"


class _TranscriptSection(NamedTuple):
    kind: _SectionKind
    text: str
    tool_name: str = ""
    result: str | None = None

    def to_markdown(self, max_text_characters: int, max_result_characters: int) -> str:
        heading = self.kind.value.format(tool_name=self.tool_name)
        markdown = f"{heading}\n\n{format_code_block(truncate_middle(self.text.rstrip(), max_text_characters))}\n\n"
        if self.result is None:
            return markdown
        result = truncate_middle(self.result.rstrip(), max_result_characters, head_fraction=0.5)
        return f"{markdown}{RESULT_HEADING}\n\n{format_code_block(result)}\n\n"


def summarize_trajectory(steps: Iterable[TrajectoryStep], changed: Iterable[str] = ()) -> str:
    """Return a summary of about MAX_SUMMARY_TOKENS at most, without reasoning, for the rater.

    The summary lists the paths in `changed` and those that the tool calls edit.
    """
    steps = list(steps)
    calls = [call for step in steps for call in step.calls]
    sections = [section for section in _iter_sections(steps) if section.kind != _SectionKind.THINKING]
    if get_final_message(steps):
        last_index = max(index for index, section in enumerate(sections) if section.kind == _SectionKind.AGENT_MESSAGE)
        sections.append(sections.pop(last_index)._replace(kind=_SectionKind.FINAL_MESSAGE))
    paths = sorted({*changed, *(path for call in calls for path in _iter_edited_paths(call))})
    response_count = sum(map(_is_successful_response, steps))
    header = f"Model replies: {response_count}. Tool calls: {len(calls)}. Files seen to change: {len(paths)}.\n\n"
    if paths:
        sections.insert(0, _TranscriptSection(_SectionKind.FILES, "\n".join(paths[:_MAX_LISTED_FILES])))
    blocks = [header, *(section.to_markdown(_MAX_MESSAGE_CHARACTERS, _MAX_RESULT_CHARACTERS) for section in sections)]
    # Tokens per character rise roughly with UTF-8 bytes per character, so non-Latin text gets a lower limit.
    characters_per_byte = sum(map(len, blocks)) / sum(len(block.encode()) for block in blocks)
    return _join_head_and_tail(blocks, int(MAX_SUMMARY_TOKENS * _CHARACTERS_PER_TOKEN * characters_per_byte))


def render_transcript(steps: Iterable[TrajectoryStep]) -> str:
    """Return the agent's steps, without prompts, for diagnosers and judges. Truncate sections before omitting any."""
    sections = list(_iter_sections(steps))
    for limit in _SECTION_LIMITS_CHARACTERS:
        blocks = [section.to_markdown(limit, limit) for section in sections]
        if sum(map(len, blocks)) <= MAX_TRANSCRIPT_CHARACTERS:
            break
    return _join_head_and_tail(blocks, MAX_TRANSCRIPT_CHARACTERS) or "No step of the agent is on record.\n"


def get_final_message(steps: Iterable[TrajectoryStep]) -> str:
    """Return the agent's closing message, or "" if its last response was a tool call, as after a timeout."""
    last_response = None
    for step in steps:
        if _is_successful_response(step):
            last_response = step
    return last_response.message.strip() if last_response and not last_response.calls else ""


def _is_successful_response(step: TrajectoryStep) -> bool:
    return step.source == StepSource.AGENT and not step.failure


def _iter_sections(steps: Iterable[TrajectoryStep]) -> Iterator[_TranscriptSection]:
    for step in steps:
        if step.gap:
            yield _TranscriptSection(_SectionKind.GAP, step.message)
        if step.source != StepSource.AGENT:
            continue
        if step.reasoning.strip():
            yield _TranscriptSection(_SectionKind.THINKING, step.reasoning)
        if step.message.strip():
            yield _TranscriptSection(_SectionKind.AGENT_MESSAGE, step.message)
        results = dict(step.results)
        for call in step.calls:
            result = results.get(call.id, "[No result is on record.]")
            yield _TranscriptSection(
                _SectionKind.TOOL_CALL, _format_arguments(call), sanitize_line(call.name, 60), result
            )


def _parse_arguments(call: ToolCall) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(call.arguments), dict):
            return arguments
    return {}


def _format_arguments(call: ToolCall) -> str:
    """Return `name: value` lines, in which the newlines that JSON escapes are literal."""
    fields = _parse_arguments(call).items()
    try:
        return "\n".join(f"{name}: {value}" for name, value in fields) or call.arguments
    except RecursionError:
        return call.arguments


def _iter_edited_paths(call: ToolCall) -> Iterator[str]:
    yield from _PATCHED_PATH.findall(call.arguments)
    if _EDITING_TOOL_NAME.search(call.name):
        paths = map(_parse_arguments(call).get, ("file_path", "filePath", "path"))
        yield from (path for path in paths if isinstance(path, str))


def _join_head_and_tail(blocks: Sequence[str], max_characters: int) -> str:
    """Join `blocks`, replacing whole blocks in the middle with a marker if they exceed `max_characters`."""
    if sum(map(len, blocks)) <= max_characters:
        return "".join(blocks)
    budget = max_characters - _MARKER_RESERVE_CHARACTERS
    head_end = sum(size <= budget * _HEAD_FRACTION for size in itertools.accumulate(map(len, blocks)))
    budget -= sum(map(len, blocks[:head_end]))
    tail_start = len(blocks) - sum(size <= budget for size in itertools.accumulate(map(len, reversed(blocks))))
    marker = f"## Steps left out here: {tail_start - head_end:,}\n\n"
    return "".join([*blocks[:head_end], marker, *blocks[tail_start:]])
