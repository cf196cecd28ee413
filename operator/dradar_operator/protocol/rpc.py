"""Framing and handshake of the RPC connection between the controller and a sidecar.

The sidecar connects to the controller over TLS and sends a `Handshake`. The controller then sends requests, and the
sidecar replies in any order. A frame is two 32-bit lengths, a JSON header and a binary payload. A request's header is
one of `messages.RpcRequest` plus an `id`, and a reply's header is a `ResultHeader` or an `ErrorHeader` with that `id`.
"""

import asyncio
import json
import struct
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

# Changes only with the framing. A new operation or key is announced in `CAPABILITIES` instead.
PROTOCOL_VERSION = 1

# What a sidecar supports if its handshake has no `capabilities`. Released sidecars define this set: never extend it.
BASELINE_CAPABILITIES = frozenset(
    {
        *("run", "running", "records", "stop", "finish", "note", "probe", "local"),
        *("put", "equip", "admit", "read", "snapshot", "conceal"),
        *("gateway", "meter", "throttled", "egress", "traffic"),
    }
)
# What this release's sidecar supports. An operation's capability has the name of its `op`.
CAPABILITIES = BASELINE_CAPABILITIES

CHUNK_BYTES = 1 << 20
MAX_HANDSHAKE_BYTES = 1 << 16
# Large enough for the file list of the largest snapshot.
MAX_FRAME_BYTES = 1 << 25

_LENGTH_PREFIX = struct.Struct("!II")

type JsonObject = dict[str, Any]


class Handshake(TypedDict):
    protocol: int
    token: str
    """A ServiceAccount token that is bound to the Pod."""
    container: str
    """The launcher's random ID, which changes if the task container restarts."""
    capabilities: NotRequired[list[str]]


class ResultHeader(TypedDict):
    id: int
    result: object


class ErrorHeader(TypedDict):
    id: int
    error: str


def build_handshake(token: str, container_id: str) -> Handshake:
    return {
        "protocol": PROTOCOL_VERSION,
        "token": token,
        "container": container_id,
        "capabilities": sorted(CAPABILITIES),
    }


def parse_capabilities(handshake: Mapping[str, object]) -> frozenset[str]:
    """Return the capabilities of the sidecar that sent `handshake`. Raise ConnectionError if they are malformed."""
    if "capabilities" not in handshake:
        return BASELINE_CAPABILITIES
    capabilities = handshake["capabilities"]
    if not (isinstance(capabilities, list) and all(isinstance(name, str) for name in capabilities)):
        raise ConnectionError(f"capabilities: expected a list of strings, got {capabilities!r:.100}")
    return frozenset(capabilities)


def encode_frame(header: Mapping[str, object], payload: bytes = b"") -> bytes:
    """Return the frame's bytes.

    Raise ValueError above `MAX_FRAME_BYTES`: the peer would disconnect, and the request would be retried forever.
    """
    encoded_header = json.dumps(header).encode()
    _check_frame_size(len(encoded_header) + len(payload), MAX_FRAME_BYTES)
    return _LENGTH_PREFIX.pack(len(encoded_header), len(payload)) + encoded_header + payload


async def read_frame(reader: asyncio.StreamReader, max_bytes: int = MAX_FRAME_BYTES) -> tuple[JsonObject, bytes]:
    """Return the next frame's header and payload. Raise ConnectionError at end of stream or for an invalid frame."""
    try:
        header_size, payload_size = _LENGTH_PREFIX.unpack(await reader.readexactly(_LENGTH_PREFIX.size))
        _check_frame_size(header_size + payload_size, max_bytes)
        header = json.loads(await reader.readexactly(header_size))
        if not isinstance(header, dict):
            raise ValueError(f"frame header: expected a JSON object, got {type(header).__name__}")
        return header, await reader.readexactly(payload_size)
    except (EOFError, ValueError, RecursionError, OSError) as error:
        raise ConnectionError(str(error)) from error


def _check_frame_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise ValueError(f"a frame of {size} bytes is larger than the limit of {max_bytes} bytes")
