"""Runs a short command in the sidecar's own container, which the agent cannot access."""

import os
import subprocess
from pathlib import Path

from dradar_operator.protocol.messages import LocalReply

MAX_OUTPUT_CHARACTERS = 1 << 16
INHERITED_VARIABLES = {"PATH", "HTTPS_PROXY", "NO_PROXY"}


def run_local_command(argv: list[str], env: dict[str, str], timeout_seconds: float, cwd: Path) -> LocalReply:
    """Run `argv` to completion. If it cannot start or times out, `stderr` is the name of the exception."""
    try:
        process = subprocess.run(
            argv,
            cwd=cwd,
            env={name: value for name, value in os.environ.items() if name.upper() in INHERITED_VARIABLES} | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_seconds,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"exitCode": None, "stdout": "", "stderr": type(error).__name__}
    return {
        "exitCode": process.returncode,
        "stdout": process.stdout[:MAX_OUTPUT_CHARACTERS],
        "stderr": process.stderr[:MAX_OUTPUT_CHARACTERS],
    }
