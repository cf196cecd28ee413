"""Typed lookups in JSON of an uncertain format, and the error for a missing value."""

import json
import re

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.controller.errors import TerminalError

Template = str | list[str]


class ContractError(TerminalError):
    """DRadar sent or requires something that this client does not support."""

    def __init__(self, problem: str) -> None:
        super().__init__(Reason.CONTRACT_UNMET, f"DRadar's contract cannot be met: {problem}.")


def parse_object(content: bytes | str) -> Json:
    """Return the JSON object in `content`, or {} if there is none. A response of any status may be HTML."""
    try:
        value = json.loads(content)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def find_value[T](document: object, value_type: type[T], *paths: str) -> T | None:
    """Return the first value of `value_type` at the dotted `paths`. A bool does not count as an int."""
    for path in paths:
        value = document
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, value_type) and (value_type is bool or not isinstance(value, bool)):
            return value
    return None


def list_numbers(document: object, *paths: str) -> list[float]:
    """Return the int or float at each of the dotted `paths` that has one."""
    candidates = (find_value(document, number_type, path) for path in paths for number_type in (int, float))
    return [number for number in candidates if number is not None]


def require_value[T](document_name: str, document: object, value_type: type[T], *paths: str) -> T:
    """Like `find_value`, but raise ContractError if the value is missing or an empty string."""
    value = find_value(document, value_type, *paths)
    if value is None or value == "":
        raise ContractError(f"{document_name} has no {paths[0]}")
    return value


def require_sha256(document_name: str, document: object, path: str) -> str:
    """Return the hexadecimal digest at `path`. It is validated because it becomes a file name."""
    digest = require_value(document_name, document, str, path)
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise ContractError(f"{document_name} has a digest that is not SHA-256 in {path}")
    return digest


def index_by_id(collection: object) -> dict[str, Json]:
    """Normalize a list of objects, a list of names or a map to a map from name to object."""
    if isinstance(collection, dict):
        return {name: entry if isinstance(entry, dict) else {} for name, entry in collection.items()}
    if not isinstance(collection, list):
        return {}
    entries = (entry if isinstance(entry, dict) else {"id": entry} for entry in collection)
    return {name: entry for entry in entries if (name := find_value(entry, str, "id", "library", "name"))}


def find_template(calls: object, name: str) -> Template | None:
    """Return the template for the helper command `name` from the map `calls`."""
    paths = (name, name.replace("_", "-"), f"{name}.argv", f"{name}.command", name.removeprefix("progress_"))
    return find_value(calls, str, *paths) or find_value(calls, list, *paths)
