"""Creates reproducible tar archives, and reads untrusted ones in bounded memory without following their links."""

import contextlib
import gzip
import posixpath
import shutil
import stat
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

MAX_ENTRIES = 500_000
MAX_UNPACKED_BYTES = 4 << 30
MAX_NAME_CHARACTERS = 1024
MAX_TOTAL_NAME_CHARACTERS = 32 << 20
# Must be below 1 MiB, the chunk size in which tarfile reads an extended header.
_MAX_READ_BYTES = 512 << 10


class InvalidArchiveError(Exception):
    """The archive is corrupt or exceeds a limit."""


class _BoundedReader:
    """Rejects large reads, because tarfile loads an extended header into memory whatever size it declares."""

    def __init__(self, file: IO[bytes] | gzip.GzipFile) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_READ_BYTES:
            raise InvalidArchiveError(f"the archive has a header larger than {_MAX_READ_BYTES >> 10} KiB")
        return self._file.read(size)


@contextlib.contextmanager
def open_archive(file: IO[bytes], *, gzipped: bool = False) -> Iterator[tarfile.TarFile]:
    """Open an untrusted archive for reading. Decoding errors inside the block raise InvalidArchiveError."""
    reader: Any = _BoundedReader(gzip.GzipFile(fileobj=file) if gzipped else file)
    try:
        with tarfile.open(fileobj=reader, mode="r:") as archive:
            yield archive
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError, ValueError) as error:
        raise InvalidArchiveError(f"the archive is corrupt ({error})") from None


def iter_safe_members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Yield the regular files, directories and links, with normalized names.

    Skip a member whose name is a duplicate, is outside the archive root, or is below a link or a file.
    Raise InvalidArchiveError when the archive exceeds a limit.
    """
    leaves: set[str] = set()
    directories = {"."}
    total_bytes = name_characters = 0
    for index, member in enumerate(iter(archive.next, None)):
        # tarfile would otherwise cache every header.
        archive.members.clear()  # type: ignore[attr-defined]
        total_bytes += member.size + sum(map(len, (member.name, member.linkname, *member.pax_headers.values())))
        # Implied parents count too: one deep name adds hundreds of them to `directories`.
        entry_count = max(index, len(directories) + len(leaves) - 1)
        if entry_count >= MAX_ENTRIES or total_bytes > MAX_UNPACKED_BYTES or member.size < 0:
            raise InvalidArchiveError(f"the archive exceeds {MAX_ENTRIES:,} entries or {MAX_UNPACKED_BYTES >> 30} GiB")
        if (length := max(len(member.name), len(member.linkname))) > MAX_NAME_CHARACTERS:
            raise InvalidArchiveError(f"a member name has {length} characters, expected at most {MAX_NAME_CHARACTERS}")
        member.pax_headers = {}
        member.name = name = posixpath.normpath(member.name)
        parents = set(_iter_new_parents(name, directories))
        name_characters += len(name) + sum(map(len, parents))
        if name_characters > MAX_TOTAL_NAME_CHARACTERS:
            raise InvalidArchiveError(f"the member names exceed {MAX_TOTAL_NAME_CHARACTERS >> 20} MiB in total")
        is_supported = (member.isreg() and not member.issparse()) or member.isdir() or member.issym() or member.islnk()
        has_conflict = name in leaves or (name in directories and not member.isdir()) or not leaves.isdisjoint(parents)
        if is_supported and not has_conflict and name.split("/")[0] not in ("", ".", ".."):
            directories |= parents
            (directories if member.isdir() else leaves).add(name)
            yield member


def _iter_new_parents(name: str, directories: set[str]) -> Iterator[str]:
    while (name := name.rpartition("/")[0]) and name not in directories:
        yield name


def extract_archive(archive: tarfile.TarFile, directory: Path) -> None:
    """Extract the safe members into `directory`. Symlink targets are unchecked, so readers must validate them."""
    extracted_files: set[str] = set()
    directory.mkdir(exist_ok=True)
    for member in iter_safe_members(archive):
        target = directory / member.name
        (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            target.symlink_to(member.linkname)
        elif member.islnk() and (link_target := posixpath.normpath(member.linkname)) in extracted_files:
            target.hardlink_to(directory / link_target)
        elif member.isreg() and (content := archive.extractfile(member)):
            with target.open("xb") as output:
                shutil.copyfileobj(content, output)
            target.chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
            extracted_files.add(member.name)


def create_archive(entries: Mapping[str, Path], file: IO[bytes]) -> None:
    """Write a reproducible gzipped archive of `entries`, keyed by member name. Links below an entry stay links."""
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed, tarfile.open(fileobj=compressed, mode="w") as archive:
        for name, path in sorted(entries.items()):
            archive.add(path.resolve(), name, filter=_normalize_member)


def _normalize_member(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    # No task reads the .git of its own directory, and the Git configuration may contain a password.
    if member.name.partition("/")[2] == ".git":
        return None
    member.mode = 0o755 if member.isdir() or member.mode & stat.S_IXUSR else 0o644
    member.mtime = member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
