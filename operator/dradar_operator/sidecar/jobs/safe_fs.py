"""File system access that tolerates a hostile agent and a crash.

The readers follow no symlink and open no FIFO or device, because the agent can write to the volumes that they read.
"""

import errno
import os
import stat
from collections.abc import Generator
from pathlib import Path
from typing import BinaryIO

MAX_DEPTH = 32
# An S3 key has at most 1024 bytes, including the task's prefix.
MAX_PATH_BYTES = 512

# A relative path with an open file, the reason for skipping the entry, or None for a directory.
type WalkEntries = Generator[tuple[str, BinaryIO | str | None]]


def join_inside(directory: Path, path: str) -> Path:
    """Return `directory / path`. Raise ValueError if `path` could point outside `directory`."""
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"path: expected a relative path without '..', got {path!r}")
    return directory / path


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write `content` so that a reader, or a restarted sidecar, never finds a partial file at `path`."""
    temporary_path = path.with_name(f".{path.name}")
    temporary_path.write_bytes(content)
    if mode is not None:
        temporary_path.chmod(mode)
    temporary_path.rename(path)


def open_regular_file(path: str | Path, dir_fd: int | None = None) -> BinaryIO:
    """Open `path` for reading. Raise OSError unless it is a regular file."""
    # O_PATH pins the inode without opening it, and /proc reopens that inode, so it cannot be swapped after the check.
    path_fd = os.open(path, os.O_PATH | os.O_NOFOLLOW, dir_fd=dir_fd)
    try:
        if not stat.S_ISREG(os.fstat(path_fd).st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        return Path(f"/proc/self/fd/{path_fd}").open("rb", buffering=0)
    finally:
        os.close(path_fd)


def walk_directory(directory: str | Path, parent_fd: int | None = None, prefix: str = "") -> WalkEntries:
    """Yield the entries of a tree. Each file is closed when the iteration advances."""
    try:
        directory_fd = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent_fd)
    except OSError as error:
        yield prefix, str(error.strerror)
        return
    try:
        with os.scandir(directory_fd) as entries:
            for entry in entries:
                path = prefix + entry.name
                if not entry.name.isprintable() or "\\" in entry.name or len(path.encode()) > MAX_PATH_BYTES:
                    yield ascii(path)[:200], "unsafe name"
                elif not entry.is_dir(follow_symlinks=False):
                    yield from _open_entry(path, entry.name, directory_fd)
                elif path.count("/") < MAX_DEPTH:
                    yield path, None
                    yield from walk_directory(entry.name, directory_fd, f"{path}/")
                else:
                    yield path, "nested too deeply"
    finally:
        os.close(directory_fd)


def _open_entry(path: str, name: str, directory_fd: int) -> WalkEntries:
    try:
        file = open_regular_file(name, directory_fd)
    except OSError as error:
        yield path, str(error.strerror)
        return
    with file:
        yield path, file
