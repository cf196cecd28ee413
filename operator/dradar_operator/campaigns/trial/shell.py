"""Builds command lines for an arbitrary image. They depend only on the BusyBox that the sidecar installs."""

from dradar_operator.formats import shell_script
from dradar_operator.protocol.mounts import BUSYBOX


def build_script_argv(name: str, *arguments: str) -> list[str]:
    """Return the argv that runs scripts/`name`.sh with `arguments`."""
    return shell_script.build_script_command(__package__, BUSYBOX, name, *arguments)


def build_command_argv(command_line: str) -> list[str]:
    """Return the argv that runs a task's `command_line` in Bash, or in /bin/sh if the image has no Bash."""
    return [BUSYBOX, "sh", "-c", 'exec "$(command -v bash || echo /bin/sh)" -c "$1"', "command", command_line]
