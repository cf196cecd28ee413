"""Converts a user's recorded Codex sessions into Harbor tasks, each with the recorded trajectory as its baseline."""

import itertools
import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from dradar_operator.api.text import escape_controls
from dradar_operator.formats.codex_history.checkout import Checkout, CheckoutError, CommitReader
from dradar_operator.formats.codex_history.rollout_file import read_first_turn, read_records, read_session_metadata
from dradar_operator.formats.credential_masking import mask_credentials
from dradar_operator.formats.guidance.model import MemoryFile
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE, INSTRUCTION_FILE, TEST_SCRIPT
from dradar_operator.formats.trajectory.items import coerce_string
from dradar_operator.formats.trajectory.steps import TrajectoryStep
from dradar_operator.formats.trajectory.summary import get_final_message, render_transcript
from dradar_operator.formats.untrusted_text import format_code_block, truncate_middle

WORKDIR = "/app"
TRAJECTORY_FILE = "baseline/trajectory.md"
FINAL_MESSAGE_FILE = "baseline/final-message.md"
FOLLOW_UPS_FILE = "baseline/follow-ups.md"

_MAX_PROMPT_CHARACTERS = 100_000
_MAX_MESSAGE_CHARACTERS = 20_000
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# These bytes enter the digest of every generated task.
_EMPTY_TEST_SCRIPT = b"#!/bin/sh\necho 'This task comes from a past session. It has no tests, and so gets no reward.'\n"


class SessionImportError(Exception):
    """The sessions cannot be read, or their tasks cannot be written."""


@dataclass(frozen=True)
class CodexSession:
    """In every text, credentials are masked and the project's path is replaced with WORKDIR."""

    name: str
    prompt: str
    commit: str | None
    trajectory: str
    final_message: str
    follow_ups: str
    """The user's messages after the agent's first tool call."""


@dataclass(frozen=True)
class SessionTaskPreview:
    """The content of one generated task. Its names and paths are unsanitized user data."""

    session: CodexSession
    file_sizes: dict[str, int]
    """The size of every file in the task, keyed by path."""
    excluded_files: dict[str, str]
    """The reason why a tracked file is not in the task, keyed by path."""
    masked_paths: list[str]
    """The tracked files in which a key or a token was masked."""


@dataclass(frozen=True)
class SessionImportPreview:
    task_previews: list[SessionTaskPreview]
    skipped: dict[str, str]
    """The reason why a session cannot be replayed, keyed by session name."""


def find_sessions(codex_home: Path, project: Path, limit: int = 36) -> list[CodexSession]:
    """Return the newest `limit` sessions in which the agent called a tool in `project`. Open only rollout files."""
    directory = codex_home / "sessions"
    if not directory.is_dir():
        raise SessionImportError(f"{directory} is not a directory. Set CODEX_HOME if Codex's home is not ~/.codex.")
    if not project.is_dir():
        raise SessionImportError(f"{project} is not a directory. Specify the project in which Codex ran.")
    paths = {path.name: path for path in directory.rglob("rollout-*.jsonl") if path.is_file() and not path.is_symlink()}
    sessions = (_load_session(paths[name], project.resolve()) for name in sorted(paths, reverse=True))
    return list(itertools.islice(filter(None, sessions), max(limit, 0)))


def preview_session_tasks(sessions: Sequence[CodexSession], project: Path, image: str) -> SessionImportPreview:
    """Describe exactly what write_session_tasks would write."""
    result = SessionImportPreview([], {})
    for session, checkout in _check_out_sessions(sessions, project, result.skipped):
        sizes = {path: len(file.content) for path, file in _build_task_files(session, checkout, image).items()}
        result.task_previews.append(SessionTaskPreview(session, sizes, checkout.excluded_files, checkout.masked_paths))
    return result


def write_session_tasks(sessions: Sequence[CodexSession], project: Path, image: str, destination: Path) -> list[str]:
    """Write the tasks atomically to `destination`, which must be missing or empty, and return their names.

    Raise SessionImportError if no session can be replayed, or if the directory cannot be written.
    """
    names: list[str] = []
    skipped: dict[str, str] = {}
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as temporary_directory:
            staging_directory = Path(temporary_directory, "tasks")
            for session, checkout in _check_out_sessions(sessions, project, skipped):
                names.append(session.name)
                for path, file in _build_task_files(session, checkout, image).items():
                    target = staging_directory / session.name / path
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(file.content)
                    target.chmod(0o755 if file.executable else 0o644)
            if not names:
                cause = next(iter(skipped.values()), "none was found for this project")
                raise SessionImportError(f"No session can be replayed: {escape_controls(cause)}.")
            staging_directory.rename(destination)
    except OSError as error:
        raise SessionImportError(f"{destination} cannot be written: {error.strerror}. Use a new directory.") from None
    return names


def _load_session(path: Path, project: Path) -> CodexSession | None:
    name = re.sub(r"[^a-z0-9]+", "-", path.stem.removeprefix("rollout-").lower()).strip("-")
    try:
        with path.open("rb") as file:
            return _parse_session(name or "session", file, project)
    except OSError as error:
        raise SessionImportError(f"{path} cannot be read: {error.strerror}.") from None


def _parse_session(name: str, file: IO[bytes], project: Path) -> CodexSession | None:
    """Return None for a subagent's session, a session outside `project`, or one without a tool call."""
    records = read_records(file)
    metadata = read_session_metadata(records)
    cwd = coerce_string(metadata.get("cwd"))
    is_subagent = isinstance(metadata.get("source"), dict) and "subagent" in metadata["source"]
    if is_subagent or "\0" in cwd or not Path(cwd).is_absolute() or not Path(cwd).resolve().is_relative_to(project):
        return None
    turn = read_first_turn(records)
    if not (turn.prompts and any(step.calls for step in turn.steps)):
        return None
    subdirectory = Path(cwd).resolve().relative_to(project)
    project_paths = {str(project), cwd.removesuffix(f"/{subdirectory}")} - {"/"}
    project_pattern = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(project_paths))) or WORKDIR})(?![\w-])")

    def redact_text(content: str) -> str:
        return mask_credentials(project_pattern.sub(WORKDIR, content))

    steps = [_redact_step(step, redact_text) for step in turn.steps]
    prompts = [*([f"Work in {WORKDIR}/{subdirectory.as_posix()}."] if subdirectory.parts else []), *turn.prompts]
    prompt = redact_text("\n\n".join(prompts)).replace("\r\n", "\n")
    follow_ups = "".join(f"## User\n\n{format_code_block(redact_text(message))}\n\n" for message in turn.follow_ups)
    commit = coerce_string(metadata["git"].get("commit_hash")) if isinstance(metadata.get("git"), dict) else ""
    return CodexSession(
        name=name,
        prompt=escape_controls(truncate_middle(prompt, _MAX_PROMPT_CHARACTERS)),
        commit=commit if _COMMIT_ID.fullmatch(commit) else None,
        trajectory=render_transcript(steps),
        final_message=escape_controls(truncate_middle(get_final_message(steps), _MAX_MESSAGE_CHARACTERS)),
        follow_ups=truncate_middle(follow_ups, _MAX_MESSAGE_CHARACTERS),
    )


def _redact_step(step: TrajectoryStep, redact_text: Callable[[str], str]) -> TrajectoryStep:
    """Must run before truncation, which could cut a credential so that no pattern matches it."""
    return replace(
        step,
        message=redact_text(step.message),
        reasoning=redact_text(step.reasoning),
        calls=[call._replace(arguments=redact_text(call.arguments)) for call in step.calls],
        results=[result._replace(content=redact_text(result.content)) for result in step.results],
    )


def _check_out_sessions(
    sessions: Sequence[CodexSession], project: Path, skipped: dict[str, str]
) -> Iterator[tuple[CodexSession, Checkout]]:
    """Yield each session with the files at its commit, or add it to `skipped`.

    There is no fallback to another commit, because a later one would contain the solution.
    """
    reader = CommitReader(project)
    for session in sessions:
        try:
            if session.commit is None:
                raise CheckoutError("Codex recorded no Git commit for the session")
            yield session, reader.read_commit(session.commit)
        except CheckoutError as error:
            skipped[session.name] = str(error)


def _build_task_files(session: CodexSession, checkout: Checkout, image: str) -> dict[str, MemoryFile]:
    if not re.fullmatch(r"[!-~]+", image):
        raise SessionImportError(f"{image!r} is not an image name. Specify an image that has the project's tools.")
    texts = {
        CONFIG_FILE: f'[environment]\ndocker_image = {json.dumps(image)}\nworkdir = "{WORKDIR}"\n',
        INSTRUCTION_FILE: f"{session.prompt}\n",
        TRAJECTORY_FILE: session.trajectory,
        FINAL_MESSAGE_FILE: session.final_message,
        FOLLOW_UPS_FILE: session.follow_ups,
    }
    files = {path: MemoryFile(content.encode()) for path, content in texts.items()}
    files[TEST_SCRIPT] = MemoryFile(_EMPTY_TEST_SCRIPT, executable=True)
    return files | {f"environment/{path}": file for path, file in checkout.files.items()}
