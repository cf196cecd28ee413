"""Formatting of durations and task labels."""

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.cli.dashboard.call_keys import get_arm_or_role
from dradar_operator.report.render.formatting import UNKNOWN_CELL, format_minutes


def format_duration(seconds: float | None) -> str:
    """Format a duration in its one or two largest units, such as 2.5s, 42s, 3m05s or 1h20m."""
    if seconds is None:
        return UNKNOWN_CELL
    if seconds < 59.5:
        return f"{max(0.0, seconds):.{1 if seconds < 9.95 else 0}f}s"
    hours, minutes = divmod(round(seconds) // 60, 60)
    return f"{hours}h{minutes:02}m" if hours else format_minutes(seconds)


def format_task_label(row: TaskRow) -> str:
    """Return the task's name, title and arm or role. Tooltips display this label, and the search matches it."""
    return " · ".join(filter(None, (row.name, row.title, get_arm_or_role(row.key))))
