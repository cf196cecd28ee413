"""A task's status as the dashboard displays it: one word, with a color and a symbol."""

from enum import StrEnum

import htpy as h

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage


class DisplayStatus(StrEnum):
    """Each value is also the CSS class that sets the status color."""

    PASSED = "passed"
    PARTIAL = "partial"
    FAILED = "failed"
    DONE = "done"  # finished without a score, which is not a score of 0
    HALTED = "halted"
    BLOCKED = "blocked"
    RUNNING = "running"
    FINISHING = "finishing"
    WAITING = "waiting"


STATUS_SYMBOLS = dict(zip(DisplayStatus, "✓◐✗•!‖▸…○", strict=True))


def get_display_status(row: TaskRow) -> DisplayStatus:
    """Return the status of a task. A halted task is never displayed as passed or failed."""
    state = row.state.partition(":")[0]
    if state == ConditionType.HALTED:
        return DisplayStatus.HALTED
    if row.score is not None:
        if row.score >= 1:
            return DisplayStatus.PASSED
        return DisplayStatus.PARTIAL if row.score > 0 else DisplayStatus.FAILED
    if state in (ConditionType.COMPLETE, Reason.WITHDRAWN):
        return DisplayStatus.DONE
    if state == ConditionType.BLOCKED:
        return DisplayStatus.BLOCKED
    if row.stage == Stage.RUNNING:
        return DisplayStatus.RUNNING
    return DisplayStatus.WAITING if row.stage.is_before(Stage.RUNNING) else DisplayStatus.FINISHING


def render_status_badge(status: DisplayStatus) -> h.Element:
    return h.span(class_=["badge", status])[f"{STATUS_SYMBOLS[status]} {status}"]


def render_color_swatch(status: DisplayStatus) -> h.Element:
    return h.i(class_=status)
