"""Loads shell scripts from a package's scripts/ directory, and builds the BusyBox commands that run them."""

import re
from functools import cache
from importlib import resources

_INCLUDE_LINE = re.compile(r"^\. \./([\w-]+)\.sh\n", re.MULTILINE)


def build_script_command(package: str, busybox: str, name: str, *arguments: str) -> list[str]:
    """Return the argv that runs `package`'s scripts/NAME.sh with the BusyBox binary at `busybox`."""
    return [busybox, "sh", "-c", _load_script(package, name), name, *arguments]


@cache
def _load_script(package: str, name: str) -> str:
    """Return the script with every `. ./NAME.sh` line inlined, because it is passed as a single argument.

    The result enters the digest of a SWE-bench task through its collect hook, so do not minify or reformat it.
    """
    text = resources.files(package).joinpath(f"scripts/{name}.sh").read_text()
    return _INCLUDE_LINE.sub(lambda include: _load_script(package, include[1]), text)
