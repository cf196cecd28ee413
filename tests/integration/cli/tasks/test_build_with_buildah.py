"""Tests of `tasks build` with real Buildah and a loopback registry."""

import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest

from dradar_operator.cli.tasks.build import build_images
from dradar_operator.formats.harbor_task.collection import read_tasks
from testbed import packages
from tests.support.harbor_task_builders import write_task

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="Buildah's chroot isolation needs root here")

DOCKERFILE = 'FROM scratch\nCOPY . /\nRUN ["/busybox", "touch", "/built"]\n'
MANIFEST_HEADERS = {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}


@pytest.fixture
def registry(tmp_path):
    packages.ensure_debian_packages(("buildah", "busybox-static", "docker-registry"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    config = tmp_path / "registry.yaml"
    config.write_text(f"version: 0.1\nstorage: {{inmemory: {{}}}}\nhttp: {{addr: '{address}'}}\nlog: {{level: error}}")
    with (
        subprocess.Popen(["docker-registry", "serve", config], stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://{address}/v2/", trust_env=False) as client,
    ):
        try:
            deadline = time.monotonic() + 10
            while not _is_registry_ready(client):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield address, client
        finally:
            server.terminate()


def _is_registry_ready(client):
    try:
        return client.get("").is_success
    except httpx.ConnectError:
        return False


@pytest.fixture
def only_buildah(registry, tmp_path, monkeypatch):
    """Put only Buildah on PATH, with a private image store."""
    (tmp_path / "bin").mkdir()
    store = f"--storage-driver=vfs --root={tmp_path}/store --runroot={tmp_path}/run"
    (tmp_path / "bin/buildah").write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin exec buildah {store} "$@"\n')
    (tmp_path / "bin/buildah").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("BUILDAH_ISOLATION", "chroot")


def test_buildah_builds_and_pushes_task_and_verifier_images(tmp_path, registry, only_buildah):
    (address, client), suite = registry, tmp_path / "suite"
    files = {"environment/Dockerfile": DOCKERFILE, "tests/Dockerfile": "FROM scratch\nCOPY test.sh /tests/\n"}
    task = write_task(suite / "sort", files=files | {"task.toml": 'verifier.environment_mode = "separate"'})
    shutil.copy("/bin/busybox", task / "environment")
    original_files = sorted(task.rglob("*"))

    assert build_images(suite, f"{address}/team", (), ())
    [first] = read_tasks(suite, {})
    for image in (first.task.container.image, first.task.verifier.container.image):
        name, digest = image.removeprefix(f"{address}/").split("@")
        [tag] = client.get(f"{name}/tags/list").json()["tags"]
        assert (
            client.get(f"{name}/manifests/{tag}", headers=MANIFEST_HEADERS).headers["Docker-Content-Digest"] == digest
        )
    assert sorted(task.rglob("*")) == original_files

    (task / "tests/test.sh").write_text("#!/bin/sh\nexit 1\n")
    assert "tests/ has changed" in next(read_tasks(suite, {})).problems[0]
    assert build_images(suite, f"{address}/team", (), ())
    [second] = read_tasks(suite, {})
    assert second.image == first.image
    assert second.task.verifier.container.image != first.task.verifier.container.image
