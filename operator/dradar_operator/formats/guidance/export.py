"""Exports guidance to a user's file system. A failed export is rolled back, and symlinks are never followed."""

import itertools
import os
import re
import shutil
import stat
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE_ID, PLACEHOLDER_README, Guidance, MemoryFile
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR
from dradar_operator.formats.untrusted_text import decode_text

# The values of `kubectl dradar guidance export --layout`.
ExportLayout = Literal["folder", "project"]
WriteAction = Literal["create", "replace", "keep"]

_INSTRUCTIONS_FILE = "AGENTS.md"
_AGENTS_DIRECTORY = ".agents"
_MAX_LISTED_EXTRA_PATHS = 5
_PATH_REFERENCE = re.compile(rf"{GUIDANCE_DIR}(?![\w-])(?:/([\w./-]*\w))?")


class GuidanceExportError(Exception):
    """The export failed, and the file system is unchanged."""


@dataclass(frozen=True)
class PlannedWrite:
    path: str
    file: MemoryFile
    action: WriteAction
    """`keep` means that an identical file already exists."""


@dataclass(frozen=True)
class ExportPlan:
    destination: Path
    writes: tuple[PlannedWrite, ...]
    backup_directory: Path | None
    """Receives the replaced files. None if no file is replaced."""
    extra_paths: tuple[str, ...]
    """A sample of the files in the destination that are not part of the guidance. The export does not delete them."""

    @property
    def replaced_paths(self) -> list[str]:
        return [write.path for write in self.writes if write.action == "replace"]


def plan_export(guidance: Guidance, destination: Path, layout: ExportLayout) -> ExportPlan:
    """Compute the writes without changing anything. Raise GuidanceExportError if a path cannot be written safely."""
    destination = Path(os.path.abspath(destination))  # noqa: PTH100 - resolve() would follow a symlink
    is_standalone = layout == "folder"
    files = guidance.files if is_standalone else _build_project_files(guidance)
    try:
        writes = tuple(
            PlannedWrite(path, file, _choose_action(destination, path, file)) for path, file in files.items()
        )
        existing = (path for path in destination.rglob("*") if not path.is_dir()) if is_standalone else ()
        names = (path.relative_to(destination).as_posix() for path in existing)
        extra_names = sorted(itertools.islice((name for name in names if name not in files), _MAX_LISTED_EXTRA_PATHS))
    except OSError as error:
        raise GuidanceExportError(f"{error.filename} cannot be read: {error.strerror}.") from None
    # A backup inside a standalone guidance directory would become part of the guidance.
    backup_stem = destination if is_standalone else destination / _AGENTS_DIRECTORY
    needs_backup = any(write.action == "replace" for write in writes)
    return ExportPlan(destination, writes, _find_backup_path(backup_stem) if needs_backup else None, tuple(extra_names))


def apply_export(plan: ExportPlan, overwrite: bool) -> None:
    """Perform all the writes or none. Raise GuidanceExportError on failure, or if a replacement needs `overwrite`."""
    if plan.replaced_paths and not overwrite:
        paths = ", ".join(plan.replaced_paths)
        raise GuidanceExportError(f"{plan.destination} already has {paths}, with different content.")
    try:
        with ExitStack() as rollback:
            if plan.backup_directory:
                _create_directory(plan.backup_directory, rollback)
            for write in plan.writes:
                _apply_write(plan, write, rollback)
            rollback.pop_all()
    except OSError as error:
        path = error.filename or plan.destination
        raise GuidanceExportError(f"{path} cannot be written: {error.strerror}.") from None


def _find_backup_path(stem: Path) -> Path:
    candidates = (Path(f"{stem}.backup-{number}") for number in itertools.count(1))
    return next(path for path in candidates if not os.path.lexists(path))


def _apply_write(plan: ExportPlan, write: PlannedWrite, rollback: ExitStack) -> None:
    target = plan.destination / write.path
    if _choose_action(plan.destination, write.path, write.file) != write.action:
        raise GuidanceExportError(f"{target} changed during the export, or two paths differ only in letter case.")
    if write.action == "keep":
        return
    if write.action == "replace":
        assert plan.backup_directory
        backup_path = plan.backup_directory / write.path
        _create_parents(backup_path, rollback)
        shutil.move(target, backup_path)
        rollback.callback(shutil.move, backup_path, target)
    _create_parents(target, rollback)
    mode = 0o777 if write.file.executable else 0o666
    with open(target, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
        rollback.callback(target.unlink)
        file.write(write.file.content)


def _create_parents(path: Path, rollback: ExitStack) -> None:
    for parent in reversed(path.parents):
        if not parent.is_dir():
            _create_directory(parent, rollback)


def _create_directory(path: Path, rollback: ExitStack) -> None:
    path.mkdir()
    rollback.callback(path.rmdir)


def _choose_action(destination: Path, path: str, file: MemoryFile) -> WriteAction:
    target = destination / path
    for prefix in itertools.accumulate(path.split("/"), Path.joinpath, initial=destination):
        if not os.path.lexists(prefix):
            return "create"
        status = prefix.lstat()
        if stat.S_ISLNK(status.st_mode):
            raise GuidanceExportError(f"{prefix} is a symlink, which is not followed. Move it, or export elsewhere.")
        if not (stat.S_ISREG if prefix == target else stat.S_ISDIR)(status.st_mode):
            raise GuidanceExportError(f"{prefix} has the wrong file type for {path}. Move it, or export elsewhere.")
    has_same_metadata = status.st_size == len(file.content) and bool(status.st_mode & stat.S_IXUSR) == file.executable
    return "keep" if has_same_metadata and target.read_bytes() == file.content else "replace"


def _build_project_files(guidance: Guidance) -> dict[str, MemoryFile]:
    """Return AGENTS.md, and every other file below .agents/, so that guidance cannot overwrite a project's CI files."""
    if guidance.id == EMPTY_GUIDANCE_ID or not guidance.files:
        raise GuidanceExportError("The guidance is empty, so there is nothing to export to a project.")
    files = {path: file for path, file in guidance.files.items() if file.content != PLACEHOLDER_README}
    candidates = (path for name in ("readme.md", "agents.md") for path in files if path.lower() == name)
    entry_path = next((path for path in candidates if decode_text(files[path].content) is not None), None)
    prefix = f"{_AGENTS_DIRECTORY}/"
    targets = {path: prefix + path.removeprefix(prefix) for path in files if path != entry_path}
    if len(set(targets.values())) < len(targets):
        raise GuidanceExportError(f"The guidance has the same path inside and outside {prefix}. Use --layout folder.")

    def rewrite_references(file: MemoryFile) -> MemoryFile:
        if (text := decode_text(file.content)) is None:
            return file
        return MemoryFile(_PATH_REFERENCE.sub(get_target, text).encode(), file.executable)

    def get_target(reference: re.Match[str]) -> str:
        if not (path := reference[1]):
            return _AGENTS_DIRECTORY
        return _INSTRUCTIONS_FILE if path == entry_path else targets.get(path, prefix + path)

    paragraphs = [rewrite_references(files[entry_path]).content.decode("utf-8-sig").rstrip()] if entry_path else []
    if targets:
        paragraphs.append(f"More guidance is in `{prefix}`, and paths to its files are relative to that folder:")
        paragraphs.append("\n".join(f"- `{target}`" for target in targets.values()))
    instructions = {_INSTRUCTIONS_FILE: MemoryFile("\n\n".join(paragraphs).encode() + b"\n")}
    return instructions | {target: rewrite_references(files[path]) for path, target in targets.items()}
