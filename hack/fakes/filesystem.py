"""The initial files of a task image. `python -m fakes.filesystem ROOT` writes them."""

import os
import sys
from pathlib import Path

from fakes.libraries import ARTIFACTS_DIR, SWE_REPOSITORY, TASKS


def populate_root(root: Path) -> None:
    for task in TASKS.values():
        project_directory = root / task.project_dir.lstrip("/")
        project_directory.mkdir(parents=True, exist_ok=True)
        if task.uid and os.geteuid() == 0:
            os.chown(project_directory, task.uid, task.uid)
    # Some runtimes give / mode 0555, so a root user without capabilities cannot create these directories.
    for directory in ARTIFACTS_DIR, "/results":
        (root / directory.lstrip("/")).mkdir(parents=True, exist_ok=True)
    for name, content in SWE_REPOSITORY.files.items():
        path = root / "app" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


if __name__ == "__main__":
    populate_root(Path(sys.argv[1]))
