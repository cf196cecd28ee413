"""Tests of the warnings that `run` prints before it creates a run."""

import json
import time

import pytest

from dradar_operator.api.http.discovery import RadarOptions
from dradar_operator.cli.client.secrets import encode_secret_data
from tests.unit.cli.test_credentials import SECRETS_PATH, make_auth_json

LOGIN_PATH = f"{SECRETS_PATH}/my-codex"


@pytest.fixture(autouse=True)
def _run_prerequisites(cluster):
    cluster.add_harness("codex", login={"path": "/auth.json"})
    cluster.objects_by_path[f"{SECRETS_PATH}/my-dradar"] = {}
    cluster.objects_by_path[LOGIN_PATH] = {"data": encode_secret_data({"OPENAI_API_KEY": b"sk-key"})}
    cluster.radar.options.libraries["deepswe"].available = 3


@pytest.fixture
def get_warnings(cluster, run_cli):
    """Return a function that runs `run`, asserts that it creates the run, and returns its warnings."""

    async def start_run(*flags, **input_options):
        result = await run_cli("run", *flags, **input_options)
        assert (result.exit_code, len(cluster.applied_manifests)) == (0, 1), result.output
        assert "warning" not in result.stdout
        return [line for line in result.stderr.splitlines() if "warning: " in line]

    return start_run


def make_login(*, valid_hours):
    return make_auth_json(time.time() + valid_hours * 3600).encode()


@pytest.mark.parametrize(("total", "available", "warning_count"), [(3, 3, 0), (4, 3, 1), (4, None, 0)])
async def test_run_warns_if_total_exceeds_available_tasks(cluster, get_warnings, total, available, warning_count):
    cluster.radar.options.libraries["deepswe"].available = available
    expected = "warning: total is 4, but library deepswe has only 3 available tasks"
    assert [line[: len(expected)] for line in await get_warnings("--total", str(total))] == [expected] * warning_count


@pytest.mark.parametrize(
    ("flags", "expected_hours"),
    [
        ("--total 2", None),
        ("--total 3", "6.0"),
        ("--total 3 --concurrency 0", "6.0"),
        ("--total 3 --concurrency 2", None),
        ("--total 3 --concurrency 2 --time-limit 10800", "6.0"),
        ("--total 1 --time-limit 17700", "4.9"),  # The operator also requires a margin of ten minutes.
    ],
)
async def test_run_warns_if_login_expires_before_worst_case(cluster, get_warnings, flags, expected_hours):
    cluster.objects_by_path[LOGIN_PATH] = {"data": encode_secret_data({"auth.json": make_login(valid_hours=5)})}
    warnings = await get_warnings(*flags.split())
    assert [f"can take {expected_hours} hours" in line for line in warnings] == ([True] if expected_hours else [])


async def test_run_warns_about_manifest_values(cluster, get_warnings, tmp_path):
    cluster.objects_by_path[f"{SECRETS_PATH}/short"] = {
        "data": encode_secret_data({"auth.json": make_login(valid_hours=5)})
    }
    spec = {"total": 30, "concurrency": 4, "timeLimitSeconds": 3600, "modelSecret": "short"}
    (tmp_path / "run.json").write_text(json.dumps({"kind": "DRadarRun", "spec": spec}))
    total_warning, login_warning = await get_warnings("-f", "run.json", "-o", "json")
    assert "total is 30" in total_warning
    assert "Secret short expires at" in login_warning
    assert "8.0 hours (total 30, concurrency 4, time limit 3600 s)" in login_warning


async def test_run_warns_about_login_stored_at_prompt(cluster, get_warnings, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "auth.json").write_bytes(make_login(valid_hours=5))
    del cluster.objects_by_path[LOGIN_PATH]
    [warning] = await get_warnings("--total", "3", answers=["", "", "", "", "y"])
    assert "can take 6.0 hours" in warning


async def test_run_checks_login_when_options_are_unavailable(cluster, get_warnings):
    cluster.radar.options = RadarOptions(problem="DRadar is unavailable.")
    cluster.objects_by_path[LOGIN_PATH] = {"data": encode_secret_data({"auth.json": make_login(valid_hours=5)})}
    [warning] = await get_warnings("--total", "30")
    assert "can take 60.0 hours" in warning


@pytest.mark.parametrize("secret", [403, 404, {"data": encode_secret_data({"auth.json": b"not JSON"})}])
async def test_run_skips_login_check_for_unreadable_secret(cluster, get_warnings, secret):
    cluster.objects_by_path[LOGIN_PATH] = secret
    assert await get_warnings("--total", "3") == []
