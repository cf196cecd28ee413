"""Builds a one-commit Git repository without Git, so that the server and the images get identical bytes."""

import hashlib
import struct
from collections.abc import Mapping

from fakes.canonical import encode_zlib

_SIGNATURE = "Test <test@example.invalid> 1700000000 +0000"
_FILE_MODE = 0o100644


class InMemoryRepository:
    """`files` contains the work tree, which has no subdirectories, and the `.git` directory."""

    def __init__(self, work_tree: Mapping[str, str], tag: str | None = None) -> None:
        self.files = {name: text.encode() for name, text in sorted(work_tree.items())}
        blobs = {name.encode(): self._store_object("blob", self.files[name]) for name in sorted(work_tree)}
        tree = self._store_object("tree", b"".join(b"%o %s\0%s" % (_FILE_MODE, *blob) for blob in blobs.items()))
        commit = f"tree {tree.hex()}\nauthor {_SIGNATURE}\ncommitter {_SIGNATURE}\n\nBase\n"
        self.commit = self._store_object("commit", commit.encode()).hex()

        self.files[".git/HEAD"] = b"ref: refs/heads/main\n"
        self.files[".git/config"] = b"[core]\n\trepositoryformatversion = 0\n"
        self.files[".git/index"] = _encode_index(blobs)
        for ref in ["heads/main", *([f"tags/{tag}"] if tag else [])]:
            self.files[f".git/refs/{ref}"] = f"{self.commit}\n".encode()

    def _store_object(self, object_type: str, content: bytes) -> bytes:
        data = f"{object_type} {len(content)}\0".encode() + content
        name = hashlib.sha1(data).digest()
        self.files[f".git/objects/{name[:1].hex()}/{name[1:].hex()}"] = encode_zlib(data)
        return name


def _encode_index(blobs: Mapping[bytes, bytes]) -> bytes:
    """Return a version 2 index. Its stat fields are zero, so Git compares file contents."""
    index = b"DIRC" + struct.pack(">II", 2, len(blobs))
    for path, blob in blobs.items():
        entry = struct.pack(">24xI12x20sH", _FILE_MODE, blob, len(path)) + path
        index += entry + bytes(8 - len(entry) % 8)
    return index + hashlib.sha1(index).digest()
