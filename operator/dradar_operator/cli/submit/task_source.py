"""Sets `spec.tasks` of an evaluation or an evolution: an upload, a Git repository or SWE-bench Pro rows."""

from pathlib import Path
from typing import Any, NamedTuple

from dradar_operator.cli.client.uploads import pack_rows, pack_tasks
from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.campaign import TaskSourceFlags
from dradar_operator.cli.flags.common import parse_variables
from dradar_operator.cli.paths import expand_home
from dradar_operator.cli.submit.manifest import ManifestBuilder


class TaskSourceSummary(NamedTuple):
    name: str
    """The name of the directory, file or repository."""
    task_count: int | None
    """The number of selected tasks, or None if the source is not local."""


class _FlagValue(NamedTuple):
    flag: str
    value: str | None


def set_task_source(builder: ManifestBuilder[Any], flags: TaskSourceFlags) -> TaskSourceSummary:
    """Apply `flags`, prompt for a missing source, and queue a local source for upload."""
    if flags.source and flags.git:
        raise UsageError("DIR and --git are mutually exclusive")
    builder.set_field("tasks.include", flags.include or None, "--include")
    builder.set_field("tasks.exclude", flags.exclude or None, "--exclude")
    if variables := parse_variables(flags.assignments):
        builder.set_field("tasks.values", (builder.get_field("tasks.values") or {}) | variables, "--set")
    source, has_git_source = flags.source, flags.git or builder.get_field("tasks.git")
    if not (source or has_git_source or builder.get_field("tasks.upload")):
        label = "Task directory or SWE-bench Pro rows file"
        source = builder.prompter.prompt_value("DIR or --git", label, _parse_existing_path)
    if source is None and has_git_source:
        builder.remove_fields("tasks.upload")
        url, commit = _FlagValue("--git", flags.git), _FlagValue("--commit", flags.commit)
        _set_repository(builder, "tasks.git", url, commit, "the tasks")
        builder.set_field("tasks.git.path", flags.path, "--path")
    elif flags.commit or flags.path:
        raise UsageError("--commit and --path require --git")
    rows_name = flags.rows or builder.get_field("tasks.swebenchPro.rows")
    if source is not None:
        return _set_local_source(builder, flags, source, rows_name)
    _set_swebench_source(builder, flags, rows_name)
    repository_url = builder.get_field("tasks.git.url") or ""
    return TaskSourceSummary(repository_url.rstrip("/").removesuffix(".git").rpartition("/")[2], None)


def _set_local_source(
    builder: ManifestBuilder[Any], flags: TaskSourceFlags, source: Path, rows_name: str | None
) -> TaskSourceSummary:
    rows_file: Path | None
    if source.is_file():
        if flags.rows:
            raise UsageError(f"--rows requires DIR to be a directory, but {source} is a file")
        name, rows_file = source.stem, source
    else:
        name, rows_file = source.resolve().name, source / rows_name if rows_name else None
    builder.remove_fields("tasks.git")
    tasks_spec = builder.get_field("tasks") or {}
    archive, task_count = pack_rows(rows_file, tasks_spec) if rows_file else pack_tasks(source, tasks_spec)
    builder.set_field("tasks.upload", builder.add_upload(archive))
    _set_swebench_source(builder, flags, rows_file.name if rows_file else None)
    return TaskSourceSummary(name, task_count)


def _parse_existing_path(text: str) -> Path:
    try:
        (path := expand_home(text)).stat()
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    return path


def _set_swebench_source(builder: ManifestBuilder[Any], flags: TaskSourceFlags, rows_name: str | None) -> None:
    if rows_name:
        builder.set_field("tasks.swebenchPro.rows", rows_name, "--rows")
        url, commit = (
            _FlagValue("--scripts-url", flags.scripts_url),
            _FlagValue("--scripts-commit", flags.scripts_commit),
        )
        _set_repository(builder, "tasks.swebenchPro.scripts", url, commit, "run_scripts/ and dockerfiles/")
    elif flags.scripts_url or flags.scripts_commit:
        raise UsageError("--scripts-url and --scripts-commit require a SWE-bench Pro rows file as DIR or --rows")


def _set_repository(
    builder: ManifestBuilder[Any], path: str, url: _FlagValue, commit: _FlagValue, content: str
) -> None:
    if url.value not in (None, builder.get_field(f"{path}.url")):
        builder.remove_fields(path)  # The manifest's commit and credentials belong to another repository.
    builder.set_field(f"{path}.url", url.value, url.flag)
    builder.set_field(f"{path}.commit", commit.value, commit.flag)
    builder.require_field(f"{path}.url", url.flag, f"URL of the repository with {content}")
    builder.require_field(f"{path}.commit", commit.flag, "Full commit ID")
