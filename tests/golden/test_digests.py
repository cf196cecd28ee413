"""A task's digest identifies it across releases, so the same source must give the same digest."""

import io

from dradar_operator.campaigns.workflow.leak_check import GIT_COMMANDS
from dradar_operator.campaigns.workflow.task_archive import TaskArchiveWriter
from dradar_operator.formats.harbor_task.reader import read_task
from dradar_operator.formats.swebench.convert import write_row_task
from dradar_operator.formats.swebench.rows import read_rows
from tests.golden.files import assert_contains, extract_archive, read_json


def plan_tasks(tmp_path):
    sources = extract_archive("tasks/sources.tar.gz", tmp_path)
    (row,) = read_rows(sources / "swebench/rows.jsonl")
    directories = [
        *(sources / "harbor").iterdir(),
        write_row_task(row, sources / "swebench", tmp_path / "rows", GIT_COMMANDS),
    ]
    tasks = {directory: read_task(directory, {"TOKEN": "value"}).task for directory in directories}
    return {
        task.name: TaskArchiveWriter(io.BytesIO(), "pack").add_task(path, task).to_json()
        for path, task in tasks.items()
    }


def test_tasks_have_the_released_digests(tmp_path):
    assert_contains(plan_tasks(tmp_path), read_json("tasks/planned.json"))
