"""Runs subprocesses, polls conditions, and reports progress."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

Argument = str | Path

_POLL_INTERVAL_SECONDS = 0.25


class ToolingError(Exception):
    """A command, request or wait of the test bed failed. The message is complete without a traceback."""


def log_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def get_last_lines(text: str, line_count: int = 40) -> str:
    return "\n".join(text.splitlines()[-line_count:])


def run(
    *command: Argument,
    input: str | None = None,  # noqa: A002 (as in subprocess)
    check: bool = True,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run `command` and capture its output. If `check` is set and it fails, raise ToolingError with the last lines."""
    argv = [str(argument) for argument in command]
    try:
        result = subprocess.run(
            argv, input=input or "", env=env, capture_output=True, encoding="utf-8", errors="replace"
        )
    except FileNotFoundError:
        raise ToolingError(f"{argv[0]} is not installed") from None
    if check and result.returncode != 0:
        output = "\n".join(get_last_lines(stream) for stream in (result.stdout, result.stderr) if stream)
        raise ToolingError(f"`{shlex.join(argv)}` exited with {result.returncode}:\n{output}")
    return result


def can_run(*command: Argument) -> bool:
    """Run `command`, and return whether it is installed and exits with 0."""
    try:
        run(*command)
    except ToolingError:
        return False
    return True


def wait_until(predicate: Callable[[], object], description: str, timeout_seconds: float = 120) -> None:
    """Poll `predicate` until it is true. Raise ToolingError, which quotes `description`, at the timeout."""
    deadline = time.monotonic() + timeout_seconds
    while not predicate():
        if time.monotonic() > deadline:
            raise ToolingError(f"timed out after {timeout_seconds:g} s waiting for {description}")
        time.sleep(_POLL_INTERVAL_SECONDS)
