"""Verified copy of a file from the campaign's input volume."""

import errno
import hashlib
import shutil
from pathlib import Path


def copy_verified_file(source: Path, target: Path, size: int, sha256: str) -> None:
    """Copy `source` to `target`. Raise OSError, and leave no copy, unless it has this size and digest."""
    if not source.is_file():
        raise OSError(errno.ENOENT, f"{source.name}: no such file")
    expectation = f"{source.name}: expected {size} bytes with SHA-256 {sha256}"
    if (actual_size := source.stat().st_size) != size:
        raise OSError(errno.EINVAL, f"{expectation}, got {actual_size} bytes")
    # The copy is hashed instead of the source, because the user's volume can change at any time.
    with shutil.copyfile(source, target).open("rb") as copy:
        actual_sha256 = hashlib.file_digest(copy, "sha256").hexdigest()
    if actual_sha256 != sha256:
        target.unlink()
        raise OSError(errno.EINVAL, f"{expectation}, got SHA-256 {actual_sha256}")
