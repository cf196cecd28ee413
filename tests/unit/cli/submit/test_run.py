"""Tests of `run` and `options`."""

import json
import re
from datetime import timedelta

import pytest

from dradar_operator.api.http.discovery import RadarOptions
from tests.support.evidence_api_fixture import DISCOVERY_ROLE_PATH

DEFAULT_SECRETS = {"scoringSecret": "my-dradar", "modelSecret": "my-codex"}


@pytest.fixture(autouse=True)
def harnesses(cluster):
    cluster.add_harness("codex", login={"path": "/auth.json"})
    cluster.add_harness("pi", cli="pi", gateway={})
    cluster.add_harness("mine", "team", login={"path": "/auth.json"})
    cluster.add_harness("theirs", "other", login={"path": "/auth.json"})
    cluster.objects_by_path["/api/v1/namespaces/team/secrets/my-dradar"] = {}


async def test_run_prompts_in_contract_order_then_for_missing_secret(cluster, run_cli, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "absent")
    result = await run_cli("run", answers=["pi", "2", "pompeii", "TB4", "1", "high", "0", "5", "", "sk-key"])
    selected = {"harness": "mine", "library": "tb4", "model": "sol", "effort": "high", "total": 5, "concurrency": 1}
    assert cluster.applied_manifests[0]["spec"] == DEFAULT_SECRETS | selected
    assert re.search(r"dradarrun/tb4-\d{4}-\d{6} created", result.stdout)
    assert "2. tb4  2 of 3 tasks available" in result.stderr
    assert list(cluster.objects_by_path["/api/v1/namespaces/team/secrets/my-codex"]["data"]) == ["OPENAI_API_KEY"]


async def test_run_omits_skipped_model(run_cli):
    command_line = "run --harness codex --library tb4 --total 2 --concurrency 2 --dry-run -o json"
    stdout = (await run_cli(*command_line.split(), answers=[""])).stdout
    assert {"model", "effort"}.isdisjoint(json.loads(stdout[stdout.index("{") :])["spec"])


@pytest.mark.parametrize(
    ("command_line", "expected_error"),
    [
        ("", "missing --total"),
        ("--effort high", "missing --model"),
        ("--model moon", "--model must be one of [sol], got 'moon'"),
        ("--library pompeii", "currently closed: 0 of 3"),
    ],
)
async def test_invalid_option_creates_no_run(cluster, run_cli, command_line, expected_error):
    assert expected_error in (await run_cli("run", *command_line.split())).stderr
    assert cluster.applied_manifests == []


async def test_run_is_created_when_options_are_unavailable(cluster, run_cli, get_error):
    cluster.radar.options = RadarOptions(problem="DRadar is unavailable.")
    assert "DRadar is unavailable." in await get_error("options")
    stderr = (await run_cli("run", "--total", "1")).stderr
    assert ("neither listed nor validated" in stderr, "login --model-secret my-codex" in stderr) == (True, True)
    assert cluster.applied_manifests[0]["spec"] == DEFAULT_SECRETS | {"total": 1}
    cluster.objects_by_path[DISCOVERY_ROLE_PATH] = 403
    assert "not installed" in await get_error("options")


async def test_options_are_cached_for_one_minute(cluster, run_cli):
    for seconds in (0, 59, 1):
        cluster.now += timedelta(seconds=seconds)
        lines = [row.split() for row in (await run_cli("options")).stdout.splitlines()]
    assert lines[1:4] == [["codex", "codex", "run"], ["mine", "codex", "run"], ["pi", "pi", "eval,", "evolve"]]
    assert (lines[-1][:5], cluster.radar.requests) == (["pompeii", "no", "0", "of", "3"], ["offer"] * 2)


async def test_login_output_does_not_enter_printed_manifest(run_cli, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "absent")
    result = await run_cli("run", "-o", "json", answers=["", "", "", "1", "", "sk-key"])
    assert ("my-codex created" in result.stderr, "created" in result.stdout) == (True, False)
