"""Resolution of paths on the user's machine."""

import os
from pathlib import Path


def expand_home(path: str | Path) -> Path:
    """Expand a leading `~`. Return `path` unchanged if it names an unknown user."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def get_codex_home() -> Path:
    return expand_home(os.environ.get("CODEX_HOME") or "~/.codex")
