"""Reads an uploaded bundle. It shares no code with the helper's packer, so each implementation tests the other."""

import base64
import hashlib
import io
import json
import tarfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fakes.canonical import Json
from fakes.schemas import CONTENT_TYPES
from fakes.state import SCORING_KEY, ProtocolViolationError, check_request

_MAX_EXPANDED_BYTES = 128 * 2**20
_MAX_FILES = {"dradar.agent-archive/1": 4096, "dradar.agent-files/1": 128}
_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class BundledFile:
    name: str
    role: str
    head: bytes
    """The first chunk, which covers any graded file. With `keep_contents`, the whole file."""


@dataclass(frozen=True)
class UploadedBundle:
    manifest: Json
    files: list[BundledFile]

    def list_files(self, role: str) -> list[BundledFile]:
        return [file for file in self.files if file.role == role]


def read_bundle(path: Path, content_type: str, keep_contents: bool = False) -> UploadedBundle:
    """Read and verify the bundle at `path`. Raise ProtocolViolationError if it is invalid."""
    read_format = _read_archive if content_type == CONTENT_TYPES["archive"] else _read_json
    try:
        return read_format(path, _MAX_EXPANDED_BYTES if keep_contents else _CHUNK_BYTES)
    except (tarfile.TarError, zlib.error, OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise ProtocolViolationError(422, "invalid_bundle", repr(error)) from error


def _read_json(path: Path, head_bytes: int) -> UploadedBundle:
    manifest = json.loads(path.read_bytes())
    contents = (io.BytesIO(base64.b64decode(entry.pop("base64"))) for entry in manifest["files"])
    return _verify_bundle(manifest, contents, head_bytes)


def _read_archive(path: Path, head_bytes: int) -> UploadedBundle:
    with tarfile.open(path, "r:gz") as archive:

        def open_member(index: int, member: tarfile.TarInfo) -> IO[bytes]:
            expected_name = f"file-{index:08}" if index else "MANIFEST.json"
            is_within_limit = member.offset_data + member.size <= _MAX_EXPANDED_BYTES
            check_request(
                is_within_limit, "too_large", f"the expanded archive exceeds {_MAX_EXPANDED_BYTES} bytes", 413
            )
            content = archive.extractfile(member) if member.isfile() and member.name == expected_name else None
            if content is None:
                raise ValueError(f"expected the regular file {expected_name}, got {member.name}")
            return content

        members = (open_member(index, member) for index, member in enumerate(archive))
        return _verify_bundle(json.load(next(members, io.BytesIO())), members, head_bytes)


def _verify_bundle(manifest: Json, contents: Iterable[IO[bytes]], head_bytes: int) -> UploadedBundle:
    entries = manifest["files"]
    max_files = _MAX_FILES[manifest["schema"]]
    check_request(
        len(entries) <= max_files, "too_large", f"expected at most {max_files} files, got {len(entries)}", 413
    )
    return UploadedBundle(manifest, [_verify_file(*pair, head_bytes) for pair in zip(entries, contents, strict=True)])


def _verify_file(entry: Json, content: IO[bytes], head_bytes: int) -> BundledFile:
    name, key = entry["name"], SCORING_KEY.encode()
    digest, size, overlap = hashlib.sha256(), 0, b""
    head = chunk = content.read(head_bytes)
    while chunk:
        check_request(key not in overlap + chunk, "credential_in_bundle", f"{name} contains the scoring key")
        digest.update(chunk)
        size += len(chunk)
        overlap, chunk = chunk[-len(key) :], content.read(_CHUNK_BYTES)
    is_intact = (digest.hexdigest(), size) == (entry["sha256"], entry["size_bytes"])
    check_request(is_intact, "invalid_bundle", f"the size or SHA-256 of {name} differs from the manifest")
    return BundledFile(name, entry["role"], head)
