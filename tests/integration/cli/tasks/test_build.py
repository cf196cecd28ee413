"""Tests of `tasks build` with fake Docker and Podman executables."""

import json

import pytest

from dradar_operator.cli.errors import run_command
from dradar_operator.cli.tasks.build import build_images
from dradar_operator.formats.harbor_task.collection import read_tasks
from dradar_operator.formats.harbor_task.images import IMAGES_FILE
from tests.support.harbor_task_builders import write_task

DIGEST = "sha256:" + "d" * 64
DOCKERFILE_ONLY = {"task.toml": "", "environment/Dockerfile": "FROM scratch\n"}
FAKE_DOCKER = f"""
case "$*" in
  build*broken*) printf 'no \\033[2Jluck\\n'; exit 3;;
  image*) echo elsewhere/sort@sha256:{"e" * 64}; eval name=\\$$#; echo "${{name%:*}}@{DIGEST}";;
esac
"""
FAKE_PODMAN = f'while [ $# -gt 0 ]; do [ "$1" = --digestfile ] && echo {DIGEST} >"$2"; shift; done; true'


@pytest.fixture
def install_tools(tmp_path, monkeypatch):
    """Return a function that installs fake build tools on an empty PATH, and returns a reader of their call log."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def install_scripts(**scripts):
        for name, script in scripts.items():
            (tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho "{name} $*" >>{tmp_path}/log\n{script}')
            (tmp_path / "bin" / name).chmod(0o755)
        return lambda: (tmp_path / "log").read_text().splitlines()

    return install_scripts


def test_build_continues_after_failure_and_skips_up_to_date_images(tmp_path, install_tools, capsys):
    read_calls, suite = install_tools(docker=FAKE_DOCKER), tmp_path / "suite"
    write_task(suite / "broken", files=DOCKERFILE_ONLY)
    write_task(suite / "My Sort", files=DOCKERFILE_ONLY)
    write_task(suite / "pulled")
    assert not build_images(suite, "registry.example/team/", (), ())
    out, err = capsys.readouterr()
    assert "broken failed: docker build exited with 3: no [2Jluck\n1 built, 0 up to date, 1 failed\n" in out
    assert "\x1b" not in out + err
    assert next(read_tasks(suite, {})).image == f"registry.example/team/my-sort@{DIGEST}"

    earlier_calls = read_calls()
    assert (build_images(suite, "registry.example/team", (), ["broken"]), read_calls()) == (True, earlier_calls)
    assert build_images(suite, "registry.example/other", ["My*"], ())
    assert "other/my-sort@" in json.loads((suite / IMAGES_FILE).read_text())["tasks"]["My Sort"]["environment"]["image"]


@pytest.mark.parametrize(
    ("registry", "skips_tls_verification"), [("registry.example", False), ("localhost:5000", True)]
)
def test_build_falls_back_to_podman_without_docker_daemon(tmp_path, install_tools, registry, skips_tls_verification):
    read_calls = install_tools(docker="exit 1", podman=FAKE_PODMAN)
    assert build_images(write_task(tmp_path / "sort", files=DOCKERFILE_ONLY), registry, (), ())
    assert read_calls()[-1].startswith("podman push")
    assert ("--tls-verify=false" in read_calls()[-1]) == skips_tls_verification


@pytest.mark.parametrize(
    ("registry", "expected_error"),
    [
        ("https://registry.example", "--registry must be"),
        ("--push", "--registry must be"),
        ("registry.example", "none is on PATH"),
    ],
)
def test_invalid_registry_or_missing_tool_exits_2(tmp_path, install_tools, capsys, registry, expected_error):
    directory = write_task(tmp_path / "sort", files=DOCKERFILE_ONLY)
    assert run_command(lambda: build_images(directory, registry, (), ())) == 2
    assert expected_error in capsys.readouterr().err
