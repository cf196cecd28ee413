"""Deterministic encodings: their output is the same on every machine, so that digests can be pinned."""

import hashlib
import io
import json
import struct
import tarfile
import zlib
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_ZLIB_HEADER = b"\x78\x01"
_MAX_BLOCK_BYTES = 0xFFFF


def compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def encode_json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def encode_zlib(data: bytes) -> bytes:
    return _ZLIB_HEADER + _encode_stored_blocks(data) + struct.pack(">I", zlib.adler32(data))


def build_tar_gz(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    tar = buffer.getvalue()
    return _GZIP_HEADER + _encode_stored_blocks(tar) + struct.pack("<II", zlib.crc32(tar), len(tar))


def _encode_stored_blocks(data: bytes) -> bytes:
    """Encode `data` as uncompressed deflate blocks. Compressed output differs between builds of zlib."""
    blocks = []
    for start in range(0, len(data), _MAX_BLOCK_BYTES):
        block = data[start : start + _MAX_BLOCK_BYTES]
        is_last = start + _MAX_BLOCK_BYTES >= len(data)
        blocks.append(struct.pack("<?HH", is_last, len(block), len(block) ^ _MAX_BLOCK_BYTES) + block)
    return b"".join(blocks)
