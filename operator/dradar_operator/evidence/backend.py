"""The interface that a storage backend implements for EvidenceStore."""

from collections.abc import AsyncGenerator
from pathlib import Path
from typing import BinaryIO, Protocol

CHUNK_BYTES = 1 << 20


class StorageBackend(Protocol):
    """Paths are relative to the store's root. Methods raise OSError, and FileNotFoundError for a missing object."""

    async def commit_file(self, source: Path, path: str) -> None:
        """Store the local file `source` at `path`, atomically and durably. The backend may move `source`."""

    def stream(self, path: str, offset: int) -> AsyncGenerator[bytes]:
        """Yield the content from `offset`, in non-empty chunks."""

    async def open(self, path: str) -> BinaryIO:
        """Return the content as a seekable local file."""

    async def list_objects(self, prefix: str) -> dict[str, int]:
        """Return the size of every object below the directory `prefix`, keyed by relative path."""
