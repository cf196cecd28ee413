"""Reads a local repository's tracked files at a commit, filtered to what a task's environment/ may contain."""

import io
import os
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

from dradar_operator.formats.credential_masking import is_credential_file, mask_known_tokens
from dradar_operator.formats.guidance.model import MemoryFile
from dradar_operator.formats.harbor_task.task_directory import MAX_ENTRIES
from dradar_operator.formats.harbor_task.unsupported import COMPOSE_FILES
from dradar_operator.formats.untrusted_text import decode_text

MAX_CHECKOUT_BYTES = 256 << 20

# At the top of environment/, these would be read as the definition of the task's container.
_RESERVED_NAMES = {"dockerfile", *COMPOSE_FILES}


class CheckoutError(Exception):
    """A commit cannot be read, or exceeds a limit."""


@dataclass(frozen=True)
class Checkout:
    files: dict[str, MemoryFile]
    excluded_files: dict[str, str]
    """The reason for each exclusion, keyed by path."""
    masked_paths: list[str]


class CommitReader:
    """Reads Git objects directly, so the repository's filters and hooks do not run and its working tree is ignored."""

    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._blob_cache: dict[str, bytes] = {}  # commits share most of their blobs
        self._masked_blob_ids: set[str] = set()

    def read_commit(self, commit: str) -> Checkout:
        """Return the files at `commit`, with tokens masked. Raise CheckoutError if that is not possible."""
        entries, exclusions, total_bytes = {}, {}, 0
        for line in self._run_git("ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]:
            attributes, _, path = os.fsdecode(line).partition("\t")
            mode, _, blob_id, size = attributes.split()
            if reason := _get_exclusion_reason(path, int(mode, 8)):
                exclusions[path] = reason
            elif not size.isdecimal():
                raise CheckoutError(f"the repository has no blob for {path!r}")
            else:
                entries[path] = blob_id, bool(int(mode, 8) & stat.S_IXUSR)
                total_bytes += int(size)
        directories = {parent for path in entries for parent in Path(path).parents}
        if len(entries) + len(directories) > MAX_ENTRIES or total_bytes > MAX_CHECKOUT_BYTES:
            raise CheckoutError(f"commit {commit} exceeds {MAX_ENTRIES:,} entries or {MAX_CHECKOUT_BYTES >> 20} MiB")
        self._load_blobs(list({blob_id for blob_id, _ in entries.values()} - self._blob_cache.keys()))
        return Checkout(
            {
                path: MemoryFile(self._blob_cache[blob_id], executable)
                for path, (blob_id, executable) in entries.items()
            },
            exclusions,
            [path for path, (blob_id, _) in entries.items() if blob_id in self._masked_blob_ids],
        )

    def _load_blobs(self, blob_ids: list[str]) -> None:
        output = io.BytesIO(self._run_git("cat-file", "--batch", stdin="".join(f"{blob_id}\n" for blob_id in blob_ids)))
        for blob_id in blob_ids:
            # Each record is "ID blob SIZE\n", the content, and "\n".
            content = output.read(int(output.readline().split()[-1]))
            output.read(1)
            if (text := decode_text(content)) and (masked_text := mask_known_tokens(text)) != text:
                content = masked_text.encode()
                self._masked_blob_ids.add(blob_id)
            self._blob_cache[blob_id] = content

    def _run_git(self, *arguments: str, stdin: str = "") -> bytes:
        try:
            result = subprocess.run(
                ["git", *arguments], cwd=self._repository, input=stdin.encode(), capture_output=True
            )
        except OSError as error:
            raise CheckoutError(f"git cannot be run in {self._repository}: {error.strerror}") from None
        if result.returncode:
            raise CheckoutError(f"git {arguments[0]} failed ({result.stderr.decode(errors='replace').strip()[-200:]})")
        return result.stdout


def _get_exclusion_reason(path: str, mode: int) -> str | None:
    if not stat.S_ISREG(mode):
        return "a symlink" if stat.S_ISLNK(mode) else "a submodule"
    if {"", ".", "..", ".git"} & set(path.lower().split("/")) or "\\" in path:
        return "a path that is not portable"
    if path.lower() in _RESERVED_NAMES:
        return "a name that the task format reserves"
    return "named like a credential" if is_credential_file(path.rpartition("/")[2]) else None
