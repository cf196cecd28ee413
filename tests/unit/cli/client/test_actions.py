"""Tests of the commands that request an action by annotation."""

import pytest

from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.cli.client import actions


def acknowledge_request(task, refusal=None):
    task.status.handled = {key.partition("/")[2]: value for key, value in task.metadata.annotations.items()}
    task.status.action_error = refusal


@pytest.fixture
def halted_task(cluster):
    task = cluster.add_task(cluster.add_run())
    cluster.set_condition(task, "Halted")
    return task


async def test_resume_requires_halted_run(cluster, run_cli, get_error):
    run = cluster.add_run()
    assert "not halted" in await get_error("resume", "tonight")
    assert "would be" in (await run_cli("-n=team", "stop", "tonight", "--dry-run=client")).stdout
    assert (await run_cli("stop", "tonight")).exit_code == 0
    cluster.set_condition(run, "Halted")
    assert (await run_cli("resume", "tonight")).exit_code == 0
    assert cluster.patches == [("tonight", "dradar.dev/stop"), ("tonight", "dradar.dev/resume")]


@pytest.mark.parametrize("action", ["retry-upload", "refresh", "recapture"])
async def test_recovery_action_requires_ended_task(cluster, halted_task, run_cli, get_error, action):
    cluster.add_task(cluster.objects["dradarruns", "team", "tonight"], 2)
    cluster.on_patch = acknowledge_request
    assert "still in progress" in await get_error(action, "tonight-2")
    assert (await run_cli(action, halted_task.name)).stdout == f"dradartask/tonight-1: {action} requested\n"
    assert cluster.patches == [("tonight-1", f"dradar.dev/{action}")]


async def test_stop_and_resume_reject_ended_task(cluster, halted_task, get_error):
    assert "no agent to stop" in await get_error("stop", halted_task.name)
    assert "never runs twice" in await get_error("resume", halted_task.name)
    assert cluster.patches == []


async def test_operator_rejection_is_sanitized(cluster, halted_task, get_error):
    cluster.on_patch = lambda task: acknowledge_request(task, "Cannot:\n\x1b[2J[red]\u202egone")
    assert await get_error("recapture", halted_task.name) == "error: Cannot: [2J[red] gone\n"


async def test_unacknowledged_request_times_out(halted_task, get_error, monkeypatch):
    monkeypatch.setattr(actions, "ACKNOWLEDGEMENT_TIMEOUT_SECONDS", 0.01)
    assert "the request remains pending" in await get_error("refresh", halted_task.name)


@pytest.fixture
def mixed_run(cluster):
    """A run with a task in each state that affects eligibility, numbered from 1 in this order."""
    run = cluster.add_run(total=10)
    states = [
        ("Graded", "Complete", "Graded"),
        ("Submitted", "Complete", "GradePending"),
        ("Submitted", "Halted", "GradePending"),
        ("Uploading", "Halted", "UploadRejected"),
        ("Stored", "Halted", "IdentityRefused"),
        ("Submitted", "Halted", "AdapterUnavailable"),
        ("Stored", "Halted", "ProgressMismatch"),
        ("Capturing", "Halted", "CaptureFailed"),
    ]
    for number, (stage, condition_type, reason) in enumerate(states, 1):
        cluster.set_condition(cluster.add_task(run, number, stage=stage), condition_type, reason)
    cluster.add_task(run, 9, stage="Submitted")
    deleted_task = cluster.add_task(run, 10, stage="Uploading")
    cluster.set_condition(deleted_task, "Halted", "Deleted")
    deleted_task.metadata.deletion_timestamp = cluster.now
    cluster.set_condition(cluster.add_task(cluster.add_run("other"), stage="Submitted"), "Halted", "AdapterUnavailable")
    cluster.on_patch = acknowledge_request


@pytest.mark.parametrize(("action", "numbers"), [("refresh", [2, 3, 6]), ("retry-upload", [4, 5, 6])])
async def test_run_recovery_requests_each_eligible_task(cluster, mixed_run, run_cli, action, numbers):
    names = [f"tonight-{number}" for number in numbers]
    dry_run = await run_cli(action, "tonight", "--dry-run")
    assert dry_run.stdout.splitlines() == [
        f"dradartask/{name}: {action} would be requested (dry run)" for name in names
    ]
    assert cluster.patches == []
    result = await run_cli(action, "run/tonight")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [f"dradartask/{name}: {action} requested" for name in names]
    assert sorted(cluster.patches) == [(name, f"dradar.dev/{action}") for name in names]


async def test_run_recovery_continues_after_rejection_and_timeout(cluster, mixed_run, run_cli, monkeypatch):
    def reject_or_ignore(task):
        if task.name != "tonight-3":
            acknowledge_request(task, "Cannot refresh." if task.name == "tonight-2" else None)

    monkeypatch.setattr(actions, "ACKNOWLEDGEMENT_TIMEOUT_SECONDS", 0)
    cluster.on_patch = reject_or_ignore
    result = await run_cli("refresh", "tonight")
    assert (result.exit_code, result.stdout) == (1, "dradartask/tonight-6: refresh requested\n")
    rejection, timeout, summary = result.stderr.splitlines()
    assert rejection == "dradartask/tonight-2: Cannot refresh."
    assert timeout.startswith("dradartask/tonight-3: the operator did not acknowledge refresh")
    assert summary.endswith("for 2 of 3 eligible tasks")


@pytest.mark.parametrize(
    ("action", "stage", "expected_reason"),
    [
        ("refresh", "Uploading", "not uploaded (use retry-upload)"),
        ("refresh", "Preparing", "without a stored result"),
        ("retry-upload", "Submitted", "already uploaded (use refresh)"),
    ],
)
async def test_run_recovery_explains_why_no_task_is_eligible(cluster, get_error, action, stage, expected_reason):
    run = cluster.add_run(total=4)
    assert (await get_error(action, "tonight")).endswith(": the run has no tasks\n")
    cluster.add_task(run, 1)
    cluster.set_condition(cluster.add_task(run, 2, stage="Graded"))
    for number in (3, 4):
        cluster.set_condition(cluster.add_task(run, number, stage=stage), "Halted")
    assert await get_error(action, "tonight") == (
        f"error: no task of tonight is eligible for {action}: "
        f"2 {expected_reason}, 1 still in progress, 1 already graded\n"
    )
    assert cluster.patches == []


async def test_recovery_rejects_unsupported_campaign(cluster, get_error):
    cluster.add_run()
    cluster.add_campaign(DRadarEval, {"tasks": {"upload": "0" * 64}, "harnesses": ["nop"]}, "e")
    assert "recapture does not apply to a DRadarRun" in await get_error("recapture", "tonight")
    assert "refresh does not apply to a DRadarEval" in await get_error("refresh", "e")
