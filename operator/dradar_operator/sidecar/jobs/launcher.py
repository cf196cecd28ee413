"""Client of `launcher.sh`, the task container's PID 1, over a command FIFO and a reply FIFO."""

import asyncio
import contextlib
import errno
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

JOB_NAME_PATTERN = r"[a-z0-9][-a-z0-9]{0,99}"
MIN_READ_INTERVAL_SECONDS = 0.005
_MAX_READ_BYTES = 1 << 16

_REPLY_PATTERN = re.compile(rf"state ([-0-9a-f]{{36}}) (-|{JOB_NAME_PATTERN}) (-|[0-9]{{1,3}}) ([01])\n")


class LauncherState(NamedTuple):
    container_id: str
    job_name: str
    exit_code: int | None
    is_evicted: bool


class LauncherClient:
    def __init__(self, control_directory: Path, on_state_change: Callable[[], None]) -> None:
        self.state: LauncherState | None = None
        self._commands_path = control_directory / "commands"
        self._on_state_change = on_state_change
        control_directory.mkdir(exist_ok=True)
        # The launcher waits for `commands`, so that FIFO is created last.
        _create_fifo(control_directory / "replies")
        _create_fifo(self._commands_path)
        self._replies_fd = os.open(control_directory / "replies", os.O_RDWR | os.O_NONBLOCK)
        self._loop = asyncio.get_running_loop()
        self._resume_timer: asyncio.TimerHandle | None = None
        self._resume_reading()

    def send_command(self, verb: str, container_id: str = "-", job_name: str = "-") -> bool:
        """Write a command without blocking. Return False if no launcher has the FIFO open."""
        try:
            commands_fd = os.open(self._commands_path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return False
            raise
        try:
            # The job runner repeats its commands, so dropping one on a full pipe is safe.
            with contextlib.suppress(BlockingIOError, BrokenPipeError):
                os.write(commands_fd, f"{verb} {container_id} {job_name}\n".encode())
        finally:
            os.close(commands_fd)
        return True

    def close(self) -> None:
        if self._resume_timer:
            self._resume_timer.cancel()
        self._loop.remove_reader(self._replies_fd)
        os.close(self._replies_fd)

    def _resume_reading(self) -> None:
        self._loop.add_reader(self._replies_fd, self._read_replies)

    def _read_replies(self) -> None:
        # The agent can flood this FIFO or drain it first, so reads are bounded, rate-limited and may find nothing.
        self._loop.remove_reader(self._replies_fd)
        self._resume_timer = self._loop.call_later(MIN_READ_INTERVAL_SECONDS, self._resume_reading)
        with contextlib.suppress(BlockingIOError):
            if replies := _REPLY_PATTERN.findall(os.read(self._replies_fd, _MAX_READ_BYTES).decode("latin-1")):
                container_id, job_name, code, evicted = replies[-1]
                state = LauncherState(container_id, job_name, None if code == "-" else int(code) % 256, evicted == "1")
                if state != self.state:
                    self.state = state
                    self._on_state_change()


def _create_fifo(path: Path) -> None:
    """Create a world-writable FIFO unless `path` exists. It appears at `path` only once it has that mode."""
    if not path.exists():
        temporary_path = path.with_name("new")
        temporary_path.unlink(missing_ok=True)
        os.mkfifo(temporary_path)
        temporary_path.chmod(0o666)
        temporary_path.rename(path)
