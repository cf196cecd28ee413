"""Finds the task directories in a dataset directory, and reads those that match the include and exclude patterns."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from dradar_operator.formats.harbor_task.images import IMAGES_FILE as IMAGES_FILE
from dradar_operator.formats.harbor_task.images import ImageLock, read_image_lock
from dradar_operator.formats.harbor_task.reader import ParseResult, read_task
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE, INSTRUCTION_FILE, InvalidTaskError

_ROOT_TASK_KEY = "."


class TaskDiscoveryError(Exception):
    """The directory is unreadable, has no matching tasks, or has an invalid image lock file."""


@dataclass(frozen=True)
class TaskCollection:
    root: Path
    tasks: list[Path]
    image_lock: ImageLock

    def get_lock_key(self, task: Path) -> str:
        """Return the task's key in the image lock. A task at the root uses ".", which survives a rename."""
        return _ROOT_TASK_KEY if task == self.root else task.name

    def validate_task_path(self, task: Path) -> None:
        """Raise InvalidTaskError if `task` is a symlink to a path outside the collection."""
        if task.is_symlink() and not Path(os.path.realpath(task)).is_relative_to(self.root):
            raise InvalidTaskError("The task directory is a symlink to outside the dataset; replace it with a copy.")


def read_tasks(
    directory: Path, values: Mapping[str, str], include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Iterator[ParseResult]:
    """Find the tasks immediately, and read them lazily. Raise TaskDiscoveryError as find_tasks does."""
    collection = find_tasks(directory, include, exclude)
    return (_read_collection_task(collection, path, values) for path in collection.tasks)


def find_tasks(directory: Path, include: Sequence[str], exclude: Sequence[str]) -> TaskCollection:
    """Return `directory` itself if it is a task, or else its task subdirectories sorted by name.

    `include` and `exclude` are glob patterns for directory names. Raise TaskDiscoveryError if no task matches.
    """
    root = Path(os.path.realpath(directory))
    try:
        paths = [root] if os.path.lexists(root / CONFIG_FILE) else sorted(filter(_is_task_candidate, root.iterdir()))
    except OSError as error:
        raise TaskDiscoveryError(f"{directory} cannot be read as a directory: {error.strerror}") from None
    if not paths:
        raise TaskDiscoveryError(f"{directory} has no tasks: expected a {CONFIG_FILE} in it or in a subdirectory")
    selected = [path for path in paths if _has_match(path, include or ["*"]) and not _has_match(path, exclude)]
    if not selected:
        raise TaskDiscoveryError(
            f"the patterns select no task in {directory}; they match directory names, such as {paths[0].name}"
        )
    try:
        return TaskCollection(root, selected, read_image_lock(root))
    except InvalidTaskError as error:
        raise TaskDiscoveryError(error.problems[0].removesuffix(".")) from None


def _is_task_candidate(path: Path) -> bool:
    """Return True if uncertain, so that an invalid task is reported instead of skipped."""
    if path.name.startswith("."):
        return False
    if path.is_symlink():
        return not path.is_file()
    is_unreadable = path.is_dir() and not os.access(path, os.X_OK)
    return is_unreadable or any(os.path.lexists(path / name) for name in (CONFIG_FILE, INSTRUCTION_FILE))


def _has_match(path: Path, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(path.name, pattern) for pattern in patterns)


def _read_collection_task(collection: TaskCollection, path: Path, values: Mapping[str, str]) -> ParseResult:
    try:
        collection.validate_task_path(path)
        # A task that was built alone and then copied into a dataset has an image lock in its own directory.
        images = collection.image_lock.tasks.get(collection.get_lock_key(path))
        images = images or read_image_lock(path).tasks.get(_ROOT_TASK_KEY)
    except InvalidTaskError as error:
        return ParseResult(path.name, problems=error.problems)
    return read_task(path, values, images)
