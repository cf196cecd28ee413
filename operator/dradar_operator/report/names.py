"""Abbreviated lists of names, for messages."""

from collections.abc import Collection

MAX_LISTED_NAMES = 3


def summarize_names(names: Collection[str]) -> str:
    """Return the first names in sorted order and a count of the others, such as "a, b, c and 2 more"."""
    listed_names = ", ".join(sorted(names)[:MAX_LISTED_NAMES])
    omitted_count = len(names) - MAX_LISTED_NAMES
    return f"{listed_names} and {omitted_count} more" if omitted_count > 0 else listed_names
