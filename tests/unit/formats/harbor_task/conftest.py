"""Fixtures that write a task directory and read it back."""

import pytest

from dradar_operator.formats.harbor_task.reader import read_task
from tests.support.harbor_task_builders import write_task


@pytest.fixture
def task_reader(tmp_path):
    def read_valid_task(toml="", files=None, **values):
        result = read_task(write_task(tmp_path / "sort", toml, files), values)
        assert result.problems == ()
        return result.task

    return read_valid_task


@pytest.fixture
def problem_reader(tmp_path):
    def read_problems(toml="", files=None):
        result = read_task(write_task(tmp_path / "sort", toml, files), {})
        assert result.task is None
        return result.problems

    return read_problems
