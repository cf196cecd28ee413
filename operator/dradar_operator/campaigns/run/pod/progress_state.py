"""Formats and parses `status.radar.progress`, a stored text of the form `STATE` or `STATE: DETAIL`."""

from enum import StrEnum

from dradar_operator.api.text import sanitize_line


class ReportingState(StrEnum):
    ACTIVE = "Reporting"
    OFF = "Off"
    ENDED = "Ended"


def format_reporting_state(state: ReportingState, detail: str = "") -> str:
    return sanitize_line(f"{state}: {detail}" if detail else state, 300)


def parse_reporting_state(text: str | None) -> ReportingState | None:
    """Return None if `text` is None, because the task has not decided whether to report."""
    return None if text is None else ReportingState(text.partition(":")[0])
