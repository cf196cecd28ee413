"""The stored form of `status.concluded`, such as `repeats 1, regrades 0`."""

import re
from collections.abc import Mapping

type CompletionKey = Mapping[str, int]
"""The parameters that determine how much work a campaign has, and that can change after planning."""


def format_completion_key(key: CompletionKey) -> str:
    return ", ".join(f"{name} {value}" for name, value in key.items())


def parse_completion_key(text: str | None) -> CompletionKey:
    """Invert `format_completion_key`. None, the value of an unfinished campaign, gives an empty key."""
    return {name: int(value) for name, value in re.findall(r"(\w+) (\d+)", text or "")}
