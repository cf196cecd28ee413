"""Paths of the repository and the cache directories."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The cache is outside the repository, so that every clone shares the tools, the images and the local cluster.
CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "dradar-operator"
TOOLS_DIRECTORY = CACHE_DIRECTORY / "tools"

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
