"""Private copies of the task container's output. The controller reads only these copies."""

import contextlib
import errno
import hashlib
import itertools
import os
import shutil
from pathlib import Path
from typing import BinaryIO, Literal

from dradar_operator.protocol.messages import FileDescription, SnapshotReply
from dradar_operator.protocol.rpc import CHUNK_BYTES
from dradar_operator.sidecar.jobs import safe_fs
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.redaction import get_safe_prefix_length, redact_secrets

_SECRETS_KEY = "concealed"


class OutputStore:
    """Stores files unchanged, and redacts secrets when the files are read. Each `path` is relative to the store."""

    def __init__(self, directory: Path, journal: Journal, limits: OutputLimits) -> None:
        self._directory = directory
        self._journal = journal
        self._limits = limits
        self._secrets = [secret.encode() for secret in journal.get(_SECRETS_KEY) or []]

    def add_redactions(self, secrets: list[str]) -> None:
        all_secrets = sorted({*secrets, *(secret.decode() for secret in self._secrets)} - {""})
        self._journal.put(_SECRETS_KEY, all_secrets)
        self._secrets = [secret.encode() for secret in all_secrets]

    def append_new_bytes(self, source: Path, path: str) -> bool:
        """Append the bytes that `source` has gained. Return False if they exceed the limit or cannot be written.

        The copy is append-only, so the agent cannot rewrite its earlier output.
        """
        try:
            with self._open_for_writing(path, "ab") as copy:
                try:
                    original = safe_fs.open_regular_file(source)
                except OSError:
                    return True  # `source` does not exist yet, or the agent replaced it with another file type
                with original:
                    original.seek(copy.tell())
                    return _copy_bytes(original, copy, self._limits.max_stream_bytes - copy.tell())
        except OSError:
            return False

    def snapshot_directory(self, source: Path, path: str) -> SnapshotReply:
        """Copy the tree at `source` to `path`. Return the copied files, and the reason for each skipped entry."""
        shutil.rmtree(self.resolve_path(path), ignore_errors=True)
        files: list[FileDescription] = []
        skip_reasons: dict[str, str] = {}
        remaining_bytes = self._limits.max_snapshot_bytes
        with contextlib.closing(safe_fs.walk_directory(source)) as entries:
            for name, entry in itertools.islice(entries, self._limits.max_snapshot_entries):
                if isinstance(entry, str):
                    skip_reasons[name] = entry
                elif entry is not None:
                    try:
                        files.append(self._store_file(entry, f"{path}/{name}", remaining_bytes))
                        remaining_bytes -= files[-1]["size"]
                    except OSError as error:
                        skip_reasons[name] = str(error.strerror)
            if next(entries, None):
                skip_reasons["…"] = f"past the limit of {self._limits.max_snapshot_entries} entries"
        return {"files": files, "leftOut": skip_reasons}

    def resolve_path(self, path: str) -> Path:
        """Return the file system path for `path`. Raise ValueError if it is outside the store."""
        return safe_fs.join_inside(self._directory, path)

    def describe_file(self, path: str) -> FileDescription:
        """Return the size and digest of the file's redacted content."""
        digest, size, is_redacted = hashlib.sha256(), 0, False
        while True:
            chunk, is_chunk_redacted = self._read_redacted(path, size, CHUNK_BYTES)
            if not chunk:
                return {"path": path, "size": size, "sha256": digest.hexdigest(), "masked": is_redacted}
            digest.update(chunk)
            size += len(chunk)
            is_redacted |= is_chunk_redacted

    def read_range(self, path: str, offset: int, size: int, *, is_growing: bool = False) -> bytes:
        """Return redacted bytes. If the file `is_growing`, omit a suffix that may be the start of a secret."""
        return self._read_redacted(path, offset, size, is_growing=is_growing)[0]

    def _read_redacted(self, path: str, offset: int, size: int, *, is_growing: bool = False) -> tuple[bytes, bool]:
        """Return the range, and whether it or its margins contained a secret."""
        secrets = self._secrets
        margin = max(map(len, secrets), default=0)
        start = max(0, offset - margin)
        with self.resolve_path(path).open("rb") as file:
            file.seek(start)
            original = file.read(offset - start + size + margin)
        redacted = redact_secrets(original, secrets)
        end = get_safe_prefix_length(original, secrets) if is_growing else None
        return redacted[offset - start : end][:size], redacted != original

    def _store_file(self, source: BinaryIO, path: str, max_bytes: int) -> FileDescription:
        if os.fstat(source.fileno()).st_size <= max_bytes:
            with self._open_for_writing(path, "wb") as copy:
                is_complete = _copy_bytes(source, copy, max_bytes)
            if is_complete:
                return self.describe_file(path)
            self.resolve_path(path).unlink()  # the source grew after its size was checked
        raise OSError(errno.EFBIG, f"past the limit of {self._limits.max_snapshot_bytes} bytes")

    def _open_for_writing(self, path: str, mode: Literal["ab", "wb"]) -> BinaryIO:
        target = self.resolve_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        return target.open(mode)


def _copy_bytes(source: BinaryIO, target: BinaryIO, max_bytes: int) -> bool:
    """Copy up to the current end of `source`, however fast it grows. Return False if that exceeds `max_bytes`."""
    available_bytes = os.fstat(source.fileno()).st_size - source.tell()
    remaining_bytes = min(available_bytes, max_bytes)
    while remaining_bytes > 0 and (chunk := source.read(min(CHUNK_BYTES, remaining_bytes))):
        remaining_bytes -= target.write(chunk)
    return available_bytes <= max_bytes
