"""Tests of the task archive and of task digests."""

import io
import tarfile

import pytest

from dradar_operator.campaigns.workflow.task_archive import TaskArchiveWriter
from dradar_operator.formats.codex_history.session_tasks import TRAJECTORY_FILE
from dradar_operator.formats.harbor_task.collection import read_tasks
from dradar_operator.formats.swebench.files import InvalidInputError
from tests.support.harbor_task_builders import write_task


@pytest.fixture
def file():
    return io.BytesIO()


def archive_task(directory, file):
    (result,) = read_tasks(directory, {})
    return TaskArchiveWriter(file, "pack").add_task(directory, result.task)


def read_blob(file, blob):
    return file.getvalue()[blob.offset : blob.offset + blob.size]


def read_members(file, blob):
    with tarfile.open(fileobj=io.BytesIO(read_blob(file, blob))) as archive:
        return {member.name: (member.mode, archive.extractfile(member).read()) for member in archive if member.isreg()}


def test_only_entry_scripts_lose_bom_and_crlf(tmp_path, file):
    crlf_script = b"\xef\xbb\xbf#!/bin/sh\r\ntrue\r\n"
    task = archive_task(
        write_task(tmp_path, files={"tests/test.sh": crlf_script, "tests/data/sample": crlf_script}), file
    )
    assert read_members(file, task.tests) == {
        "test.sh": (0o755, b"#!/bin/sh\ntrue\n"),
        "data/sample": (0o644, crlf_script),
    }


def test_digest_depends_on_content_not_archive_offset(tmp_path, file):
    directories = [write_task(tmp_path / copy / "sort", files={"tests/data": copy[0]}) for copy in ("a1", "a2", "b")]
    first, same, other = (archive_task(directory, file).digest for directory in directories)
    assert first == same != other


def test_internal_link_is_copied_and_external_link_is_rejected(tmp_path, file):
    directory = write_task(tmp_path / "sort", files={"shared": "shared content"})
    (directory / "tests/in").symlink_to("../shared")
    assert read_members(file, archive_task(directory, file).tests)["in"] == (0o644, b"shared content")
    (tmp_path / "private").touch()
    (directory / "tests/out").symlink_to("../../private")
    assert [result.task for result in read_tasks(directory, {})] == [None]


def test_imported_session_is_separate_from_environment(tmp_path, file):
    files = {TRAJECTORY_FILE: "\ufeffLast week.", "environment/data": "input"}
    task = archive_task(write_task(tmp_path, files=files), file)
    assert {name: read_blob(file, blob) for name, blob in task.past.items()} == {TRAJECTORY_FILE: b"Last week."}
    assert list(read_members(file, task.environment)) == ["data"]


def test_imported_session_linked_outside_task_is_rejected(tmp_path, file):
    directory = write_task(tmp_path / "sort")
    (result,) = read_tasks(directory, {})
    write_task(tmp_path / "private", files={TRAJECTORY_FILE: "Another team's."})
    (directory / "baseline").symlink_to(tmp_path / "private/baseline")
    with pytest.raises(InvalidInputError, match="symlink to outside"):
        TaskArchiveWriter(file, "pack").add_task(directory, result.task)
