"""The views of a campaign's tasks: the filter bar, the status grid and the table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import htpy as h

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.cli.dashboard.call_keys import get_arm_or_role
from dradar_operator.cli.dashboard.components import render_checkbox, render_listing, render_task_link
from dradar_operator.cli.dashboard.display_status import (
    STATUS_SYMBOLS,
    DisplayStatus,
    get_display_status,
    render_color_swatch,
    render_status_badge,
)
from dradar_operator.cli.dashboard.formatting import format_duration, format_task_label
from dradar_operator.cli.dashboard.timeline import get_agent_seconds
from dradar_operator.cli.dashboard.urls import PagePath, build_task_url, build_url
from dradar_operator.report.render.formatting import UNKNOWN_CELL, format_score
from dradar_operator.report.render.html_elements import render_repeated

MAX_CHART_TASKS = 10_000
"""The status grid and the slot chart display at most this many of the latest tasks."""
_MAX_CELLS_WITH_TITLE = 60
_MAX_CELLS_WITH_SYMBOL = 600
_MAX_CELL_TITLE_LENGTH = 15
# The cells are not tab stops: there can be thousands, and the table has the same links.
_CELL_TEMPLATE = h.a(class_="%s", href="%s", title="%s", tabindex=-1)["%s"]


@dataclass(frozen=True)
class TaskFilter:
    """The criteria that select the tasks of the table. An empty criterion matches every task."""

    status: str
    search: str

    @property
    def is_empty(self) -> bool:
        return not (self.status or self.search)

    def is_match(self, row: TaskRow) -> bool:
        if self.status and self.status != get_display_status(row):
            return False
        return not self.search or self.search.casefold() in format_task_label(row).casefold()


def render_filter_bar(campaign_name: str, rows: Sequence[TaskRow], task_filter: TaskFilter) -> h.Element:
    """Return a link with a task count for each status that occurs, and the search box."""
    counts = Counter(map(get_display_status, rows))

    def render_status_link(status: DisplayStatus | None, count: int) -> h.Element:
        url = build_url(PagePath.CAMPAIGN, name=campaign_name, status=status, search=task_filter.search)
        return h.a(href=url, aria_current=(status or "") == task_filter.status and "true")[
            render_color_swatch(status) if status else None, f"{status or 'all'} ", h.b[f"{count:,}"]
        ]

    return h.form(".filters", action=PagePath.CAMPAIGN)[
        render_status_link(None, len(rows)),
        [render_status_link(status, counts[status]) for status in DisplayStatus if counts[status]],
        h.input(type="hidden", name="name", value=campaign_name),
        h.input(type="hidden", name="status", value=task_filter.status),
        h.input(
            type="search", name="search", value=task_filter.search, placeholder="Search tasks", aria_label="Search"
        ),
    ]


def render_status_grid(rows: Sequence[TaskRow]) -> h.Node:
    """Return one lane of cells per arm or role. Trials are sorted by title, which aligns them across lanes."""
    latest_rows = rows[-MAX_CHART_TASKS:]
    # Lanes are in order of first use, which for an evolution is the order of its steps.
    rows_by_lane: dict[str, list[TaskRow]] = {get_arm_or_role(row.key): [] for row in latest_rows}
    for row in sorted(latest_rows, key=lambda row: row.title if row.key else ""):
        rows_by_lane[get_arm_or_role(row.key)].append(row)
    has_titles, has_symbols = len(rows) <= _MAX_CELLS_WITH_TITLE, len(rows) <= _MAX_CELLS_WITH_SYMBOL

    def get_cell_values(row: TaskRow) -> tuple[str, ...]:
        status = get_display_status(row)
        label = STATUS_SYMBOLS[status] if has_symbols else ""
        if has_titles:
            label += f" {_abbreviate_title(row.title)}"
        return status, build_task_url(row.name), f"{format_task_label(row)}: {status}", label

    lanes = [
        (h.div(".lane")[lane], h.div(".cells")[render_repeated(_CELL_TEMPLATE, map(get_cell_values, lane_rows))])
        for lane, lane_rows in rows_by_lane.items()
    ]
    classes = {"status-grid": True, "with-titles": has_titles, "compact": not has_symbols}
    return render_truncation_note(rows), h.div(class_=classes)[lanes]


def _abbreviate_title(title: str) -> str:
    """Elide the middle, because long titles often share a prefix."""
    return title if len(title) <= _MAX_CELL_TITLE_LENGTH else f"{title[:4]}…{title[6 - _MAX_CELL_TITLE_LENGTH :]}"


def render_truncation_note(rows: Sequence[TaskRow]) -> h.Element | None:
    """Return a note if a chart cannot display all `rows`."""
    if len(rows) <= MAX_CHART_TASKS:
        return None
    return h.p[f"Showing the latest {MAX_CHART_TASKS:,} of {len(rows):,} tasks."]


def render_task_table(rows: Sequence[TaskRow], now: datetime) -> h.Element:
    """Return the table, in a form that compares two selected tasks."""
    table = render_listing(
        ("", "Name", "Task", "Arm or role", "Stage", "State"),
        ("Agent time", "Score"),
        (_render_task_cells(row, now) for row in rows),
    )
    return h.form(action=PagePath.TASK)[table, h.button["Compare two selected tasks"]]


def _render_task_cells(row: TaskRow, now: datetime) -> list[h.Node]:
    reason = row.state.partition(":")[2]
    return [
        render_checkbox(row.name),
        render_task_link(row.name),
        row.title,
        get_arm_or_role(row.key) or UNKNOWN_CELL,
        row.stage,
        (render_status_badge(get_display_status(row)), h.small(title=row.note or None)[reason]),
        format_duration(get_agent_seconds(row, now)),
        format_score(row.score),
    ]
