"""Grades a submission by comparing file contents. Nothing in a bundle is executed."""

from fakes.bundles import UploadedBundle
from fakes.libraries import LibraryTask


def grade_submission(task: LibraryTask, bundle: UploadedBundle) -> float:
    """Return 1 if every collected form of the answer file has the expected content, and otherwise 0."""
    answers = []
    if task.git_base:
        patch = b"".join(file.head for file in bundle.list_files("patch"))
        answers.append(_parse_patched_lines(patch, str(task.path_from_project)))
    if task.declared:
        file_contents = [file.head for file in bundle.list_files("answer") if file.name == task.answer_path]
        answers.append(b"".join(file_contents).splitlines())
    return float(all(lines == [task.expected.encode()] for lines in answers))


def _parse_patched_lines(patch: bytes, path: str) -> list[bytes]:
    """Return the lines of `path` after `patch`. The files are short enough for one hunk to contain them."""
    _, _, remainder = patch.partition(f"\n+++ b/{path}\n".encode())
    hunks, _, _ = remainder.partition(b"\ndiff --git ")
    return [line[1:] for line in hunks.splitlines() if line.startswith((b"+", b" "))]
