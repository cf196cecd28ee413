"""Builds and pushes images for tasks that have only a Dockerfile, and records their digests."""

import functools
import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.output import print_notice
from dradar_operator.cli.tasks.build_tool import BuildTool, ImageBuildError, find_build_tool
from dradar_operator.formats.harbor_task.collection import TaskCollection, TaskDiscoveryError, find_tasks
from dradar_operator.formats.harbor_task.images import (
    IMAGES_FILE,
    TESTS_CONTEXT,
    BuiltImage,
    compute_context_digest,
    list_build_contexts,
)
from dradar_operator.formats.harbor_task.reader import read_config
from dradar_operator.formats.harbor_task.task_directory import InvalidTaskError, TaskDirectory

_COMPONENT_PATTERN = r"[a-z0-9]++(?:(?:__|[._]|-++)[a-z0-9]++)*+"
_PREFIX_PATTERN = re.compile(
    rf"(?=.{{1,150}}$)(?:{_COMPONENT_PATTERN}|\[[0-9a-f:]+\])(?::[0-9]{{1,5}})?(?:/{_COMPONENT_PATTERN})*"
)
_MAX_IMAGE_NAME_LENGTH = 80
_TAG_LENGTH = 32


class _BuildOutcome(StrEnum):
    BUILT = "built"
    UP_TO_DATE = "up to date"
    FAILED = "failed"


def build_images(directory: Path, registry: str, include: Sequence[str], exclude: Sequence[str]) -> bool:
    """Build the selected tasks' images, print a line for each, and return whether none failed.

    Raise UsageError for an error that would fail every task, such as an invalid `registry` or no build tool.
    """
    prefix = registry.strip().rstrip("/")
    if not _PREFIX_PATTERN.fullmatch(prefix):
        raise UsageError(
            f"--registry must be lower-case HOST[:PORT][/PATH], such as registry.example/team, got {registry!r}"
        )
    try:
        collection = find_tasks(directory, include, exclude)
    except TaskDiscoveryError as error:
        raise UsageError(str(error)) from None
    return _CollectionBuilder(prefix, collection).build_all()


class _CollectionBuilder:
    def __init__(self, repository_prefix: str, collection: TaskCollection) -> None:
        self._repository_prefix = repository_prefix
        self._collection = collection
        self._counts = dict.fromkeys(_BuildOutcome, 0)

    def build_all(self) -> bool:
        for task_path in self._collection.tasks:
            directory = TaskDirectory(task_path)
            try:
                self._collection.validate_task_path(task_path)
                for context in list_build_contexts(read_config(directory), directory):
                    self._ensure_image(directory, context)
            except (InvalidTaskError, ImageBuildError) as error:
                self._report_outcome(_BuildOutcome.FAILED, task_path.name, " ".join(error.args))
        summary = ", ".join(f"{count} {outcome}" for outcome, count in self._counts.items())
        print(summary if any(self._counts.values()) else "Nothing to build: no task has only a Dockerfile.")
        return not self._counts[_BuildOutcome.FAILED]

    def _ensure_image(self, directory: TaskDirectory, context: str) -> None:
        """Build the image unless the images file has one for the same content and repository."""
        images_by_task, task_key = self._collection.image_lock.tasks, self._collection.get_lock_key(directory.path)
        label, context_digest = f"{directory.name}/{context}", compute_context_digest(context, directory)
        repository = f"{self._repository_prefix}/{_get_image_name(directory.name, context)}"
        previous = images_by_task.get(task_key, {}).get(context)
        if previous and previous.content == context_digest and previous.image.startswith(f"{repository}@"):
            self._report_outcome(_BuildOutcome.UP_TO_DATE, label, previous.image)
            return
        print_notice(f"Building {label} with {self._build_tool.program}")
        tag = context_digest.partition(":")[2][:_TAG_LENGTH]
        image = self._build_tool.build_and_push(directory.path / context, repository, tag)
        images_by_task.setdefault(task_key, {})[context] = BuiltImage(image=image, content=context_digest)
        self._write_images_file()
        self._report_outcome(_BuildOutcome.BUILT, label, image)

    @functools.cached_property
    def _build_tool(self) -> BuildTool:
        return find_build_tool()

    def _write_images_file(self) -> None:
        """Replace the file atomically after each image, so that an interruption loses no record."""
        path = self._collection.root / IMAGES_FILE
        temporary_path = path.with_name(f".{IMAGES_FILE}.new")
        try:
            temporary_path.unlink(missing_ok=True)  # Do not write through a symlink that came with the tasks.
            temporary_path.write_text(self._collection.image_lock.model_dump_json(indent=2) + "\n", "utf-8")
            temporary_path.replace(path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None

    def _report_outcome(self, outcome: _BuildOutcome, label: str, detail: str) -> None:
        self._counts[outcome] += 1
        print(sanitize_line(f"{label} {outcome}: {detail}"), flush=True)


def _get_image_name(task_name: str, context: str) -> str:
    """Return a valid repository component. Two tasks may map to the same one; their tags differ by content."""
    name = "-".join(re.findall(r"[a-z0-9]+", task_name.lower()[:_MAX_IMAGE_NAME_LENGTH])) or "task"
    return f"{name}-verifier" if context == TESTS_CONTEXT else name
