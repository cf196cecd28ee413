"""Tests of how `status`, `status --watch` and `why` show a pending grade and a pause for a usage limit."""

import asyncio
import json

import pytest

from dradar_operator.api.v1alpha1.run import RecommendationBudget
from dradar_operator.api.v1alpha1.task import RadarTaskSpec
from dradar_operator.cli.views import status


@pytest.fixture(params=["Complete", "Halted"])
def condition_type(cluster, request):
    """Add a run with one pending grade and one halted task. Release 0.1.0 stored a pending grade as Halted."""
    is_legacy = request.param == "Halted"
    run = cluster.add_run(total=2, halted=1 + is_legacy)
    task = cluster.add_task(run, 1, stage="Submitted")
    task.spec.radar = RadarTaskSpec(fingerprint="0" * 32, request_id="0" * 32)
    cluster.set_condition(task, request.param, "GradePending", "The grade is pending.")
    if not is_legacy:
        task.status.state = "Waiting:GradePending"
    cluster.set_condition(cluster.add_task(run, 2, stage="Capturing"), "Halted", "CaptureFailed")
    cluster.set_condition(run, "Complete", "NotAllScored")
    return request.param


@pytest.mark.parametrize("command_line", ["status tonight", "status tonight --watch", "why tonight"])
async def test_pending_grade_is_shown_as_waiting_with_refresh_hint(condition_type, run_cli, command_line):
    stdout = (await run_cli(*command_line.split())).stdout
    pending_lines = [line for line in stdout.splitlines() if "tonight-1" in line]
    assert {("Waiting" in line, "Halted" in line) for line in pending_lines} == {(True, False)}
    count_lines = [line for line in stdout.splitlines() if "0 of 2 graded" in line]
    assert {"1 waiting for a grade, 1 halted" in line for line in count_lines} == {True}
    assert "tonight-2 (Halted:CaptureFailed)" in stdout
    assert stdout.endswith("`kubectl dradar refresh tonight`.\n")


async def test_why_explains_task_with_pending_grade(condition_type, run_cli):
    _, condition_line, hint, *_ = (await run_cli("why", "tonight-1")).stdout.splitlines()
    assert condition_line.startswith("Waiting for ")
    assert condition_line.endswith("(GradePending): The grade is pending.")
    assert hint.endswith("`kubectl dradar refresh tonight-1`.")
    assert "refresh" not in (await run_cli("why", "tonight-2")).stdout


async def test_pending_grade_keeps_json_and_watch_exit_code(condition_type, run_cli):
    task = json.loads((await run_cli("status", "tonight", "-o", "json")).stdout)["tasks"][0]
    assert [condition["type"] for condition in task["status"]["conditions"]] == [condition_type]
    assert (await run_cli("status", "tonight", "--watch")).exit_code == 1


async def test_watch_continues_through_usage_limit_pause(cluster, run_cli, monkeypatch):
    run, message = cluster.add_run(), "New agents start at 2030-01-01 05:00 UTC."
    cluster.set_condition(run, "Blocked", "UsageLimit", message)
    assert f"(UsageLimit): {message}\nThe operator continues automatically" in (await run_cli("why", "tonight")).stdout
    loop, poll_campaign = asyncio.get_running_loop(), status._poll_campaign

    def complete_run():
        run.status.conditions, run.status.scored = [], 1
        cluster.set_condition(run)

    async def poll_then_complete(session, campaign):
        result = await poll_campaign(session, campaign)
        loop.call_soon_threadsafe(complete_run)
        return result

    monkeypatch.setattr(status, "_poll_campaign", poll_then_complete)
    result = await run_cli("status", "tonight", "--watch")
    assert (result.exit_code, f"Blocked:UsageLimit 0 of 1 graded {message}" in result.stdout) == (0, True)


async def test_unstarted_task_and_skill_warning_are_reported(cluster, run_cli):
    skill = {"sha256": "0" * 64, "sizeBytes": 1, "warning": "The skill has changed."}
    run = cluster.add_run(halted=1, unstarted=1, skill=skill)
    cluster.set_condition(cluster.add_task(run, unstarted=True), "Halted", "ImageUnfit")
    stdout = (await run_cli("status", "tonight")).stdout
    assert "1 halted, 1 not counted toward total (no agent started)" in stdout
    assert "Warning: The skill has changed." in stdout
    assert "does not count toward the run's total" in (await run_cli("why", "tonight-1")).stdout


@pytest.mark.parametrize(("scored_count", "expected_exit_code"), [(2, 0), (1, 1)])
async def test_watch_of_exhausted_library_succeeds_if_every_started_task_is_scored(
    cluster, run_cli, scored_count, expected_exit_code
):
    run = cluster.add_run(total=30, created=3, complete=2, halted=1, unstarted=1, scored=scored_count)
    run.metadata.generation = run.status.observed_generation = 1
    run.status.recommendation = RecommendationBudget(task=4, exhausted_generation=1)
    cluster.set_condition(run, "Complete", "LibraryExhausted")
    assert (await run_cli("status", "tonight", "--watch")).exit_code == expected_exit_code


@pytest.mark.parametrize(
    ("reason", "expected_exit_code"), [("UsageLimit", 0), ("IdentityRefused", 0), ("SecretMissing", 1)]
)
async def test_resume_applies_only_to_blocks_that_it_ends(cluster, run_cli, reason, expected_exit_code):
    cluster.set_condition(cluster.add_run(), "Blocked", reason)
    assert (await run_cli("resume", "tonight")).exit_code == expected_exit_code
