"""Lists the files of the user's Codex sessions that would be uploaded, and packs exactly those files."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.client.uploads import UploadArchive, pack_tasks
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.output import escape_line
from dradar_operator.cli.paths import get_codex_home
from dradar_operator.formats.codex_history.session_tasks import (
    SessionImportError,
    find_sessions,
    preview_session_tasks,
    write_session_tasks,
)


class HistoryUpload:
    """The selected sessions of one project. The constructor raises CommandError if none can be replayed."""

    def __init__(
        self, *, project_directory: Path, image: str, max_sessions: int, include: Sequence[str], exclude: Sequence[str]
    ) -> None:
        self.project_directory = Path(os.path.realpath(project_directory))
        self._image = image
        try:
            sessions = find_sessions(get_codex_home(), self.project_directory, max_sessions)
            selected = [
                session
                for session in sessions
                if _has_match(session.name, include) and not _has_match(session.name, exclude)
            ]
            self._preview = preview_session_tasks(selected, self.project_directory, image)
        except SessionImportError as error:
            raise CommandError(str(error)) from None
        if not self._preview.task_previews:
            cause = (
                "--include and --exclude select none" if sessions else f"{get_codex_home()} has none with a tool call"
            )
            cause = next(iter(self._preview.skipped.values()), cause)
            raise CommandError(f"no session in {self.project_directory} can be replayed: {cause}")

    def print_preview(self, *, use_stderr: bool) -> None:
        lines = map(escape_line, self._format_preview())
        print("\n".join(lines), file=sys.stderr if use_stderr else sys.stdout, flush=True)

    def pack_sessions(self) -> tuple[UploadArchive, int]:
        """Return an archive with one task per session, and the number of tasks."""
        sessions = [upload.session for upload in self._preview.task_previews]
        with tempfile.TemporaryDirectory() as temporary_directory:
            tasks_directory = Path(temporary_directory, "tasks")
            try:
                write_session_tasks(sessions, self.project_directory, self._image, tasks_directory)
            except SessionImportError as error:
                raise CommandError(str(error)) from None
            return pack_tasks(tasks_directory, {})

    def _format_preview(self) -> Iterator[str]:
        """List each path once, because sessions share most files."""
        uploads = self._preview.task_previews
        yield f"Sessions in {self.project_directory}, each with its prompt, trajectory and tracked files at its commit:"
        for upload in uploads:
            session, size = upload.session, sum(upload.file_sizes.values())
            short_commit = (session.commit or "")[:12]
            yield f"  {session.name}  commit {short_commit}, {len(upload.file_sizes)} files, {size:,} bytes"
            yield f"    {sanitize_line(session.prompt, 100)}"
        yield "Files, with the number of sessions that contain each:"
        session_counts = Counter(path for upload in uploads for path in upload.file_sizes)
        yield from (f"  {count:4}  {path}" for path, count in sorted(session_counts.items()))
        sections = {
            "Excluded tracked files:": {
                f"{path}: {cause}" for upload in uploads for path, cause in upload.excluded_files.items()
            },
            "Files with a redacted key or token:": {path for upload in uploads for path in upload.masked_paths},
            "Skipped sessions:": {f"{name}: {cause}" for name, cause in self._preview.skipped.items()},
        }
        for heading, lines in sections.items():
            yield from [heading, *(f"  {line}" for line in sorted(lines))] if lines else ()
        total_bytes = sum(sum(upload.file_sizes.values()) for upload in uploads)
        yield f"Total: {len(uploads)} sessions, {session_counts.total():,} files, {total_bytes:,} bytes."
        yield "Redaction detects only common credential formats. Use --exclude to omit a session."


def _has_match(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
