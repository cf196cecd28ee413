"""Access to an untrusted task directory. Only regular files inside the directory are opened."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CONFIG_FILE = "task.toml"
INSTRUCTION_FILE = "instruction.md"
TEST_SCRIPT = "tests/test.sh"
SOLUTION_SCRIPT = "solution/solve.sh"
PRE_ARTIFACTS_SCRIPT = "pre_artifacts.sh"

MAX_ENTRIES = 10_000
MAX_DIRECTORY_DEPTH = 32


class InvalidTaskError(Exception):
    """A task cannot run. Each of `problems` is a sentence that names a file and a fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems


class TaskDirectory:
    """Every `name` parameter is relative to the directory. Any method can raise InvalidTaskError."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.path = path
        self._root = os.path.realpath(path)

    def has_entry(self, name: str) -> bool:
        """Return whether an entry of any type, including a broken symlink, exists at `name`."""
        return os.path.lexists(f"{self._root}/{name}") if self._is_directory(name.rpartition("/")[0]) else False

    def has_file(self, name: str) -> bool:
        """Return whether a regular file exists at `name`. Raise InvalidTaskError for any other type of entry."""
        if not self.has_entry(name):
            return False
        if self._is_directory(name):
            raise InvalidTaskError(f"{name} is a directory; expected a file.")
        return True

    def read_text(self, name: str, max_kib: int) -> str:
        """Return the file as UTF-8 text, without a BOM and with newlines normalized."""
        if not self.has_file(name):
            raise InvalidTaskError(f"{name} is missing; add it.")
        with _translate_os_errors(name), Path(self._root, name).open("rb") as file:
            content = file.read(max_kib * 1024 + 1)
        if len(content) > max_kib * 1024:
            raise InvalidTaskError(f"{name} is larger than {max_kib} KiB; shorten it.")
        try:
            return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
        except UnicodeDecodeError:
            raise InvalidTaskError(f"{name} is not UTF-8 text; save it as UTF-8.") from None

    def validate_tree(self, name: str) -> int:
        """Check that the subdirectory `name` is safe to copy into a container, and return its entry count."""
        entry_count, stack = 0, [name] if self._is_directory(name) else []
        # Depth-first, so that a symlink cycle reaches the depth limit quickly.
        while stack:
            parent = stack.pop()
            if parent.count("/") > MAX_DIRECTORY_DEPTH:
                raise InvalidTaskError(
                    f"{name}/ is more than {MAX_DIRECTORY_DEPTH} directories deep, or has a symlink cycle; flatten it."
                )
            with _translate_os_errors(parent), os.scandir(f"{self._root}/{parent}") as entries:
                for entry in entries:
                    entry_count += 1
                    if entry_count > MAX_ENTRIES:
                        raise InvalidTaskError(
                            f"{name}/ has more than {MAX_ENTRIES:,} entries; move some into the image."
                        )
                    child = f"{parent}/{entry.name}"
                    if not entry.is_file(follow_symlinks=False) and self._is_directory(child):
                        stack.append(child)
        return entry_count

    def _is_directory(self, name: str) -> bool:
        """Also validate the last component of `name`. The caller must have validated its parent."""
        path = f"{self._root}/{name}"
        with _translate_os_errors(name or "The task directory"):
            try:
                mode = os.lstat(path).st_mode
            except FileNotFoundError:
                return False
            if stat.S_ISLNK(mode):
                target = Path(os.path.realpath(path))
                if not target.is_relative_to(self._root):
                    raise InvalidTaskError(f"{name} is a symlink to outside the task; replace it with a copy.")
                mode = target.stat().st_mode
        if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
            raise InvalidTaskError(f"{name} is a FIFO, socket or device; replace it with a regular file.")
        return stat.S_ISDIR(mode)


@contextmanager
def _translate_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidTaskError(f"{name} cannot be read ({error.strerror}); check it and its permissions.") from None
