"""The storage backend for a mounted volume."""

import asyncio
import os
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import BinaryIO

from dradar_operator.evidence.backend import CHUNK_BYTES


class VolumeBackend:
    """Implements StorageBackend on the directory `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def commit_file(self, source: Path, path: str) -> None:
        await asyncio.to_thread(_rename_durably, source, self._root / path)

    async def stream(self, path: str, offset: int) -> AsyncGenerator[bytes]:
        with await self.open(path) as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(min(offset, size))
            while (remaining_bytes := size - file.tell()) and (
                chunk := await asyncio.to_thread(file.read, min(remaining_bytes, CHUNK_BYTES))
            ):
                yield chunk

    async def open(self, path: str) -> BinaryIO:
        try:
            return (self._root / path).open("rb")
        except IsADirectoryError, NotADirectoryError:
            raise FileNotFoundError(path) from None

    async def list_objects(self, prefix: str) -> dict[str, int]:
        return await asyncio.to_thread(_scan_directory, self._root / prefix)


def _rename_durably(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    _fsync_path(source)
    source.rename(target)
    _fsync_path(target.parent)


def _fsync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _scan_directory(directory: Path) -> dict[str, int]:
    # Uses strings: a campaign can have 100,000 files, and constructing a Path costs more than the lstat call.
    root = f"{directory}/"
    listings = ((parent.rstrip("/"), names) for parent, _, names in os.walk(root, onerror=_raise_unless_missing))
    paths = (f"{parent}/{name}" for parent, names in listings for name in names)
    return {path.removeprefix(root): os.lstat(path).st_size for path in paths}


def _raise_unless_missing(error: OSError) -> None:
    """Propagate `error`, because os.walk would report an unreadable directory as empty."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
