"""Packs local tasks, SWE-bench Pro rows and guidance into archives for upload."""

import gzip
import hashlib
import io
import os
from collections.abc import Buffer, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.sources import MAX_UPLOAD_BYTES
from dradar_operator.cli.errors import CommandError
from dradar_operator.formats import tar
from dradar_operator.formats.guidance.model import Guidance, InvalidGuidanceError
from dradar_operator.formats.harbor_task.collection import TaskDiscoveryError, read_tasks
from dradar_operator.formats.harbor_task.images import IMAGES_FILE
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE
from dradar_operator.formats.swebench import inputs
from dradar_operator.formats.swebench.files import InvalidInputError
from dradar_operator.formats.swebench.rows import read_rows, select_rows
from dradar_operator.report.names import summarize_names

_SIZE_HINT = "use --include, or a Git source"


@dataclass(frozen=True)
class UploadArchive:
    """A gzipped tar archive in memory."""

    content: bytes

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


class _SizeLimitedBuffer(io.BytesIO):
    def write(self, content: Buffer) -> int:
        byte_count = super().write(content)
        if self.tell() > MAX_UPLOAD_BYTES:
            raise CommandError(f"the upload exceeds the limit of {MAX_UPLOAD_BYTES >> 20} MiB; {_SIZE_HINT}")
        return byte_count


def pack_tasks(directory: Path, tasks_spec: Json) -> tuple[UploadArchive, int]:
    """Return an archive of the tasks that `tasks_spec` selects, and their number.

    Raise CommandError if any selected task is not runnable.
    """
    try:
        results = list(read_tasks(directory, tasks_spec.get("values", {}), *_get_patterns(tasks_spec)))
    except TaskDiscoveryError as error:
        raise CommandError(str(error)) from None
    if first_problems := {result.name: result.problems[0] for result in results if result.task is None}:
        name, problem = next(iter(first_problems.items()))
        hint = "`kubectl dradar tasks check` lists all problems, and --exclude skips a task."
        raise CommandError(f"cannot run {summarize_names(first_problems)}. In {name}: {problem} {hint}")
    if (directory / CONFIG_FILE).exists():
        return _pack_entries({results[0].name: directory}), 1
    entries = {result.name: directory / result.name for result in results} | _find_files(directory, IMAGES_FILE)
    return _pack_entries(entries), len(results)


def pack_rows(rows_file: Path, tasks_spec: Json) -> tuple[UploadArchive, int]:
    """Return an archive of `rows_file` and RHO's files next to it, and the number of selected rows.

    The archive has the unfiltered file, because RHO's split refers to its digest.
    """
    try:
        rows = read_rows(rows_file)
        inputs.read_inputs(rows_file, rows)
        row_count = len(select_rows(rows, rows_file.name, *_get_patterns(tasks_spec)))
    except InvalidInputError as error:
        raise CommandError(str(error)) from None
    file_names = (
        rows_file.name,
        inputs.SELECTION_FILE,
        inputs.SPLIT_FILE,
        inputs.IMAGE_IDS_FILE,
        inputs.GRADING_OVERRIDES_FILE,
    )
    return _pack_entries(_find_files(rows_file.parent, *file_names)), row_count


def pack_guidance(directory: Path) -> UploadArchive:
    """Return a reproducible archive of the guidance. Raise CommandError if it is invalid or empty."""
    try:
        guidance = Guidance.from_directory(directory)
    except InvalidGuidanceError as error:
        raise CommandError(f"invalid guidance {directory}: {error}") from None
    if not guidance.files:
        raise CommandError(f"guidance {directory} has no files")
    return UploadArchive(gzip.compress(guidance.to_tar(), mtime=0))


def _pack_entries(entries: Mapping[str, Path]) -> UploadArchive:
    files = (Path(parent, name) for path in entries.values() for parent, _, names in os.walk(path) for name in names)
    if sum(file.lstat().st_size for file in files) > tar.MAX_UNPACKED_BYTES:
        raise CommandError(
            f"the tasks exceed the limit of {tar.MAX_UNPACKED_BYTES >> 30} GiB uncompressed; {_SIZE_HINT}"
        )
    with _SizeLimitedBuffer() as buffer:
        tar.create_archive(entries, buffer)
        return UploadArchive(buffer.getvalue())


def _get_patterns(tasks_spec: Json) -> tuple[list[str], list[str]]:
    return tasks_spec.get("include", []), tasks_spec.get("exclude", [])


def _find_files(directory: Path, *names: str) -> dict[str, Path]:
    return {name: directory / name for name in names if (directory / name).is_file()}
