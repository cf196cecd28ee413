"""Writes the files of a campaign's tasks to one archive file, and computes each task's digest."""

import codecs
import dataclasses
import hashlib
import io
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from dradar_operator.api.records.blob import BlobRef
from dradar_operator.api.records.campaign_plan import PlannedTask
from dradar_operator.api.records.harbor_task import HarborTask
from dradar_operator.campaigns.trial.blobs import hash_local_file
from dradar_operator.formats.codex_history import session_tasks
from dradar_operator.formats.harbor_task.task_directory import PRE_ARTIFACTS_SCRIPT, SOLUTION_SCRIPT, TEST_SCRIPT
from dradar_operator.formats.swebench.files import InvalidInputError, read_input_text
from dradar_operator.formats.tar import MAX_UNPACKED_BYTES

_HISTORY_FILES = (session_tasks.TRAJECTORY_FILE, session_tasks.FINAL_MESSAGE_FILE, session_tasks.FOLLOW_UPS_FILE)
_MAX_HISTORY_FILE_MIB = 2
_ENTRY_SCRIPTS = (TEST_SCRIPT, SOLUTION_SCRIPT, PRE_ARTIFACTS_SCRIPT)


class TaskArchiveWriter:
    """Appends blobs to `file`, which is to be stored at `path`. Any number of tasks then takes one store write."""

    def __init__(self, file: IO[bytes], path: str) -> None:
        self._file = file
        self._path = path

    def add_task(self, directory: Path, task: HarborTask) -> PlannedTask:
        """Append the files of the task in `directory`. Raise InvalidInputError if one is unreadable or too large."""
        metadata = {key: value for key, value in task.metadata.items() if isinstance(value, str | bool)}
        planned = PlannedTask(
            task=dataclasses.replace(task, instruction="", metadata=metadata),
            digest="",
            instruction=self._add_bytes(task.instruction.encode()),
            environment=self._add_tree(directory, "environment") if task.container.uploads_environment else None,
            tests=self._add_tree(directory, "tests") if task.verifier.uploads_tests else None,
            solution=self._add_tree(directory, "solution") if task.solution else None,
            pre_artifacts=self._add_tree(directory, PRE_ARTIFACTS_SCRIPT) if task.runs_pre_artifacts else None,
        )
        # The digest covers neither the blobs' locations nor the imported session history.
        location_fields = {name: {"path", "offset"} for name, value in planned if isinstance(value, BlobRef)}
        planned.digest = hashlib.sha256(planned.model_dump_json(exclude=location_fields).encode()).hexdigest()
        planned.past = {
            name: self._add_bytes(read_input_text(directory, name, _MAX_HISTORY_FILE_MIB).encode())
            for name in _HISTORY_FILES
            if os.path.lexists(directory / name)
        }
        return planned

    def _add_bytes(self, content: bytes) -> BlobRef:
        offset = self._file.tell()
        self._file.write(content)
        return hash_local_file(self._file, offset, self._path)

    def _add_tree(self, task_directory: Path, name: str) -> BlobRef:
        """Append a tar archive of `name`. Links are followed; the task reader has rejected cycles and escapes."""
        offset, root = self._file.tell(), task_directory / name
        with tarfile.open(fileobj=self._file, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for path in _walk_tree(root) if root.is_dir() else [root]:
                member = tarfile.TarInfo(name if path == root else str(path.relative_to(root)))
                is_script = str(path.relative_to(task_directory)) in _ENTRY_SCRIPTS
                member.mode = 0o755 if is_script or os.access(path, os.X_OK) else 0o644
                if path.is_dir():
                    member.type = tarfile.DIRTYPE
                    archive.addfile(member)
                    continue
                with _open_script(path) if is_script else path.open("rb") as content:
                    member.size = content.seek(0, os.SEEK_END)
                    content.seek(0)
                    if self._file.tell() + member.size > MAX_UNPACKED_BYTES:
                        raise InvalidInputError(
                            f"With links followed, the tasks' files exceed {MAX_UNPACKED_BYTES >> 30} GiB."
                        )
                    archive.addfile(member, content)
        return hash_local_file(self._file, offset, self._path)


def _walk_tree(root: Path) -> Iterator[Path]:
    for path in sorted(root.iterdir()):
        yield path
        if path.is_dir():
            yield from _walk_tree(path)


def _open_script(path: Path) -> IO[bytes]:
    """Open an entry script, removing a BOM and CRLF line endings, which would break its shebang line.

    Other files are never converted, since their line endings may be intentional.
    """
    with path.open("rb") as file:
        first_line = file.readline(1024)
    if not (first_line.startswith(codecs.BOM_UTF8) or first_line.endswith(b"\r\n")):
        return path.open("rb")
    return io.BytesIO(path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
