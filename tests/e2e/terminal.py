"""Runs a command in a pseudo-terminal, and answers its prompts."""

import os
import pty
import re
import select
import subprocess
import termios
import time
import tty

from testbed.process import wait_until

_CONTROL_SEQUENCES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


class PseudoTerminal:
    def __init__(self, argv, env):
        self._master, slave = pty.openpty()
        self._process = subprocess.Popen(
            argv,
            env={**env, "TERM": "xterm", "COLUMNS": "100", "LINES": "30"},
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)
        self._output, self._offset = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    @property
    def text(self):
        return _CONTROL_SEQUENCES.sub("", self._output.decode(errors="ignore"))

    def expect_text(self, text, response=None, timeout_seconds=120):
        """Wait for `text` after the previous match, and then type the line `response`."""
        deadline = time.monotonic() + timeout_seconds
        while (index := self.text.find(text, self._offset)) < 0:
            assert self._read_chunk(deadline), f"expected {text!r} in the output, got:\n{self.text}"
        self._offset = index + len(text)
        if response is not None:
            if "(hidden)" in text:
                # A hidden prompt discards input that arrives before it has disabled the echo.
                wait_until(lambda: not termios.tcgetattr(self._master)[tty.LFLAG] & termios.ECHO, "the echo to end")
            os.write(self._master, f"{response}\n".encode())

    def wait_for_exit(self, timeout_seconds=120):
        """Read the remaining output, and return the exit code."""
        deadline = time.monotonic() + timeout_seconds
        while self._read_chunk(deadline):
            pass
        return self._process.wait(timeout_seconds)

    def _read_chunk(self, deadline):
        if not select.select([self._master], [], [], max(0, deadline - time.monotonic()))[0]:
            return False
        try:
            chunk = os.read(self._master, 1 << 16)
        except OSError:
            return False
        self._output += chunk
        return bool(chunk)
