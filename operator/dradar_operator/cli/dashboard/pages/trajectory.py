"""The Trajectory tab of the task page: the agent's steps, from the gateway's log or else from the agent's output."""

import asyncio
import itertools
import shlex
from collections.abc import Iterable, Iterator

import htpy as h

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.dashboard.components import (
    paginate_items,
    render_collapsible,
    render_empty_state,
    render_pager,
)
from dradar_operator.cli.dashboard.pages.file import render_excerpt, render_file_link
from dradar_operator.cli.dashboard.task_detail import TaskDetail, parse_json_object
from dradar_operator.cli.dashboard.urls import PagePath, build_url
from dradar_operator.evidence import layout
from dradar_operator.formats.trajectory.events import AgentEvent, AgentEventKind, AgentEventParser
from dradar_operator.formats.trajectory.items import StepSource, ToolResult
from dradar_operator.formats.trajectory.steps import ToolCall, TrajectoryStep, read_steps

MAX_GATEWAY_LOG_BYTES = 16 << 20
OUTPUT_WINDOW_BYTES = 1 << 20
_MAX_TEXT_LENGTH = 20_000
_MAX_EXPANDED_LENGTH = 1200
_MAX_PREVIEW_LENGTH = 60
_MAX_TOOL_NAME_LENGTH = 80
_STDOUT_PATH = layout.get_stream_path(layout.AGENT_JOB, "stdout")
_STDERR_PATH = layout.get_stream_path(layout.AGENT_JOB, "stderr")
_MESSAGE_BLOCK = h.div(".message")
_OUTPUT_BLOCK = h.pre(".output")


async def render_trajectory_tab(detail: TaskDetail, cursor: int) -> h.Node:
    """Return the steps from `cursor`, which is a page index in the gateway's log or a byte offset in the output."""
    steps = await _render_gateway_log(detail, cursor) if layout.EXCHANGES_FILE in detail.file_sizes else None
    steps = steps or await _render_agent_output(detail, cursor)
    if _STDERR_PATH not in detail.file_sizes:
        return steps
    return steps, render_collapsible("Standard error", await render_excerpt(detail, _STDERR_PATH, from_end=True))


async def _render_gateway_log(detail: TaskDetail, page_index: int) -> h.Node:
    content, is_truncated = await detail.read_file(layout.EXCHANGES_FILE, MAX_GATEWAY_LOG_BYTES)
    steps = await asyncio.to_thread(lambda: list(read_steps(content.split(b"\n"))))
    if is_truncated:
        # Trailing gaps result from the truncation, and are not defects of the log.
        while steps and steps[-1].gap:
            steps.pop()
        message = f"Only the first {MAX_GATEWAY_LOG_BYTES >> 20} MiB of the gateway's log are shown."
        steps.append(TrajectoryStep(StepSource.SYSTEM, message, gap=True))
    if not steps:
        return None
    page_steps, pager = paginate_items(steps, page_index, PagePath.TASK, name=detail.name)
    note = h.p["Source: the gateway's log, ", render_file_link(detail, layout.EXCHANGES_FILE), "."]
    return note, pager, _render_steps(page_steps), pager


async def _render_agent_output(detail: TaskDetail, offset: int) -> h.Node:
    content, has_more = await detail.read_file(_STDOUT_PATH, OUTPUT_WINDOW_BYTES, offset)
    if not content:
        return render_empty_state("The agent has no output." if detail.task.status.gate else "No agent has started.")
    if has_more:
        content = content[: content.rfind(b"\n") + 1] or content
    reader = AgentEventParser()
    events = await asyncio.to_thread(
        lambda: [event for line in content.split(b"\n") for event in reader.parse_line(line)]
    )
    if not offset and all(event.kind == AgentEventKind.UNKNOWN for event in events) and (events or not has_more):
        return await render_excerpt(detail, _STDOUT_PATH)
    targets = ({"Start": 0} if offset else {}) | ({"Next": offset + len(content)} if has_more else {})
    pager = render_pager(None, targets, lambda target: build_url(PagePath.TASK, name=detail.name, page=target))
    note = h.p["Source: the agent's own output, ", render_file_link(detail, _STDOUT_PATH), "."]
    return note, _render_steps(_convert_events_to_steps(events)), pager


def _convert_events_to_steps(events: Iterable[AgentEvent]) -> list[TrajectoryStep]:
    """Attach each tool result to the step of its call, and merge consecutive unrecognized lines."""
    steps: list[TrajectoryStep] = []
    steps_by_call: dict[str, TrajectoryStep] = {}
    for kind, group in itertools.groupby(events, lambda event: event.kind):
        for event in (
            [AgentEvent(kind, "\n".join(line.text for line in group))] if kind == AgentEventKind.UNKNOWN else group
        ):
            if kind in (AgentEventKind.COMMAND, AgentEventKind.TOOL):
                steps.append(
                    TrajectoryStep(StepSource.AGENT, calls=[ToolCall(event.call_id, event.tool_name, event.text)])
                )
                steps_by_call[event.call_id] = steps[-1]
            elif kind == AgentEventKind.OUTPUT and event.call_id in steps_by_call:
                steps_by_call[event.call_id].results.append(ToolResult(event.call_id, event.text))
            elif kind == AgentEventKind.FAILURE and event.call_id and event.call_id in steps_by_call:
                steps_by_call[event.call_id].failure = event.text
            else:
                steps.append(_build_standalone_step(event))
    return steps


def _build_standalone_step(event: AgentEvent) -> TrajectoryStep:
    match event.kind:
        case AgentEventKind.MESSAGE:
            return TrajectoryStep(StepSource.AGENT, event.text)
        case AgentEventKind.REASONING:
            return TrajectoryStep(StepSource.AGENT, reasoning=event.text)
        case AgentEventKind.FAILURE:
            return TrajectoryStep(StepSource.SYSTEM, failure=event.text)
    return TrajectoryStep(StepSource.SYSTEM, event.text)


def _render_steps(steps: Iterable[TrajectoryStep]) -> h.Element:
    return h.ol(".steps")[[h.li(class_=step.source)[_render_step_header(step), _render_step(step)] for step in steps]]


def _render_step_header(step: TrajectoryStep) -> h.Element:
    token_counts = {"in": step.tokens.input, "cached": step.tokens.cache_read, "out": step.tokens.output}
    attributes = [f"{step.time:%H:%M:%S %Z}"] if step.time else []
    attributes += (f"{count:,} {label}" for label, count in token_counts.items() if count is not None)
    return h.div(".step-header")[h.b[step.source], " · ".join(attributes)]


def _render_step(step: TrajectoryStep) -> Iterator[h.Node]:
    if step.gap:
        yield h.p(".notice.mixed")[step.message]
    elif step.source == StepSource.AGENT:
        if step.reasoning:
            yield render_collapsible("Reasoning", _MESSAGE_BLOCK[_truncate_text(step.reasoning)])
        if step.message:
            yield _MESSAGE_BLOCK[_truncate_text(step.message)]
    else:
        max_length = _MAX_PREVIEW_LENGTH if step.source == StepSource.SYSTEM else _MAX_EXPANDED_LENGTH
        yield _render_long_text(_MESSAGE_BLOCK, step.message, max_length)
    for call in step.calls:
        tool_name = h.small[sanitize_line(call.name, _MAX_TOOL_NAME_LENGTH)]
        yield h.pre(".tool-call")[tool_name, _truncate_text(_format_tool_arguments(call.arguments))]
        yield [_render_long_text(_OUTPUT_BLOCK, result.content) for result in step.results if result.call_id == call.id]
    call_ids = {call.id for call in step.calls}
    yield [
        _render_long_text(_OUTPUT_BLOCK, result.content) for result in step.results if result.call_id not in call_ids
    ]
    if step.failure:
        yield h.p(".notice.fail")[_truncate_text(step.failure)]


def _format_tool_arguments(arguments: str) -> str:
    """Return a shell tool's command, with its other arguments as comments. Return any other arguments unchanged."""
    fields = parse_json_object(arguments)
    match fields.pop("cmd", None) or fields.pop("command", None):
        case str(command):
            pass
        case list(argv) if all(isinstance(argument, str) for argument in argv):
            command = shlex.join(argv)
        case _:
            return arguments
    return "\n".join([command, *(f"# {key}: {value}" for key, value in fields.items())])


def _render_long_text(container: h.Element, text: str, max_length: int = _MAX_EXPANDED_LENGTH) -> h.Element | None:
    """Return `text` in `container`, collapsed behind a preview if it is longer than `max_length`."""
    if not text:
        return None
    block = container[_truncate_text(text)]
    if len(text) <= max_length:
        return block
    return render_collapsible([sanitize_line(text, _MAX_PREVIEW_LENGTH), h.small[f"{len(text):,} characters"]], block)


def _truncate_text(text: str) -> str:
    """Omit the middle of a text that is longer than _MAX_TEXT_LENGTH, and normalize line endings."""
    if (omitted_count := len(text) - _MAX_TEXT_LENGTH) > 0:
        half_length = _MAX_TEXT_LENGTH // 2
        text = f"{text[:half_length]}\n[{omitted_count:,} characters omitted]\n{text[-half_length:]}"
    return text.replace("\r\n", "\n")
