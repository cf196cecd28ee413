"""Writes one directory of a Git commit to a reproducible archive, exactly as it was committed."""

import gzip
import io
import os
import re
import shutil
import stat
import tarfile
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from dradar_operator.toolbox.entry_point import SecretValues, run_with_secrets
from dradar_operator.toolbox.errors import ToolboxError
from dradar_operator.toolbox.git_repository import GitCredentials, GitTreeEntry, RemoteRepository

_COMMIT_ID_PATTERN = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SUBMODULE_MODE = 0o160000
_LFS_POINTER_PATTERN = re.compile(rb"version https://\S+\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*")
_MAX_LFS_POINTER_BYTES = 1023
_MAX_LISTED_NAMES = 5
_UNSUPPORTED_HINT = "Exclude them, or upload a local checkout."


def main(arguments: list[str], secrets: SecretValues) -> None:
    if len(arguments) < 4:
        raise ToolboxError("Usage: fetch URL COMMIT PATH OUTPUT.tar.gz [PATTERN...]")
    url, commit, path, output_path, *patterns = arguments
    commit, path = commit.lower(), "/".join(PurePosixPath(path.strip("/")).parts)
    if not _COMMIT_ID_PATTERN.fullmatch(commit):
        raise ToolboxError(f"{commit!r} is not a full commit ID. Expected 40 digits, as `git rev-parse` prints them.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        repository = RemoteRepository(Path(temporary_directory, "git"), url, _parse_credentials(secrets))
        repository.fetch_commit(commit)
        tree = f"{commit}:{path}"
        if repository.get_object_type(tree) != "tree":
            raise ToolboxError(f"Commit {commit} has no directory {path}. The path cannot be inside a submodule.")
        entries = _select_entries(list(repository.list_tree(tree)), patterns)
        archive_path = Path(temporary_directory, "archive")
        _write_archive(repository, entries, repository.get_commit_time(commit), archive_path)
        shutil.move(archive_path, output_path)


def _parse_credentials(secrets: SecretValues) -> GitCredentials | None:
    if not secrets:
        return None
    if len(secrets) > 1:
        raise ToolboxError(f"A Git source takes one Secret, got {len(secrets)}.")
    [(name, secret)] = secrets.items()
    # A value that was read from a file often has a byte order mark or a trailing newline.
    username, password = (secret.get(key, "").lstrip("\ufeff").strip() for key in ("username", "password"))
    if not (password and (username + password).isprintable()):
        raise ToolboxError(
            f"Secret {name} needs the keys username and password, one line each. Put a token in password."
        )
    return GitCredentials(username or "git", password)


def _select_entries(entries: list[GitTreeEntry], patterns: list[str]) -> list[GitTreeEntry]:
    """Return the entries under the top-level directories that match `patterns`, or all entries without patterns."""
    if patterns:
        directories = (entry.path for entry in entries if "/" not in entry.path and not stat.S_ISREG(entry.mode))
        selected = {name for name in directories if any(fnmatchcase(name, pattern) for pattern in patterns)}
        if not selected:
            raise ToolboxError(f"No directory matches {_format_names(patterns)}. Check the patterns and the path.")
        entries = [entry for entry in entries if entry.path.partition("/")[0] in selected]
    if submodules := [entry.path for entry in entries if entry.mode == _SUBMODULE_MODE]:
        raise ToolboxError(f"Submodules are not fetched: {_format_names(submodules)}. {_UNSUPPORTED_HINT}")
    if unsafe_paths := [entry.path for entry in entries if {"", ".", "..", ".git"} & set(entry.path.split("/"))]:
        names = _format_names(unsafe_paths)
        raise ToolboxError(f"The commit has paths that Git would not check out: {names}. Remove them.")
    return entries


def _write_archive(repository: RemoteRepository, entries: list[GitTreeEntry], mtime: int, archive_path: Path) -> None:
    """Write the same bytes for the same commit. Raise ToolboxError if any entry is a Git LFS pointer."""
    blob_entries = [entry for entry in entries if not stat.S_ISDIR(entry.mode)]
    lfs_paths = []
    with (
        archive_path.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as gzip_file,
        tarfile.open(fileobj=gzip_file, mode="w") as tar,
        repository.open_blobs(blob_entries) as blobs,
    ):
        for entry in entries:
            member = tarfile.TarInfo(entry.path)
            member.mtime, member.mode = mtime, 0o755
            content: IO[bytes] | None = None
            if stat.S_ISDIR(entry.mode):
                member.type = tarfile.DIRTYPE
            elif stat.S_ISLNK(entry.mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(next(blobs).read(entry.size))
            else:
                member.size, member.mode, content = entry.size, stat.S_IMODE(entry.mode), next(blobs)
                if entry.size <= _MAX_LFS_POINTER_BYTES:
                    content = io.BytesIO(content.read(entry.size))
                    if _LFS_POINTER_PATTERN.fullmatch(content.getvalue()):
                        lfs_paths.append(entry.path)
            tar.addfile(member, content)
    if lfs_paths:
        raise ToolboxError(f"Git LFS files are not fetched: {_format_names(lfs_paths)}. {_UNSUPPORTED_HINT}")


def _format_names(names: list[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")


if __name__ == "__main__":
    run_with_secrets(main)
