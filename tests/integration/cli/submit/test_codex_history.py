"""Tests of `evolve --from-codex-history`, which reads the project with Git."""

import io
import json
import re
import tarfile

import pytest
from typer.testing import CliRunner

from dradar_operator.cli import prompts
from dradar_operator.cli.app import app
from dradar_operator.cli.submit.submitter import CampaignSubmitter
from tests.integration.formats.test_codex_history import run_git, write_rollout

AGENT_FLAGS = ["--harness", "codex", "--model", "m", "--base-url", "https://llm.example.com/v1", "--unpriced"]


@pytest.fixture
def run_evolve(tmp_path, monkeypatch):
    project, home = tmp_path / "project", tmp_path / "codex"
    (home / "sessions/2026/01/02").mkdir(parents=True)
    project.mkdir()
    for name in ("main.py", ".env", "odd\x1b[2J\nname"):
        (project / name).write_text("content")
    for command in ("init", "add --force .", "commit --message=Start"):
        run_git(project, *command.split())
    for name in ("one", "two", "private"):
        write_rollout(home, name, project, run_git(project, "rev-parse", "HEAD"))
    monkeypatch.setenv("CODEX_HOME", str(home))
    monkeypatch.chdir(project)
    command_line = ["evolve", "--from-codex-history", "--image", "tools:1", "--exclude", "private"]
    return lambda *arguments, stdin=None: CliRunner().invoke(
        app, [*command_line, *arguments], input=stdin, catch_exceptions=False
    )


@pytest.fixture
def submitted_builders(monkeypatch):
    builders = []
    monkeypatch.setattr(
        CampaignSubmitter, "submit_campaign", lambda submitter, _name: builders.append(submitter.builder)
    )
    return builders


def test_history_preview_matches_upload(run_evolve, submitted_builders):
    listing = run_evolve("--dry-run").stdout
    assert (submitted_builders, "private" in listing, listing.replace("\n", "").isprintable()) == ([], False, True)
    assert run_evolve(*AGENT_FLAGS, "--yes").stdout == listing
    with tarfile.open(fileobj=io.BytesIO(submitted_builders[0].uploads[0].content)) as archive:
        files = [member for member in archive if member.isreg()]
    paths = {json.dumps(file.name.partition("/")[2])[1:-1].replace("\\u00", "\\x") for file in files}
    assert paths == set(re.findall(r"(?m)^ +2  (.*)$", listing))
    assert f"2 sessions, {len(files)} files, {sum(file.size for file in files):,} bytes" in listing
    spec = submitted_builders[0].spec
    assert (spec["split"], spec["coreset"], spec["rollouts"]) == ({"pool": 2, "heldOut": 0}, {"size": 2}, 1)


def test_history_upload_requires_confirmation(run_evolve, submitted_builders, monkeypatch):
    assert "missing --yes" in run_evolve(*AGENT_FLAGS).stderr
    monkeypatch.setattr(prompts, "has_terminal", lambda: True)
    assert "nothing was uploaded" in run_evolve(*AGENT_FLAGS, stdin="\n").stderr
    assert submitted_builders == []
