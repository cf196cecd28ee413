"""Tests of `tasks check`."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dradar_operator.cli.app import app
from dradar_operator.formats.harbor_task.images import IMAGES_FILE
from tests.support.harbor_task_builders import IMAGE, write_task


@pytest.fixture(autouse=True)
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", "absent")
    write_task(Path("suite/sort"))
    write_task(Path("suite/judge"), 'verifier.env.KEY = "${KEY}"')
    write_task(Path("suite/broken"), files={"task.toml": None})
    write_task(Path("suite/.hidden"))
    Path("suite/docs").mkdir()
    Path("suite/README.md").touch()


def run_check(*arguments):
    return CliRunner().invoke(app, ["tasks", "check", *arguments], catch_exceptions=False)


def get_runnable_by_name(*arguments):
    return {result["name"]: result["runnable"] for result in json.loads(run_check(*arguments, "-o", "json").stdout)}


def test_check_reports_every_task_despite_invalid_one():
    result = run_check("suite", "-o", "json", "--set", "KEY=a=b")
    assert result.exit_code == 1
    assert json.loads(result.stdout) == [
        {"name": "broken", "runnable": False, "image": None, "problems": ["task.toml is missing; add it."]},
        {"name": "judge", "runnable": True, "image": IMAGE, "problems": []},
        {"name": "sort", "runnable": True, "image": IMAGE, "problems": []},
    ]


def test_check_prints_table():
    assert run_check("suite", "--exclude", "judge").stdout.splitlines() == [
        "NAME    RUNNABLE  IMAGE",
        "broken  no        -",
        f"sort    yes       {IMAGE}",
        "",
        "broken:",
        "  task.toml is missing; add it.",
        "",
        "1 of 2 runnable",
    ]


def test_check_accepts_single_task_directory(monkeypatch):
    monkeypatch.chdir("suite/sort")
    assert (run_check(".").exit_code, get_runnable_by_name(".")) == (0, {"sort": True})


def test_exclude_overrides_include():
    assert get_runnable_by_name("suite", "--include", "*r*", "--include", "j*", "--exclude", "b*") == {
        "judge": False,
        "sort": True,
    }


def test_symlinked_task_must_stay_inside_directory():
    Path("suite/x-inside").symlink_to("sort")
    Path("suite/x-outside").symlink_to(write_task(Path("elsewhere")).absolute())
    assert get_runnable_by_name("suite", "--include", "x-*") == {"x-inside": True, "x-outside": False}


def test_check_sanitizes_task_text():
    write_task(Path("suite/[red]\x1b[2J\nx"), 'environment.os = "\\u001b]0;a\\u0007\\u009b"')
    output = run_check("suite").stdout
    assert "[red] [2J x" in output
    assert output.replace("\n", "").isprintable()


def test_check_escapes_unencodable_characters():
    write_task(Path("suite/日"))
    assert "\\u65e5" in CliRunner(charset="latin-1").invoke(app, ["tasks", "check", "suite"]).stdout


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["suite/docs"], "error: suite/docs has no tasks"),
        (["absent"], "error: absent cannot be read as a directory"),
        (["suite/README.md"], "error: suite/README.md cannot be read as a directory"),
        (["suite", "--include", "z*"], "error: the patterns select no task"),
        (["suite", "--set", "KEY"], "VAR=VALUE"),
    ],
)
def test_check_exits_2_without_tasks(arguments, expected_error):
    result = run_check(*arguments, "-o", "json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected_error in result.stderr


def test_invalid_images_file_error_is_sanitized():
    Path("suite/sort", IMAGES_FILE).write_text(json.dumps({"tasks": {"\x1b[2J": 1}}))
    stdout = run_check("suite").stdout
    assert ("is invalid" in stdout, "\x1b" in stdout) == (True, False)
