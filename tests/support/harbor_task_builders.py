"""Builds Harbor task directories."""

IMAGE = "team/task:1"


def write_task(path, toml="", files=None):
    """Write a runnable task, with `toml` appended to its task.toml. In `files`, None omits a default file."""
    default_files = {
        "task.toml": f'environment.docker_image = "{IMAGE}"\n{toml}',
        "instruction.md": "Sort the file.\n",
        "tests/test.sh": "#!/bin/sh\n",
    }
    for name, content in (default_files | (files or {})).items():
        if content is not None:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
