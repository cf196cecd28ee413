"""Renders a job as the shell script that the launcher executes."""

import re
import shlex
from pathlib import Path

from dradar_operator.protocol.messages import JobSpec

_VARIABLE_NAME_PATTERN = r"[A-Za-z_][A-Za-z0-9_]*"


def render_job_script(spec: JobSpec, stdin_path: Path, stdout_path: Path, stderr_path: Path) -> bytes:
    """Return a script in which every value is quoted. Raise ValueError for a value that a shell cannot represent."""
    for name in spec["env"]:
        if not re.fullmatch(_VARIABLE_NAME_PATTERN, name):
            raise ValueError(f"environment variable name: expected a match for {_VARIABLE_NAME_PATTERN}, got {name!r}")
    stdin, stdout, stderr = (shlex.quote(str(path)) for path in (stdin_path, stdout_path, stderr_path))
    lines = [
        # An earlier job may have created a FIFO or a symlink at these paths.
        *(f"if [ -e {path} ] || [ -L {path} ]; then rm -rf {path}; fi" for path in (stdout, stderr)),
        f"exec >{stdout} 2>{stderr} <{stdin}",
        *(f"export {name}={shlex.quote(value)}" for name, value in spec["env"].items()),
        *(f"PATH={shlex.quote(directory)}:$PATH" for directory in reversed(spec["path"])),
        f"cd {shlex.quote(spec['cwd'])} || exit 126",
        f"exec {shlex.join(spec['argv'])}",
    ]
    script = "".join(f"{line}\n" for line in lines).encode()
    if b"\0" in script:
        raise ValueError("a job's argv, env, path and cwd must not contain a NUL character")
    return script
