"""Tests for converting recorded Codex sessions into tasks, with real Git."""

import json
import subprocess

import pytest

from dradar_operator.formats.codex_history.session_tasks import (
    SessionImportError,
    find_sessions,
    preview_session_tasks,
    write_session_tasks,
)
from dradar_operator.formats.harbor_task.collection import read_tasks

KEY = "sk-" + "a1" * 15


@pytest.fixture
def project(tmp_path):
    directory = tmp_path / "project"
    (directory / "src").mkdir(parents=True)
    files = {"src/main.py": "old", "src/keys.py": KEY, ".env": "A=1", "auth.json": "{}", "Dockerfile": "FROM x"}
    for name, text in files.items():
        (directory / name).write_text(text)
    (directory / "link").symlink_to("../codex")
    run_git(directory, "init")
    run_git(directory, "add", "--force", ".")
    run_git(directory, "commit", "--message=Start")
    (directory / "src/main.py").write_text("the solution")
    (directory / "untracked").touch()
    return directory


@pytest.fixture
def codex_home(tmp_path):
    (tmp_path / "codex/sessions/2026/01/02").mkdir(parents=True)
    return tmp_path / "codex"


def run_git(directory, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=directory, text=True).strip()


def make_message(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}


def write_rollout(codex_home, name, cwd, commit=None, items=None, **metadata):
    items = items or [
        make_message("developer", "rules"),
        make_message("user", "# AGENTS.md instructions for x", "<environment_context>x</environment_context>"),
        make_message("user", f"Fix {cwd}/main.py with {KEY}"),
        {"type": "function_call", "call_id": "1", "name": "exec_command", "arguments": '{"cmd": "env"}'},
        {"type": "function_call_output", "call_id": "1", "output": "DB_PASSWORD=hunter2"},
        {"type": "custom_tool_call", "call_id": "2", "name": "exec", "input": "text(1)"},
        {"type": "custom_tool_call_output", "call_id": "2", "output": [{"type": "input_text", "text": "printed"}]},
        make_message("assistant", "Fixed."),
        make_message("user", "No, you broke it."),
        make_message("assistant", "Second try."),
    ]
    lines = [{"type": "session_meta", "payload": {"cwd": str(cwd), "git": {"commit_hash": commit}, **metadata}}]
    lines += [{"type": "response_item", "payload": item} for item in items]
    path = codex_home / f"sessions/2026/01/02/rollout-{name}.jsonl"
    path.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)) + '\n[]\n{"type": "unfinis')


def test_session_has_first_turn_with_credentials_masked(codex_home, project):
    write_rollout(codex_home, "one", project / "src")
    [session] = find_sessions(codex_home, project)
    assert session.prompt == "Work in /app/src.\n\nFix /app/src/main.py with [masked]"
    assert all(part in session.trajectory for part in ("cmd: env", "DB_PASSWORD=[masked]", "text(1)", "printed"))
    assert "Second try" not in session.trajectory
    assert (session.final_message, session.follow_ups) == ("Fixed.", "## User\n\n    No, you broke it.\n\n")


def test_find_sessions_returns_newest_sessions_of_project(codex_home, project):
    for name in "123":
        write_rollout(codex_home, name, project)
    write_rollout(codex_home, "4", f"{project}-other")
    write_rollout(codex_home, "5", project, items=[make_message("user", "Hello"), make_message("assistant", "Hi")])
    write_rollout(codex_home, "6", project, source={"subagent": "review"})
    (codex_home / "sessions/rollout-7.jsonl").symlink_to(codex_home / "sessions/2026/01/02/rollout-1.jsonl")
    assert [session.name for session in find_sessions(codex_home, project, limit=2)] == ["3", "2"]


def test_preview_matches_written_tasks_and_tasks_are_valid(codex_home, project, tmp_path):
    write_rollout(codex_home, "good", project, run_git(project, "rev-parse", "HEAD"))
    write_rollout(codex_home, "gone", project, "0" * 40)
    write_rollout(codex_home, "option", project, "--help")
    sessions, tasks = find_sessions(codex_home, project), tmp_path / "tasks"
    import_preview = preview_session_tasks(sessions, project, "image:1")
    assert write_session_tasks(sessions, project, "image:1", tasks) == ["good"]
    [task_preview], task = import_preview.task_previews, tasks / "good"
    assert {
        str(path.relative_to(task)): path.stat().st_size for path in task.rglob("*") if path.is_file()
    } == task_preview.file_sizes
    assert set(import_preview.skipped) == {"gone", "option"}
    assert (set(task_preview.excluded_files), task_preview.masked_paths) == (
        {".env", "auth.json", "Dockerfile", "link"},
        ["src/keys.py"],
    )
    assert {path.read_text() for path in (task / "environment").rglob("*") if path.is_file()} == {"old", "[masked]"}
    [result] = read_tasks(tasks, {})
    assert (result.problems, result.image, result.task.container.uploads_environment) == ((), "image:1", True)
    with pytest.raises(SessionImportError, match="new directory"):
        write_session_tasks(sessions, project, "image:1", tasks)


def test_import_errors_name_cause(codex_home, project, tmp_path):
    with pytest.raises(SessionImportError, match="CODEX_HOME"):
        find_sessions(project, project)
    write_rollout(codex_home, "one", project)
    with pytest.raises(SessionImportError, match="no Git commit"):
        write_session_tasks(find_sessions(codex_home, project), project, "image", tmp_path / "tasks")
    assert not (tmp_path / "tasks").exists()
