"""The backend-independent API of the evidence store. Writes are atomic: an object is either missing or complete."""

import asyncio
import contextlib
import hashlib
import json
import shutil
import uuid
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from dradar_operator.evidence import layout
from dradar_operator.evidence.backend import StorageBackend
from dradar_operator.evidence.s3 import S3Backend, S3Location
from dradar_operator.evidence.volume import VolumeBackend

# Holds writes in progress. The leading dot prevents a collision with a namespace directory.
STAGING_DIRECTORY = ".drafts"


class StoreError(Exception):
    """A read or a write failed. The caller can retry."""


class ObjectNotFoundError(StoreError):
    """The store has no object at the path."""


@contextlib.contextmanager
def _translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error_type = ObjectNotFoundError if isinstance(error, FileNotFoundError) else StoreError
        raise error_type(error.strerror or str(error)) from error


class EvidenceStore:
    """A view of the store below the prefix `path`. `store / "a/b"` returns a narrower view.

    Methods raise StoreError if the backend fails, and ValueError for a path that escapes the prefix.
    """

    def __init__(self, backend: StorageBackend, staging_directory: Path, path: str = "") -> None:
        self._backend = backend
        self._staging_directory = staging_directory
        self.path = path

    def __truediv__(self, path: str) -> EvidenceStore:
        return EvidenceStore(self._backend, self._staging_directory, self._resolve_path(path))

    async def write(self, path: str, content: bytes) -> None:
        async with self._open_temporary_file(path) as file:
            await asyncio.to_thread(file.write, content)

    async def write_json(self, path: str, value: object) -> None:
        await self.write(path, json.dumps(value, indent=2).encode() + b"\n")

    async def write_verified(self, path: str, chunks: AsyncIterable[bytes], sha256: str) -> None:
        """Write `chunks` to `path`. If their digest differs from `sha256`, raise StoreError and store nothing."""
        async with self._open_temporary_file(path) as file:
            hasher = hashlib.sha256()
            async for chunk in chunks:
                hasher.update(chunk)
                await asyncio.to_thread(file.write, chunk)
            if hasher.hexdigest() != sha256:
                raise StoreError(f"{path}: expected SHA-256 {sha256}, got {hasher.hexdigest()}")

    async def stream(self, path: str, offset: int = 0) -> AsyncGenerator[bytes]:
        """Yield the content from `offset`. For a missing object, the first iteration raises ObjectNotFoundError."""
        with _translate_os_errors():
            async with contextlib.aclosing(self._backend.stream(self._resolve_path(path), offset)) as chunks:
                async for chunk in chunks:
                    yield chunk

    async def open(self, path: str) -> BinaryIO | None:
        """Return a seekable file that the caller must close, or None if the object is missing."""
        with contextlib.suppress(ObjectNotFoundError), _translate_os_errors():
            return await self._backend.open(self._resolve_path(path))
        return None

    async def read(self, path: str) -> bytes | None:
        """Return the content, or None if the object is missing."""
        with contextlib.suppress(ObjectNotFoundError):
            return b"".join([chunk async for chunk in self.stream(path)])
        return None

    async def read_head(self, path: str, max_bytes: int) -> bytes | None:
        """Return the first `max_bytes`, or None if the object is missing. Use it where an agent controls the size."""
        content = bytearray()
        with contextlib.suppress(ObjectNotFoundError):
            async with contextlib.aclosing(self.stream(path)) as chunks:
                while len(content) < max_bytes and (chunk := await anext(chunks, b"")):
                    content += chunk
            return bytes(content[:max_bytes])
        return None

    async def list_sizes(self) -> dict[str, int]:
        """Return the size of every object below the prefix, keyed by relative path."""
        with _translate_os_errors():
            return await self._backend.list_objects(self.path)

    async def compute_sha256(self, path: str) -> str:
        hasher = hashlib.sha256()
        async for chunk in self.stream(path):
            hasher.update(chunk)
        return hasher.hexdigest()

    async def write_checksums(self, rewritten: set[str]) -> None:
        """Add the new objects to SHA256SUMS, and update the entries of the paths in `rewritten`.

        Other entries are never recomputed, so that later corruption of an object stays detectable.
        """
        content = await self.read(layout.CHECKSUMS_FILE)
        try:
            digests = {} if content is None else layout.parse_checksums(content)
        except ValueError:
            raise StoreError(f"{self._resolve_path(layout.CHECKSUMS_FILE)} is corrupt") from None
        for path in (await self.list_sizes()).keys() - {layout.CHECKSUMS_FILE}:
            if path in rewritten or path not in digests:
                digests[path] = await self.compute_sha256(path)
        await self.write(layout.CHECKSUMS_FILE, layout.format_checksums(digests))

    def _resolve_path(self, path: str) -> str:
        relative_path = PurePosixPath(path)
        if relative_path.is_absolute() or ".." in relative_path.parts or not path.isprintable():
            raise ValueError(f"path must be relative and printable, without '..', got {path!r}")
        return "/".join(PurePosixPath(self.path, relative_path).parts)

    @contextlib.asynccontextmanager
    async def _open_temporary_file(self, path: str) -> AsyncIterator[BinaryIO]:
        """Yield a local file, and commit it to `path` unless the block raises."""
        target, temporary_path = self._resolve_path(path), self._staging_directory / uuid.uuid4().hex
        with _translate_os_errors():
            self._staging_directory.mkdir(parents=True, exist_ok=True)
            try:
                with temporary_path.open("wb") as file:
                    yield file
                await self._backend.commit_file(temporary_path, target)
            finally:
                temporary_path.unlink(missing_ok=True)


async def open_store(directory: Path, s3: S3Location | None = None) -> EvidenceStore:
    """Open or initialize the store in `directory`. With `s3`, `directory` holds temporary files only.

    Raise StoreError if the store is unreachable or has an unsupported format version.
    """
    # Remove the temporary files of a crashed process. A write by a concurrent operator fails atomically and is retried.
    await asyncio.to_thread(shutil.rmtree, directory / STAGING_DIRECTORY, ignore_errors=True)
    with _translate_os_errors():
        backend = S3Backend(s3, directory) if s3 else VolumeBackend(directory)
    store = EvidenceStore(backend, directory / STAGING_DIRECTORY)
    version = await store.read(layout.FORMAT_FILE)
    if version is None:
        await store.write(layout.FORMAT_FILE, f"{layout.FORMAT_VERSION}\n".encode())
    elif version.strip() != layout.FORMAT_VERSION.encode():
        raise StoreError(
            f"{layout.FORMAT_FILE}: expected version {layout.FORMAT_VERSION}, got {version.strip()[:20]!r}"
        )
    return store
