"""Formatting of numbers for display."""

from dradar_operator.report.statistics.inference import ALPHA

UNKNOWN_CELL = "-"
"""The cell for a value that is unknown, which is never displayed as zero."""
INTERVAL_TITLE = f"{1 - ALPHA:.0%} CI"


def format_percent(fraction: float | None) -> str:
    return UNKNOWN_CELL if fraction is None else f"{fraction:.1%}"


def format_percent_range(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{100 * low:.0f}-{high:.0%}"


def format_dollars(amount: float) -> str:
    """Format US dollars. An amount below one cent gets two significant digits, so that it does not appear as zero."""
    return f"${amount:.2g}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def format_cost(amount: float | None, *, is_lower_bound: bool = False) -> str:
    """Format US dollars that may be unknown or a lower bound."""
    return UNKNOWN_CELL if amount is None else mark_lower_bound(format_dollars(amount), is_lower_bound=is_lower_bound)


def mark_lower_bound(text: str, *, is_lower_bound: bool) -> str:
    return f"≥{text}" if is_lower_bound else text


def format_score(score: float | None) -> str:
    return UNKNOWN_CELL if score is None else f"{score:g}"


def format_minutes(seconds: float) -> str:
    """Format a duration in minutes and seconds, such as 2m05s."""
    minutes, remaining_seconds = divmod(round(seconds), 60)
    return f"{minutes}m{remaining_seconds:02}s"
