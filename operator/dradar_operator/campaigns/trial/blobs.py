"""Reads and writes blobs and job output in a campaign's evidence."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator
from typing import IO

from dradar_operator.api.records.blob import BlobRef
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.controller.errors import TerminalError
from dradar_operator.evidence import layout
from dradar_operator.evidence.backend import CHUNK_BYTES
from dradar_operator.evidence.store import EvidenceStore, ObjectNotFoundError

# Large enough for the embeddings of the largest pool.
MAX_STDOUT_BYTES = 64 << 20


async def stream_blob(evidence: EvidenceStore, blob: BlobRef) -> AsyncIterator[bytes]:
    """Yield the blob's content. Raise TerminalError after the last chunk if the digest does not match."""
    digest, remaining_bytes = hashlib.sha256(), blob.size
    with contextlib.suppress(ObjectNotFoundError):
        async with contextlib.aclosing(evidence.stream(blob.path, blob.offset)) as stream:
            while remaining_bytes and (chunk := (await anext(stream, b""))[:remaining_bytes]):
                digest.update(chunk)
                remaining_bytes -= len(chunk)
                yield chunk
    if digest.hexdigest() != blob.sha256:
        raise TerminalError(
            Reason.EVIDENCE_MISSING,
            f"{blob.path} is missing from the evidence or has changed: expected {blob.size} bytes with SHA-256 "
            f"{blob.sha256}, got {blob.size - remaining_bytes} bytes with {digest.hexdigest()}. Ask the admin.",
        )


async def read_blob(evidence: EvidenceStore, blob: BlobRef) -> bytes:
    """Return the blob's content. Raise TerminalError if the digest does not match."""
    return b"".join([chunk async for chunk in stream_blob(evidence, blob)])


async def hash_stored_file(evidence: EvidenceStore, path: str) -> BlobRef:
    """Return a reference to the whole evidence file at `path`."""
    digest, size = hashlib.sha256(), 0
    async for chunk in evidence.stream(path):
        digest.update(chunk)
        size += len(chunk)
    return BlobRef(path=path, size=size, sha256=digest.hexdigest())


def hash_local_file(file: IO[bytes], offset: int, path: str = "") -> BlobRef:
    """Return a reference to the bytes of `file` from `offset` to its end, for when it is stored at `path`."""
    file.seek(offset)
    digest = hashlib.sha256()
    while chunk := file.read(CHUNK_BYTES):
        digest.update(chunk)
    return BlobRef(path=path, offset=offset, size=file.tell() - offset, sha256=digest.hexdigest())


async def store_blob(evidence: EvidenceStore, file: IO[bytes], path: str = "") -> BlobRef:
    """Store `file` at `path`, or by default under its digest, and return a reference to it."""

    async def read_chunks() -> AsyncIterator[bytes]:
        file.seek(0)
        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield chunk

    blob = await asyncio.to_thread(hash_local_file, file, 0)
    blob.path = path or f"blobs/{blob.sha256}"
    await evidence.write_verified(blob.path, read_chunks(), blob.sha256)
    return blob


async def read_job_stdout(task_evidence: EvidenceStore, job_name: str) -> str:
    """Return up to MAX_STDOUT_BYTES of a job's stored stdout, or an empty string if there is none."""
    stdout = await task_evidence.read_head(layout.get_stream_path(job_name, "stdout"), MAX_STDOUT_BYTES)
    return (stdout or b"").decode(errors="replace")
