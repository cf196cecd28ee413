"""A request body that is spooled to the private volume, so that its size does not affect memory use."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from dradar_operator.protocol.rpc import JsonObject
from dradar_operator.sidecar.gateway.errors import RequestRejectedError
from dradar_operator.sidecar.gateway.json_skeleton import (
    MAX_SKELETON_BYTES,
    MAX_SKELETON_VALUES,
    JsonSkeleton,
    StringSpan,
    serialize_skeleton,
)
from dradar_operator.sidecar.http1.sockets import READ_CHUNK_BYTES

MAX_BODY_BYTES = 32 << 20


def check_body_size(size: int) -> None:
    """Raise RequestRejectedError if `size` exceeds `MAX_BODY_BYTES`."""
    if size > MAX_BODY_BYTES:
        raise _build_size_error(f"{MAX_BODY_BYTES} bytes")


class RequestBody:
    def __init__(self, spool_directory: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=spool_directory)  # noqa: SIM115 (closed by close)
        self.size = 0

    def close(self) -> None:
        self._file.close()

    async def write_chunks(self, chunks: AsyncIterator[bytes]) -> None:
        """Append `chunks`. Raise RequestRejectedError if the body becomes too large."""
        async for chunk in chunks:
            check_body_size(self.size + len(chunk))
            self.size += self._file.write(chunk)
        self._file.flush()

    async def iterate_range(self, start: int, size: int) -> AsyncIterator[bytes]:
        for offset in range(start, start + size, READ_CHUNK_BYTES):
            if offset > start:
                await asyncio.sleep(0)
            yield os.pread(self._file.fileno(), min(READ_CHUNK_BYTES, start + size - offset), offset)

    def read_prefix(self, span: StringSpan, max_bytes: int) -> bytes:
        return os.pread(self._file.fileno(), min(max_bytes, span.size), span.offset)

    async def parse_skeleton(self) -> JsonObject:
        """Return the body's JSON skeleton. Raise RequestRejectedError if it is invalid or too large."""
        skeleton = JsonSkeleton()
        async for chunk in self.iterate_range(0, self.size):
            skeleton.feed_chunk(chunk)
            if skeleton.is_too_large:
                limit = f"{MAX_SKELETON_VALUES} JSON values, and {MAX_SKELETON_BYTES} bytes outside its long strings"
                raise _build_size_error(limit)
        try:
            return skeleton.parse_object()
        except (ValueError, RecursionError) as error:
            message = f"The body is not a JSON object: {error}"
            raise RequestRejectedError(400, "invalid_request_error", message) from None

    async def stream_json(self, value: object) -> AsyncIterator[bytes]:
        """Yield the JSON for a value from this body's skeleton, with its long strings restored."""
        for segment in serialize_skeleton(value):
            if isinstance(segment, bytes):
                yield segment
            else:
                async for chunk in self.iterate_range(segment.offset, segment.size):
                    yield chunk


def _build_size_error(limit: str) -> RequestRejectedError:
    return RequestRejectedError(413, "request_too_large", f"A request may have at most {limit}.")
