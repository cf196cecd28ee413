"""The image lock file, in which `kubectl dradar tasks build` records built images without modifying the tasks."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from dradar_operator.api.records.harbor_values import ImageName
from dradar_operator.formats.harbor_task.config import TaskConfig
from dradar_operator.formats.harbor_task.task_directory import InvalidTaskError, TaskDirectory

IMAGES_FILE = "dradar-images.json"
MAX_IMAGES_FILE_KIB = 16 * 1024
ENVIRONMENT_CONTEXT = "environment"
TESTS_CONTEXT = "tests"

_BUILD_HINT = "run `kubectl dradar tasks build`"
_IMAGE_FIELDS = {ENVIRONMENT_CONTEXT: "environment.docker_image", TESTS_CONTEXT: "verifier.environment.docker_image"}


class BuiltImage(BaseModel):
    """One entry of the lock file. The field names are its JSON keys."""

    image: Annotated[ImageName, Field(pattern=r"@sha256:[0-9a-f]{64}$")]
    content: str
    """The digest of the build context."""


class ImageLock(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tasks: dict[str, dict[str, BuiltImage]] = {}
    """Keyed by the task's directory name ("." for a task at the root), then by build context."""


def read_image_lock(root: Path) -> ImageLock:
    """Return the lock in `root`, or an empty one if there is no file. Raise InvalidTaskError if it is invalid."""
    directory = TaskDirectory(root)
    if not directory.has_entry(IMAGES_FILE):
        return ImageLock()
    try:
        return ImageLock.model_validate_json(directory.read_text(IMAGES_FILE, MAX_IMAGES_FILE_KIB))
    except ValidationError as error:
        details = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, details["loc"])), details["msg"])))
        raise InvalidTaskError(f"{IMAGES_FILE} is invalid ({cause}); delete it and {_BUILD_HINT}.") from None


def list_build_contexts(config: TaskConfig, directory: TaskDirectory) -> list[str]:
    """Return the subdirectories that have a Dockerfile and for which task.toml names no image."""
    # Harbor runs a separate verifier in an image built from tests/, so the agent's image cannot replace it.
    needs_image = {
        ENVIRONMENT_CONTEXT: not config.environment.docker_image,
        TESTS_CONTEXT: config.verifier.is_separate and not config.verifier_image,
    }
    return [context for context in needs_image if needs_image[context] and directory.has_file(f"{context}/Dockerfile")]


def get_built_image(context: str, directory: TaskDirectory, built_images: Mapping[str, BuiltImage]) -> str:
    """Return the image built from `context`. Raise InvalidTaskError if there is none, or if it is out of date."""
    if context not in built_images:
        raise InvalidTaskError(
            f"{context}/Dockerfile has no image; {_BUILD_HINT}, or set {_IMAGE_FIELDS[context]} in task.toml."
        )
    if built_images[context].content != compute_context_digest(context, directory):
        raise InvalidTaskError(
            f"{context}/ has changed since its image in {IMAGES_FILE} was built; {_BUILD_HINT} again."
        )
    return built_images[context].image


def compute_context_digest(context: str, directory: TaskDirectory) -> str:
    """Hash what both Git and an upload preserve: file paths, contents and executable bits.

    Users' lock files store this digest, so the algorithm must not change.
    """
    directory.validate_tree(context)
    hasher, root = hashlib.sha256(), directory.path / context
    try:
        for path in _walk_files(root):
            with path.open("rb") as file:
                executable_flag = b"x" if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else b"-"
                file_digest = hashlib.file_digest(file, "sha256").digest()
            hasher.update(os.fsencode(path.relative_to(root)) + b"\0" + executable_flag + file_digest)
    except OSError as error:
        raise InvalidTaskError(f"{context}/ cannot be read ({error.strerror}); check it and its permissions.") from None
    return f"sha256:{hasher.hexdigest()}"


def _walk_files(root: Path) -> Iterator[Path]:
    """Follow symlinks: validate_tree has checked that they have no cycle and stay inside the task."""
    for path in sorted(root.iterdir()):
        yield from _walk_files(path) if path.is_dir() else [path]
