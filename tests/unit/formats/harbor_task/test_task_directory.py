"""Tests that only regular files inside a task directory are read."""

import os

import pytest

from tests.support.harbor_task_builders import write_task

NAMES = ["task.toml", "instruction.md", "tests/test.sh", "tests/data", "solution/data", "environment/data"]


@pytest.fixture
def unused_path(tmp_path):
    """Writes a task, deletes the named file, and returns its path for a replacement."""

    def remove_task_file(name):
        path = write_task(tmp_path / "sort", files={name: "", "solution/solve.sh": ""}) / name
        path.unlink()
        return path

    return remove_task_file


@pytest.mark.parametrize("name", NAMES)
def test_fifo_is_rejected_without_opening(unused_path, problem_reader, name):
    os.mkfifo(unused_path(name))
    assert problem_reader(files={name: None}) == (
        f"{name} is a FIFO, socket or device; replace it with a regular file.",
    )


@pytest.mark.parametrize("name", [*NAMES, "environment"])
def test_symlink_to_outside_task_is_rejected(unused_path, problem_reader, tmp_path, name):
    unused_path(name).symlink_to(write_task(tmp_path / "sort-other") / "task.toml")
    assert problem_reader(files={name: None}) == (f"{name} is a symlink to outside the task; replace it with a copy.",)


def test_symlink_inside_task_is_followed(unused_path, task_reader):
    unused_path("instruction.md").symlink_to("README.md")
    assert task_reader(files={"instruction.md": None, "README.md": "Read me."}).instruction == "Read me."


@pytest.mark.parametrize(
    ("target", "expected_message"), [(".", "symlink cycle"), ("link", "cannot be"), ("gone", "cannot be")]
)
def test_broken_or_cyclic_symlink_is_rejected(unused_path, problem_reader, target, expected_message):
    unused_path("tests/link").symlink_to(target)
    (problem,) = problem_reader()
    assert expected_message in problem


@pytest.mark.parametrize(("name", "kib"), [("task.toml", 64), ("instruction.md", 1024)])
def test_oversized_file_is_rejected(problem_reader, name, kib):
    assert problem_reader(files={name: "#" * (kib * 1024 + 1)}) == (f"{name} is larger than {kib} KiB; shorten it.",)


def test_directory_over_entry_limit_is_rejected(task_reader, problem_reader, monkeypatch):
    monkeypatch.setattr("dradar_operator.formats.harbor_task.task_directory.MAX_ENTRIES", 2)
    assert task_reader(files={"tests/a": ""})
    assert problem_reader(files={"tests/b": ""}) == ("tests/ has more than 2 entries; move some into the image.",)
