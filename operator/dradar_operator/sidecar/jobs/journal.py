"""State that survives a restart of the sidecar."""

import json
from pathlib import Path
from typing import Any

from dradar_operator.sidecar.jobs.safe_fs import write_atomically


class Journal:
    """A key-value store on the private volume, with one JSON file per key."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        directory.mkdir(exist_ok=True)

    def get(self, key: str) -> Any:
        """Return the value of `key`, or None if it has none."""
        try:
            return json.loads((self._directory / key).read_bytes())
        except FileNotFoundError:
            return None

    def put(self, key: str, value: Any) -> None:
        write_atomically(self._directory / key, json.dumps(value).encode())

    def list_keys(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, sorted and without the prefix."""
        return sorted(path.name.removeprefix(prefix) for path in self._directory.glob(f"{prefix}*"))
