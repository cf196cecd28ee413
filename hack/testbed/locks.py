"""Named file locks. The kernel releases a lock when its last holder exits, so a lock is never stale."""

import fcntl
from typing import IO

from testbed.paths import CACHE_DIRECTORY

LOCK_DIRECTORY = CACHE_DIRECTORY / "locks"


def acquire_lock(name: str, *, shared: bool = False) -> IO[bytes]:
    """Block until the lock `name` is acquired. Closing the returned file releases it."""
    file = _open_lock_file(name)
    fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    return file


def is_lock_held(name: str) -> bool:
    with _open_lock_file(name) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _open_lock_file(name: str) -> IO[bytes]:
    LOCK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    return (LOCK_DIRECTORY / name).open("ab")
