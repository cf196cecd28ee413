"""SVG Gantt charts: agents by slot, stages by task, and any other lanes of bars."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import htpy as h

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.cli.dashboard.components import render_empty_state, render_task_link
from dradar_operator.cli.dashboard.display_status import DisplayStatus, get_display_status, render_color_swatch
from dradar_operator.cli.dashboard.formatting import format_duration, format_task_label
from dradar_operator.cli.dashboard.urls import build_task_url
from dradar_operator.report.render.html_elements import render_repeated

_LANE_HEIGHT_PIXELS = 20
_MAX_LABELED_LANES = 32
_TICK_INTERVALS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)
_MAX_TICKS = 8
_DAY_SECONDS = 86400
_MIN_BAR_WIDTH_FRACTION = 1 / 500
_BAR_TEMPLATE = h.rect(class_="%s", x="%s", y="%s", width="%s", height="%s")[h.title["%s"]]
_LINKED_BAR_TEMPLATE = h.a(href="%s", tabindex=-1)[_BAR_TEMPLATE]
_STAGE_LEGEND = {
    DisplayStatus.WAITING: "preparing, waiting, or running without an agent",
    DisplayStatus.RUNNING: "agent",
    DisplayStatus.FINISHING: "capturing and grading",
}


class TimelineBar(NamedTuple):
    start: datetime
    end: datetime
    status: DisplayStatus
    """Determines the color."""
    tooltip: str
    url: str | None = None
    """Set on all bars of a chart, or on none."""


class TimelineLane(NamedTuple):
    label: h.Node
    bars: Sequence[TimelineBar]


def render_slot_chart(rows: Sequence[TaskRow], now: datetime) -> h.Element:
    """Return a chart with one bar per agent. Slots have no identity, so each agent takes the first free lane."""
    bars_by_lane = _assign_lanes([bar for row in rows if (bar := _build_agent_bar(row, now))])
    if not bars_by_lane:
        return render_empty_state("No agent has started yet.")
    has_labels = len(bars_by_lane) <= _MAX_LABELED_LANES
    compact_height = max(2, _LANE_HEIGHT_PIXELS * _MAX_LABELED_LANES // len(bars_by_lane) // 2)
    lanes = [TimelineLane(f"Slot {index}" if has_labels else None, bars) for index, bars in enumerate(bars_by_lane, 1)]
    # The axis spans the tasks' whole lifetimes, so that it matches the axis of the stage chart.
    lifetime_bounds = [time for row in rows for time in (row.created_at, row.ended_at or now) if time]
    return render_timeline(lanes, _LANE_HEIGHT_PIXELS if has_labels else compact_height, lifetime_bounds)


def _assign_lanes(bars: Sequence[TimelineBar]) -> list[list[TimelineBar]]:
    lanes: list[list[TimelineBar]] = []
    busy_lanes: list[tuple[datetime, int]] = []  # a heap of (end time, lane index)
    free_lanes: list[int] = []  # a heap of lane indexes
    for bar in sorted(bars):
        while busy_lanes and busy_lanes[0][0] <= bar.start:
            heapq.heappush(free_lanes, heapq.heappop(busy_lanes)[1])
        if not free_lanes:
            free_lanes.append(len(lanes))
            lanes.append([])
        lane_index = heapq.heappop(free_lanes)
        lanes[lane_index].append(bar)
        heapq.heappush(busy_lanes, (bar.end, lane_index))
    return lanes


def render_stage_chart(rows: Sequence[TaskRow], now: datetime) -> h.Node:
    """Return a legend and a chart of each task's time before, during and after its agent."""
    legend = h.p(".legend")[[h.span[render_color_swatch(status), label] for status, label in _STAGE_LEGEND.items()]]
    lanes = [TimelineLane(render_task_link(row.name), list(_build_stage_bars(row, now))) for row in rows]
    return legend, render_timeline(lanes)


def get_agent_seconds(row: TaskRow, now: datetime) -> float | None:
    """Return the agent's run time so far, or None if it has not started or its exit time is unknown."""
    start, end = (row.agent_started_at, row.agent_ended_at) if row.outcome else (get_slot_start_time(row), now)
    return (end - start).total_seconds() if start and end else None


def get_slot_start_time(row: TaskRow) -> datetime | None:
    """Return when the task acquired an agent slot, or None if it has not."""
    return None if row.agentless else row.gate_at


def _build_agent_bar(row: TaskRow, now: datetime) -> TimelineBar | None:
    if (start := get_slot_start_time(row)) is None:
        return None
    status, end = get_display_status(row), row.agent_ended_at or row.ended_at or now
    tooltip = f"{format_task_label(row)}: {status}, {format_duration(get_agent_seconds(row, now))}"
    return TimelineBar(start, max(start, end), status, tooltip, build_task_url(row.name))


def _build_stage_bars(row: TaskRow, now: datetime) -> Iterator[TimelineBar]:
    start_times = {
        DisplayStatus.WAITING: row.created_at,
        DisplayStatus.RUNNING: get_slot_start_time(row),
        DisplayStatus.FINISHING: row.agent_ended_at,
    }
    stages = [(status, start) for status, start in start_times.items() if start]
    end_times = [*(start for _, start in stages[1:]), row.ended_at or now]
    for (status, start), end in zip(stages, end_times, strict=False):
        tooltip = f"{format_task_label(row)}: {format_duration((end - start).total_seconds())}"
        yield TimelineBar(start, max(start, end), status, tooltip, build_task_url(row.name))


def render_timeline(
    lanes: Sequence[TimelineLane], lane_height: int = _LANE_HEIGHT_PIXELS, extra_times: Sequence[datetime] = ()
) -> h.Element:
    """Return a chart whose axis spans all bars and `extra_times`.

    Horizontal coordinates are percentages, so the chart fits any window without scaling its text.
    """
    bars = [bar for lane in lanes for bar in lane.bars]
    if not bars:
        return render_empty_state("No times are recorded yet.")
    times = [*extra_times, *(time for bar in bars for time in (bar.start, bar.end))]
    origin = min(times)
    total_seconds = max(1.0, (max(times) - origin).total_seconds())
    chart_height = len(lanes) * lane_height
    has_links = all(bar.url for bar in bars)

    def format_coordinate(seconds: float) -> str:
        return f"{100 * seconds / total_seconds:.3f}%"

    def get_bar_values(bar: TimelineBar, lane_index: int) -> tuple[object, ...]:
        bar_seconds = max((bar.end - bar.start).total_seconds(), total_seconds * _MIN_BAR_WIDTH_FRACTION)
        x, y = format_coordinate((bar.start - origin).total_seconds()), lane_index * lane_height + lane_height // 10
        values = bar.status, x, y, format_coordinate(bar_seconds), lane_height * 4 // 5, bar.tooltip
        return (bar.url, *values) if has_links else values

    def render_tick(seconds: int) -> h.Node:
        x = format_coordinate(seconds)
        line = h.line(".grid-line", x1=x, x2=x, y1=-3, y2=chart_height)
        return line, h.text(x=x, y=-7, text_anchor="middle")[_format_tick_label(seconds)]

    chart = h.svg(height=chart_height, aria_label=f"From {origin:%Y-%m-%d %H:%M:%S %Z}")[
        [render_tick(seconds) for seconds in range(0, int(total_seconds) + 1, _select_tick_interval(total_seconds))],
        render_repeated(
            _LINKED_BAR_TEMPLATE if has_links else _BAR_TEMPLATE,
            (get_bar_values(bar, lane_index) for lane_index, lane in enumerate(lanes) for bar in lane.bars),
        ),
    ]
    return h.div(".timeline")[h.div(".labels")[[h.div[lane.label] for lane in lanes if lane.label]], chart]


def _select_tick_interval(total_seconds: float) -> int:
    whole_days_seconds = _DAY_SECONDS * (1 + int(total_seconds / _DAY_SECONDS / _MAX_TICKS))
    return next(
        (interval for interval in _TICK_INTERVALS_SECONDS if total_seconds / interval <= _MAX_TICKS), whole_days_seconds
    )


def _format_tick_label(seconds: int) -> str:
    counts_by_unit = {"h": seconds // 3600, "m": seconds // 60 % 60, "s": seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in counts_by_unit.items() if count) or "0"
