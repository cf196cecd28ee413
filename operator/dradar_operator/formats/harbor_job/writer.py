"""Writes a job or trial directory from untrusted files. It never overwrites a file, or creates or follows a link."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from pydantic_core import to_json

from dradar_operator.api.meta import Json
from dradar_operator.api.text import sanitize_line
from dradar_operator.formats.tar import InvalidArchiveError, extract_archive, open_archive

MANIFEST_FILE = "artifacts/manifest.json"
_MAX_DEPTH = 64


class JobDirectoryWriter:
    """Every `name` parameter is relative to `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        """One line for each skipped file, with the reason."""

    def write_file(self, name: str, content: bytes) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.path / name).open("xb") as file:
            file.write(content)

    def write_json(self, name: str, document: object) -> None:
        self.write_file(name, to_json(document, indent=2) + b"\n")

    def copy_path(self, source: Path, name: str) -> None:
        """Copy the file or tree `source`, if it exists. Add a warning for each entry that is unsafe to copy."""
        target = self.path / name
        if not os.path.lexists(source):
            return
        if source.is_symlink() or not (source.is_dir() or source.is_file()):
            self._add_warning(name, "it is a link or a special file")
        elif name.count("/") > _MAX_DEPTH:
            self._add_warning(name, f"it is nested more than {_MAX_DEPTH} directories deep")
        elif name == MANIFEST_FILE or not _can_create(target, is_directory=source.is_dir()):
            self._add_warning(name, "the path is already in use")
        elif source.is_dir():
            target.mkdir(parents=True, exist_ok=True)
            for child in sorted(source.iterdir()):
                self.copy_path(child, f"{name}/{child.name}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)

    def write_artifacts(self, archive_path: Path | None, destinations: Mapping[str, str | None]) -> None:
        """Extract the declared artifacts, and write their manifest.

        `destinations` maps each path in the container to its destination. None keeps the path.
        """
        with tempfile.TemporaryDirectory(dir=self.path) as temporary_directory:
            root = Path(temporary_directory)
            is_extracted = archive_path is not None and self._try_extract(archive_path, root)
            paths = {source: _find_artifact(root, source, destinations) for source in destinations if is_extracted}
            manifest = [self._copy_artifact(paths.get(source), source, destinations[source]) for source in destinations]
        self.write_json(MANIFEST_FILE, manifest)

    def _try_extract(self, archive_path: Path, directory: Path) -> bool:
        try:
            with archive_path.open("rb") as file, open_archive(file) as archive:
                extract_archive(archive, directory)
        except (InvalidArchiveError, OSError) as error:
            self._add_warning(archive_path.name, getattr(error, "strerror", None) or str(error))
            return False
        return True

    def _copy_artifact(self, path: Path | None, source: str, destination: str | None) -> Json:
        """Copy the extracted artifact at `path`, and return its manifest entry."""
        target = PurePosixPath("artifacts", (destination or source).lstrip("/"))
        path = None if ".." in target.parts else path
        if path:
            self.copy_path(path, str(target))
        is_file = path is not None and path.is_file()
        status = "failed" if path is None else "ok" if is_file or any(path.iterdir()) else "empty"
        return {
            "source": source,
            "destination": str(target),
            "type": "file" if is_file else "directory",
            "status": status,
        }

    def _add_warning(self, name: str, reason: str) -> None:
        self.warnings.append(sanitize_line(f"Skipped {name}: {reason}."))


def resolve_beneath(root: Path, name: str) -> Path | None:
    """Return `root / name`, or None if it does not exist or passes through a symlink or `..`."""
    path = root.resolve() / name.lstrip("/")
    return path if os.path.lexists(path) and os.path.realpath(path) == str(path) else None


def _find_artifact(root: Path, source: str, all_sources: Iterable[str]) -> Path | None:
    if source.startswith("/"):
        return resolve_beneath(root, source)
    # results.json omits the workdir. It is the shallowest directory that contains `source` and is in no other artifact.
    absolute_sources = [path for path in all_sources if path.startswith("/")]
    directories = [PurePosixPath("/", os.path.relpath(directory, root)) for directory, _, _ in os.walk(root)]
    candidates = (
        resolve_beneath(root, str(directory / source))
        for directory in sorted(directories, key=lambda path: len(path.parts))
        if not any(map(directory.is_relative_to, absolute_sources))
    )
    return next(filter(None, candidates), None)


def _can_create(target: Path, *, is_directory: bool) -> bool:
    nearest_existing = next(path for path in (target, *target.parents) if path.exists())
    return nearest_existing.is_dir() and (is_directory or nearest_existing != target)
