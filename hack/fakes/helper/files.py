"""Digests, JSON files and the error type that all commands share."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]


class CommandBlockedError(Exception):
    """A precondition of the command failed. `details` are added to the printed error."""

    def __init__(self, code: str, message: str, **details: object) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message, **details}


def check_precondition(condition: object, code: str, message: str) -> None:
    """Raise CommandBlockedError unless `condition` is true."""
    if not condition:
        raise CommandBlockedError(code, message)


def measure_stream(stream: IO[bytes]) -> Json:
    digest, size = hashlib.sha256(), 0
    while chunk := stream.read(2**20):
        digest.update(chunk)
        size += len(chunk)
    return {"sha256": digest.hexdigest(), "size_bytes": size}


def measure_file(path: Path) -> Json:
    with path.open("rb") as stream:
        return measure_stream(stream)


def has_measurements(entry: Json, measured: Json) -> bool:
    return all(entry[key] == value for key, value in measured.items())


def encode_json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def hash_json(value: object) -> str:
    return hashlib.sha256(encode_json(value)).hexdigest()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def create_json_file(path: Path, value: object) -> None:
    """Write `value` to a new file. Raise FileExistsError if `path` exists."""
    with path.open("xb") as file:
        file.write(encode_json(value))


def format_member_name(index: int) -> str:
    return f"file-{index:08}"


def is_within(path: Path, roots: Iterable[Path]) -> bool:
    return any(path.resolve().is_relative_to(root.resolve()) for root in roots)
