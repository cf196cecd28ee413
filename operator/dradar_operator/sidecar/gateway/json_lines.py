"""A size-limited JSON Lines file."""

import contextlib
import json
from pathlib import Path

from dradar_operator.protocol.rpc import JsonObject

TRUNCATION_MARKER = b'{"capped":true}\n'


class JsonLinesWriter:
    """Appends lines until the file would exceed `max_bytes`, then appends `TRUNCATION_MARKER` and nothing else."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        with path.open("a+b") as file:
            self._remaining_bytes = max_bytes - file.tell()
            file.seek(max(0, file.tell() - len(TRUNCATION_MARKER)))
            tail = file.read()
        self.is_truncated = tail == TRUNCATION_MARKER
        # A crash or a full disk may leave a partial line.
        self._has_partial_line = bool(tail) and not tail.endswith(b"\n")

    def write_object(self, value: JsonObject) -> None:
        self.write_line(json.dumps(value, separators=(",", ":")).encode())

    def write_line(self, line: bytes) -> None:
        """Append encoded JSON that contains no newline."""
        if len(line) >= self._remaining_bytes:
            self.mark_truncated()
        elif not self.is_truncated:
            self._remaining_bytes -= len(line) + 1
            self._append_bytes(line + b"\n")

    def mark_truncated(self) -> None:
        if not self.is_truncated:
            self.is_truncated = True
            self._append_bytes(TRUNCATION_MARKER)

    def _append_bytes(self, data: bytes) -> None:
        needs_newline, self._has_partial_line = self._has_partial_line, True
        with contextlib.suppress(OSError):
            with self._path.open("ab") as file:
                file.write(b"\n" + data if needs_newline else data)
            self._has_partial_line = False
