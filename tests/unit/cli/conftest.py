"""Fixtures that run `kubectl dradar` in process, offline or against a fake API server."""

import asyncio
import json
import os

import pytest
import typer.main
import typer.testing
from typer.testing import CliRunner

from dradar_operator.cli import prompts
from dradar_operator.cli.app import app
from dradar_operator.cli.client import actions
from dradar_operator.cli.views import logs, status
from tests.support.evidence_api_fixture import open_evidence_api

COMMAND = typer.main.get_command(app)


@pytest.fixture(autouse=True)
def _fast_startup(monkeypatch):
    """Reuse the command tree and skip loading the system's CAs; either takes longer than most tests."""
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    monkeypatch.setattr(typer.testing, "_get_command", lambda _app: COMMAND)


@pytest.fixture
def run_offline(tmp_path, monkeypatch):
    """Return a function that runs a command without a cluster. `answers` simulates input at a terminal."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))

    def invoke_command(*arguments, answers=None, stdin=None):
        monkeypatch.setattr(prompts, "has_terminal", lambda: answers is not None)
        input_text = "".join(f"{answer}\n" for answer in answers) if answers else stdin
        return CliRunner().invoke(app, arguments, input=input_text, catch_exceptions=False)

    return invoke_command


@pytest.fixture
async def cluster(tmp_path):
    async with open_evidence_api(tmp_path / "store") as cluster:
        yield cluster


@pytest.fixture
def write_kubeconfig(tmp_path, cluster):
    """Return a function that writes the kubeconfig, with optional overrides, and returns its path."""

    def write_file(cluster_fields=None, user=None):
        content = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "team"}}],
            "clusters": [
                {"name": "test", "cluster": {"server": str(cluster.api_server.make_url("")), **(cluster_fields or {})}}
            ],
            "users": [{"name": "test", "user": user or {"token": "s3cr3t"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(content))
        return tmp_path / "kubeconfig"

    return write_file


@pytest.fixture
def run_cli(run_offline, write_kubeconfig, monkeypatch):
    """Return a function that runs a command against `cluster`, in a thread because it starts its own event loop."""
    for module in (actions, logs, status):
        monkeypatch.setattr(module, "POLL_INTERVAL_SECONDS", 0.005)
    path = write_kubeconfig()

    async def invoke_command(*arguments, **input_options):
        return await asyncio.to_thread(run_offline, "--kubeconfig", str(path), *arguments, **input_options)

    return invoke_command


@pytest.fixture
def get_error(run_cli):
    """Return a function that asserts that a command exits 1 with a one-line error, and returns that line."""

    async def invoke_command(*arguments):
        result = await run_cli(*arguments)
        assert (result.exit_code, result.stderr.count("\n"), result.stderr[:7]) == (1, 1, "error: "), result.output
        return result.stderr

    return invoke_command
