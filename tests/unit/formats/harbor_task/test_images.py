"""Tests for the image lock file of tasks that have only a Dockerfile."""

import io
import json
import shutil

import pytest

from dradar_operator.cli.client.uploads import pack_tasks
from dradar_operator.formats import tar
from dradar_operator.formats.harbor_task.collection import TaskDiscoveryError, read_tasks
from dradar_operator.formats.harbor_task.images import IMAGES_FILE, compute_context_digest
from dradar_operator.formats.harbor_task.task_directory import TaskDirectory
from tests.support.harbor_task_builders import write_task

AGENT_IMAGE, VERIFIER_IMAGE = (f"team/{name}@sha256:{'a' * 64}" for name in ("sort", "sort-verifier"))
FILES = {
    "task.toml": 'environment.workdir = "/app"\nverifier.environment_mode = "separate"',
    "environment/Dockerfile": "FROM scratch\n",
    "environment/data/a": "a",
    "tests/Dockerfile": "FROM scratch\n",
}


def write_built_task(root, key):
    task = write_task(root / key, files=FILES)
    images = {"environment": AGENT_IMAGE, "tests": VERIFIER_IMAGE}
    entry = {
        name: {"image": image, "content": compute_context_digest(name, TaskDirectory(task))}
        for name, image in images.items()
    }
    (root / IMAGES_FILE).write_text("\ufeff" + json.dumps({"tasks": {key: entry}}, indent=1), newline="\r\n")
    return task


@pytest.mark.parametrize("key", ["sort", "."])
def test_image_lock_applies_to_copy_of_task(tmp_path, key):
    (write_built_task(tmp_path / "original", key) / "environment/empty").mkdir()
    shutil.copytree(tmp_path / "original", tmp_path / "copy", ignore=shutil.ignore_patterns("empty"))
    [result] = read_tasks(tmp_path / "copy", {})
    assert (result.problems, result.image, result.task.container.uploads_environment) == ((), AGENT_IMAGE, False)
    verifier = result.task.verifier
    assert (verifier.container.image, verifier.container.workdir, verifier.uploads_tests) == (
        VERIFIER_IMAGE,
        "/app",
        False,
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.write_text("b"),
        lambda file: file.chmod(0o755),
        lambda file: file.rename(file.with_name("b")),
        lambda file: file.unlink(),
    ],
)
def test_changed_build_context_is_reported(tmp_path, change):
    change(write_built_task(tmp_path, "sort") / "environment/data/a")
    [result] = read_tasks(tmp_path, {})
    assert (result.task, result.image) == (None, None)
    assert result.problems[0].startswith(f"environment/ has changed since its image in {IMAGES_FILE} was built")


def test_task_toml_image_overrides_image_lock(tmp_path):
    (write_built_task(tmp_path, "sort") / "task.toml").write_text('environment.docker_image = "own"')
    [result] = read_tasks(tmp_path, {})
    assert (result.image, result.task.verifier.uploads_tests) == ("own", True)


@pytest.mark.parametrize("text", ["", "[]", '{"tasks": {"sort": {"tests": {"image": "a:tag", "content": ""}}}}'])
def test_invalid_image_lock_is_reported(tmp_path, text):
    write_built_task(tmp_path, "sort")
    (tmp_path / IMAGES_FILE).write_text(text)
    with pytest.raises(TaskDiscoveryError, match=f"{IMAGES_FILE} is invalid"):
        read_tasks(tmp_path, {})


@pytest.mark.parametrize("key", ["sort", "."])
def test_image_lock_survives_upload(tmp_path, key):
    (write_built_task(tmp_path / "original", key) / "environment/data/a").touch()
    with tar.open_archive(io.BytesIO(pack_tasks(tmp_path / "original", {})[0].content), gzipped=True) as archive:
        tar.extract_archive(archive, tmp_path / "unpacked")
    assert [(entry.image, entry.problems) for entry in read_tasks(tmp_path / "unpacked", {})] == [(AGENT_IMAGE, ())]
