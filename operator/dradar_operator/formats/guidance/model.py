"""The in-memory model of guidance. An agent may have written it, so only regular files with safe paths are allowed."""

import difflib
import hashlib
import io
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import MappingProxyType
from typing import IO

from dradar_operator.api.text import escape_controls
from dradar_operator.formats.tar import InvalidArchiveError, open_archive
from dradar_operator.formats.untrusted_text import decode_text

MAX_FILES = 500
MAX_BYTES = 2 << 20
MAX_ARCHIVE_BYTES = 16 * MAX_BYTES
MAX_PATH_BYTES = 200
EMPTY_GUIDANCE_ID = "h_empty"
# Stored guidance is recognized as empty by these exact bytes.
PLACEHOLDER_README = b"# Guidance\n\nThere is no guidance yet.\n"

# Created by Git, Python and macOS.
_IGNORED_NAMES = {".git", "__pycache__", ".ds_store"}
_MAX_ENTRIES = 10 * MAX_FILES
_MAX_DIFF_LINES = 2000
_GZIP_MAGIC = b"\x1f\x8b"


class InvalidGuidanceError(Exception):
    """The guidance is unreadable, exceeds a limit, or has an unsafe path or file type."""


@dataclass(frozen=True)
class MemoryFile:
    content: bytes
    executable: bool = False


@dataclass(frozen=True)
class Guidance:
    """An immutable set of files. Every constructor raises InvalidGuidanceError for invalid content."""

    files: Mapping[str, MemoryFile]
    """Keyed and sorted by relative path."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", MappingProxyType(dict(sorted(_collect_files(self.files.items()).items()))))
        for path in self.files:
            if any(str(parent) in self.files for parent in PurePosixPath(path).parents):
                raise InvalidGuidanceError(f"{path!r} has a parent that is a file.")

    def __hash__(self) -> int:
        return hash(self.id)

    @cached_property
    def id(self) -> str:
        """RHO's harness ID: a hash of the paths and contents, but not the modes. Call keys and evidence store it."""
        if {path: file.content for path, file in self.files.items()} == {"README.md": PLACEHOLDER_README}:
            return EMPTY_GUIDANCE_ID
        lines = (f"{path}:{hashlib.sha256(file.content).hexdigest()}" for path, file in self.files.items())
        return "h_" + hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]

    @classmethod
    def from_directory(cls, directory: Path) -> Guidance:
        try:
            return cls(_collect_files(_read_directory(directory)))
        except OSError as error:
            path = str(error.filename or directory)
            raise InvalidGuidanceError(f"{path!r} cannot be read: {error.strerror}.") from None

    @classmethod
    def from_tar(cls, file: IO[bytes], root: str = "") -> Guidance:
        """Read the directory `root` of a seekable tar archive, which may be gzipped."""
        file.seek(0)
        gzipped = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        file.seek(0)
        try:
            with open_archive(file, gzipped=gzipped) as archive:
                return cls(_collect_files(_read_archive(archive, PurePosixPath(root.strip("/")))))
        except InvalidArchiveError as error:
            raise InvalidGuidanceError(f"The guidance cannot be read: {error}.") from None

    def to_tar(self) -> bytes:
        return pack_files(self.files)


def pack_files(files: Mapping[str, MemoryFile]) -> bytes:
    """Return an uncompressed tar archive whose bytes depend only on `files`."""
    directories = {str(parent) for path in files for parent in PurePosixPath(path).parents} - {"."}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for path in sorted({*directories, *files}):
            member, file = tarfile.TarInfo(path), files.get(path, MemoryFile(b"", executable=True))
            member.type = tarfile.DIRTYPE if path in directories else tarfile.REGTYPE
            member.size, member.mode = len(file.content), 0o755 if file.executable else 0o644
            archive.addfile(member, io.BytesIO(file.content))
    return buffer.getvalue()


def diff_guidance(before: Guidance, after: Guidance) -> str:
    """Return a unified diff for display, with control characters escaped."""
    paths = sorted({*before.files, *after.files})
    changed = (path for path in paths if before.files.get(path) != after.files.get(path))
    lines = (line for path in changed for line in _diff_file(path, before.files.get(path), after.files.get(path)))
    return "".join(f"{escape_controls(line)}\n" for line in lines)


def _diff_file(path: str, old: MemoryFile | None, new: MemoryFile | None) -> Iterator[str]:
    yield f"--- a/{path}" if old else "--- /dev/null"
    yield f"+++ b/{path}" if new else "+++ /dev/null"
    if new and new.executable != bool(old and old.executable):
        yield "\\ Now executable" if new.executable else "\\ No longer executable"
    old_content, new_content = (file.content if file else b"" for file in (old, new))
    if old_content == new_content:
        return
    old_text, new_text = decode_text(old_content), decode_text(new_content)
    if old_text is None or new_text is None:
        yield f"\\ Binary: {len(old_content):,} bytes before, {len(new_content):,} after"
        return
    old_lines, new_lines = (io.StringIO(text, newline="\n").readlines() for text in (old_text, new_text))
    if min(len(old_lines), len(new_lines)) > _MAX_DIFF_LINES:
        # difflib takes quadratic time. Show a full replacement, so that a reviewer still sees every line.
        header = f"@@ -1,{len(old_lines)} +1,{len(new_lines)} @@\n"
        lines = [header, *(f"-{line}" for line in old_lines), *(f"+{line}" for line in new_lines)]
    else:
        lines = list(difflib.unified_diff(old_lines, new_lines))[2:]
    for line in lines:
        yield line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _collect_files(entries: Iterable[tuple[str, MemoryFile]]) -> dict[str, MemoryFile]:
    """Validate while iterating, so that reading stops as soon as a limit is exceeded."""
    files: dict[str, MemoryFile] = {}
    total_bytes = 0
    for path, file in entries:
        _validate_path(path)
        if path in files:
            raise InvalidGuidanceError(f"{path!r} occurs twice.")
        files[path] = file
        total_bytes += len(file.content)
        if len(files) > MAX_FILES or total_bytes > MAX_BYTES:
            raise _build_size_error()
    return files


def _validate_path(path: str) -> None:
    if not path.isprintable() or "\\" in path or ":" in path:
        raise InvalidGuidanceError(f"{path[:MAX_PATH_BYTES]!r} has a colon, a backslash or an unprintable character.")
    if len(path.encode()) > MAX_PATH_BYTES:
        raise InvalidGuidanceError(f"The path {path[:MAX_PATH_BYTES]!r} is longer than {MAX_PATH_BYTES} bytes.")
    if {"", ".", ".."} & set(path.split("/")):
        raise _build_traversal_error(path)


def _read_directory(root: Path) -> Iterator[tuple[str, MemoryFile]]:
    stack, entry_count = [root], 0
    while stack:
        for path in stack.pop().iterdir():
            name, mode = path.relative_to(root).as_posix(), path.lstat().st_mode
            if (entry_count := entry_count + 1) > _MAX_ENTRIES:
                raise _build_size_error()
            if path.name.lower() in _IGNORED_NAMES:
                continue
            if stat.S_ISDIR(mode):
                stack.append(path)
            elif stat.S_ISREG(mode):
                with os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0)), "rb") as file:
                    yield name, MemoryFile(file.read(MAX_BYTES + 1), bool(mode & stat.S_IXUSR))
            else:
                raise _build_file_type_error(name, is_link=stat.S_ISLNK(mode))


def _read_archive(archive: tarfile.TarFile, root: PurePosixPath) -> Iterator[tuple[str, MemoryFile]]:
    for index, member in enumerate(archive):
        if index >= _MAX_ENTRIES or member.size < 0 or member.offset_data + member.size > MAX_ARCHIVE_BYTES:
            raise _build_size_error()
        path = PurePosixPath(member.name)
        if path.is_absolute() or ".." in path.parts:
            raise _build_traversal_error(member.name)
        if member.isdir() or not path.is_relative_to(root):
            continue
        if _IGNORED_NAMES & {part.lower() for part in path.relative_to(root).parts}:
            continue
        if not member.isreg() or member.issparse() or not (content := archive.extractfile(member)):
            raise _build_file_type_error(member.name, is_link=member.issym() or member.islnk())
        if member.size > MAX_BYTES:
            raise _build_size_error()
        # open_archive rejects large reads.
        chunks = iter(lambda: content.read(1 << 16), b"")
        yield str(path.relative_to(root)), MemoryFile(b"".join(chunks), bool(member.mode & stat.S_IXUSR))


def _build_file_type_error(path: str, *, is_link: bool) -> InvalidGuidanceError:
    file_type = "a link" if is_link else "a device, FIFO, socket or sparse file"
    return InvalidGuidanceError(f"{path[:MAX_PATH_BYTES]!r} is {file_type}; expected a regular file.")


def _build_traversal_error(path: str) -> InvalidGuidanceError:
    return InvalidGuidanceError(f"{path[:MAX_PATH_BYTES]!r} is not a path within the guidance directory.")


def _build_size_error() -> InvalidGuidanceError:
    return InvalidGuidanceError(f"The guidance has more than {MAX_FILES} files or {MAX_BYTES >> 20} MiB.")


EMPTY_GUIDANCE = Guidance({"README.md": MemoryFile(PLACEHOLDER_README)})
