"""Parses a multipart upload, and streams its bundle to disk."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from aiohttp import BodyPartReader, MultipartReader, web

from fakes.schemas import MAX_BUNDLE_BYTES
from fakes.state import ProtocolViolationError, check_request

_MAX_ENTITY_BYTES = 100_000_000
_CHUNK_BYTES = 2**18
_BAD_PARTS_MESSAGE = "an upload must have exactly two parts: metadata, then bundle"


@dataclass(frozen=True)
class MultipartUpload:
    metadata: bytes
    bundle: Path
    measured: dict[str, object]
    """The bundle_sha256, size_bytes and content_type of the received bundle part."""


async def receive_upload(request: web.Request, destination: Path) -> MultipartUpload:
    """Write the bundle part to `destination`. Raise ProtocolViolationError if the request is malformed."""
    unexpected_headers = [name for name in map(str.lower, request.headers) if _is_protocol_header(name)]
    check_request(
        not unexpected_headers, "unexpected_header", f"an upload must not have the headers {unexpected_headers}", 400
    )
    check_request(
        request.content_type == "multipart/form-data",
        "bad_content_type",
        f"Content-Type must be multipart/form-data, got {request.content_type}",
        415,
    )
    check_request(
        (request.content_length or 0) <= _MAX_ENTITY_BYTES,
        "too_large",
        f"the request exceeds {_MAX_ENTITY_BYTES} bytes",
        413,
    )
    try:
        return await _read_parts(await request.multipart(), destination)
    except ValueError as error:
        raise ProtocolViolationError(400, "bad_parts", str(error)) from error


def _is_protocol_header(name: str) -> bool:
    return name.startswith(("x-", "if-", "dradar")) or name in ("content-encoding", "idempotency-key")


async def _read_parts(parts: MultipartReader, destination: Path) -> MultipartUpload:
    part = await _read_next_part(parts, "metadata")
    check_request(part.filename is None, "bad_parts", "the metadata part must not have a filename")
    metadata = bytes(await part.read())

    part = await _read_next_part(parts, "bundle")
    check_request(part.filename, "bad_parts", "the bundle part must have a filename")
    digest, size = hashlib.sha256(), 0
    with destination.open("wb") as bundle:
        while chunk := await part.read_chunk(_CHUNK_BYTES):
            size += bundle.write(chunk)
            digest.update(chunk)
            check_request(size <= MAX_BUNDLE_BYTES, "too_large", f"the bundle exceeds {MAX_BUNDLE_BYTES} bytes", 413)
    content_type = part.headers.get("Content-Type")

    check_request(await parts.next() is None, "bad_parts", _BAD_PARTS_MESSAGE)
    measured = {"bundle_sha256": digest.hexdigest(), "size_bytes": size, "content_type": content_type}
    return MultipartUpload(metadata, destination, measured)


async def _read_next_part(parts: MultipartReader, name: str) -> BodyPartReader:
    part = await parts.next()
    if not isinstance(part, BodyPartReader) or part.name != name:
        raise ProtocolViolationError(422, "bad_parts", _BAD_PARTS_MESSAGE)
    check_request(
        "Content-Encoding" not in part.headers,
        "unexpected_header",
        f"the {name} part must not have a Content-Encoding",
        400,
    )
    return part
