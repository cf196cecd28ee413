"""Lookups in a provider's JSON, whose shape is not guaranteed."""

from typing import Any


def get_path(value: Any, path: str) -> Any:
    """Return the value at a dotted path of keys, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def get_list(parent: object, path: str) -> list[Any]:
    """Return the list at `path`, or an empty list for any other value."""
    return value if isinstance(value := get_path(parent, path), list) else []
