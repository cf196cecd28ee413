"""Archives the files that changed since the agent started. It runs in the task container after a failed capture."""

import contextlib
import itertools
import os
import stat
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

MAX_ARCHIVE_BYTES = 512 << 20
# File timestamps come from a coarser clock than the agent's start time.
CLOCK_TOLERANCE_SECONDS = 1


def iterate_changed_files(root: str, min_ctime: float) -> Iterator[tuple[Path, int]]:
    """Yield the path and size of each changed regular file. Other filesystems, such as the login's, are skipped."""
    device = Path(root).stat().st_dev
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if Path(directory, name).lstat().st_dev == device]
        for path in (Path(directory, name) for name in names):
            with contextlib.suppress(OSError):
                status = path.lstat()
                if stat.S_ISREG(status.st_mode) and status.st_dev == device and status.st_ctime >= min_ctime:
                    yield path, status.st_size


def archive_changed_files(archive_path: str, start_timestamp: str, *roots: str) -> None:
    """Archive `roots` in order, uncompressed so that the sidecar can redact a credential."""
    remaining_bytes, visited_paths = MAX_ARCHIVE_BYTES, set()
    min_ctime = float(start_timestamp) - CLOCK_TOLERANCE_SECONDS
    iterators = (iterate_changed_files(root, min_ctime) for root in roots if Path(root).is_dir())
    with tarfile.open(archive_path, "w") as archive:
        for path, size in itertools.chain.from_iterable(iterators):
            if path in visited_paths:
                continue
            visited_paths.add(path)
            entry_bytes = size + 2 * tarfile.BLOCKSIZE
            if entry_bytes > remaining_bytes or not os.access(path, os.R_OK):
                print(f"skipped: {str(path)!a}")
                continue
            archive.add(path)
            remaining_bytes -= entry_bytes


if __name__ == "__main__":
    archive_changed_files(*sys.argv[1:])
