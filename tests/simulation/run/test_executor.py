"""Tests of the jobs in a DRadarRun task's Pod, and of each agent outcome."""

import asyncio
import json

import pytest

from fakes.api_variants import API_VARIANTS
from fakes.libraries import build_pompeii_package
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.harness import CODEX_PATH
from tests.support.simulation.run_node import PROGRESS_EVENT, AgentScenario

POMPEII = {"library": "pompeii", "inputs": {"claimName": "inputs", "path": "package.tar.gz"}}


def get_job(simulation, name):
    return next(job for job in simulation.node.jobs if job.name == name)


def write_input_package(simulation, content):
    simulation.node.inputs_directory.mkdir(parents=True, exist_ok=True)
    (simulation.node.inputs_directory / "package.tar.gz").write_bytes(content)


@pytest.mark.parametrize("api_variant", API_VARIANTS)
@pytest.mark.parametrize("library", ["deepswe", "pompeii", "tb4", "science"])
async def test_task_is_executed_uploaded_and_graded(simulation, api_variant, library):
    simulation.dradar.update_settings(api_variant=api_variant)
    write_input_package(simulation, build_pompeii_package())
    task = await simulation.run_campaign(**POMPEII if library == "pompeii" else {"library": library})
    assert (task.status.state, task.status.stage, task.status.score) == ("Complete", "Graded", 1)
    (submission,) = simulation.submissions
    assert submission.fields["execution_id"] == task.spec.execution_id
    assert submission.fields["task"] == simulation.dradar.recommended[0].task
    assert (simulation.campaign.status.state, simulation.pods) == ("Complete", [])


async def test_status_stages_are_written_in_order(simulation):
    await simulation.run_campaign()
    statuses = [
        body["status"] for plural, body in simulation.api.history if plural == "dradartasks" and "status" in body
    ]
    stages = " ".join(dict.fromkeys(status["stage"] for status in statuses))
    assert stages == "Preparing Ready Running Capturing Stored Uploading Submitted Graded"


async def test_jobs_run_in_contract_order(simulation):
    await simulation.run_campaign()
    order = ["check-image", "verify-tools", "verify-ca-tools", "check-writable", "prepare-execution", "prepare-ca"]
    order += ["version", "login-status-1", "bind-auth-1", "agent"]
    order += ["commit-1", "collect-1", "patch-digest-1", "capture-1", "pack-1", "verify-bundle-1"]
    assert [job.name for job in simulation.node.jobs if job.name in order] == order


async def test_git_task_runs_with_exact_harness_arguments(simulation):
    await simulation.run_campaign(model="gpt-5.5", effort="low")
    expected = [CODEX_PATH, "exec", "-C", "/app", "-m", "gpt-5.5", "-c", 'model_reasoning_effort="low"', "-"]
    assert get_job(simulation, "agent").argv == expected


async def test_native_task_uses_declared_user_and_no_git(simulation):
    task = await simulation.run_campaign(library="tb4")
    environment, agent = task.spec.environment, get_job(simulation, "agent")
    assert (environment.uid, environment.gid, environment.home, agent.cwd) == (65534, 65534, "/tmp", "/srv/report")
    assert agent.argv[-2:] == ["--skip-git-repo-check", "-"]
    assert [job.name for job in simulation.node.jobs if "git" in job.argv or job.name.startswith("commit")] == []


async def test_separate_ca_helper_runs_only_ca_preflight(simulation):
    simulation.dradar.update_settings(api_variant="angle")
    await simulation.run_campaign()
    scripts = {job.name: job.argv[1] for job in simulation.node.jobs if job.argv[1].endswith("/helper.py")}
    assert [name for name, script in scripts.items() if script != scripts["capture-1"]] == [
        "verify-ca-tools",
        "prepare-ca",
    ]


async def test_bundle_contains_all_logs_and_evidence_retains_originals(simulation):
    task = await simulation.run_campaign()
    logs = {"events.jsonl", "stderr.log", "run-record.json", "rollout-root.jsonl", "rollout-child.jsonl"}
    assert set(simulation.submissions[0].files) == logs | {
        "/logs/artifacts/model.patch",
        "runtime/execution-environment.json",
    }
    stored_names = {file.name for file in simulation.get_evidence_directory(task).rglob("*")}
    assert stored_names >= {
        "CA_PREFLIGHT.json",
        "CAPTURE.json",
        "collection.json",
        "file-00000001",
        "bundle-1",
        "agent.stdout",
    }


@pytest.mark.parametrize(
    ("job", "result", "reason"),
    [
        ("check-image", (1, "no Python"), "ImageUnfit"),
        ("verify-tools", (1, "changed"), "HelperUnverified"),
        ("verify-ca-tools", (1, "changed"), "HelperUnverified"),
        ("check-writable", (1, "uid 0 cannot write to /app"), "ImageUnfit"),
        ("prepare-execution", (1, "a traceback"), "ImageUnfit"),
        ("prepare-execution", (0, "{}"), "ContractUnmet"),
        ("prepare-ca", (1, "no roots"), "CaPreflightFailed"),
        ("prepare-ca", (0, '{"ready_for_model_start": true}'), "CaPreflightFailed"),
        ("login-status-1", (1, ""), "AgentSetupFailed"),
        ("bind-auth-1", (1, "refused"), "BindAuthFailed"),
        ("bind-auth-1", (0, "{}"), "ContractUnmet"),
    ],
)
async def test_failed_preparation_starts_no_agent_and_retains_pod_until_deadline(simulation, job, result, reason):
    simulation.node.command_results["run-1", job] = result
    task = await simulation.run_campaign(keepFailedPodSeconds=600)
    started_pods = [start.pod_name for start in simulation.node.agent_starts]
    assert get_stop_condition(task).reason == reason
    assert started_pods == ["run-2"]
    assert [pod.name for pod in simulation.pods] == ["run-1"]
    assert job in json.loads((simulation.get_evidence_directory(task) / "jobs.json").read_bytes())
    await asyncio.sleep(600)
    assert (simulation.pods, len(simulation.tasks), simulation.count_requests("recommendation")) == ([], 2, 2)


@pytest.mark.parametrize(("exit_code", "ready"), [(0, False), (1, True)])
async def test_ca_preflight_requires_exit_code_and_receipt(simulation, exit_code, ready):
    simulation.node.command_results["prepare-ca"] = (exit_code, "")
    receipt = json.dumps({"ready_for_model_start": ready}).encode()
    simulation.node.image_files["/dradar-evidence/ca-preflight/CA_PREFLIGHT.json"] = receipt
    assert get_stop_condition(await simulation.run_campaign()).reason == "CaPreflightFailed"
    assert simulation.node.agent_starts == []


async def test_invalid_input_package_blocks_task_until_replaced(simulation):
    write_input_package(simulation, build_pompeii_package()[::-1])
    task = await simulation.run_campaign(**POMPEII)
    assert (task.status.state, simulation.node.agent_starts) == ("Blocked:InputsMissing", [])
    write_input_package(simulation, build_pompeii_package())
    await simulation.wait_for_stage("Graded")


@pytest.mark.parametrize(
    ("agent", "outcome", "expected_fields"),
    [
        (AgentScenario(), "Completed", ("completed", 0, 30_000, None)),
        (AgentScenario(exit_code=2), "Failed", ("failed", 2, 30_000, "agent_failed")),
        (AgentScenario(seconds=28_800), "TimedOut", ("interrupted", 143, 7_200_000, "agent_timed_out")),
    ],
)
async def test_upload_reports_measured_agent_outcome(simulation, agent, outcome, expected_fields):
    simulation.node.agent = agent
    task = await simulation.run_campaign()
    uploaded_fields = simulation.submissions[0].fields
    assert (
        uploaded_fields["outcome"],
        uploaded_fields["exit_code"],
        uploaded_fields["elapsed_ms"],
        (uploaded_fields["failure"] or {}).get("code"),
    ) == expected_fields
    assert task.status.agent.outcome == outcome
    assert uploaded_fields["harness_version"] == "1.2.3"
    assert len(simulation.node.agent_starts) == 1


async def test_unconfirmed_exit_is_not_captured_or_uploaded(simulation):
    simulation.node.agent = AgentScenario(seconds=99, survives_kill=True)
    task = await simulation.run_campaign(timeLimitSeconds=60)
    assert get_stop_condition(task).reason == "ExitUnconfirmed"
    assert task.status.agent.outcome == "Unconfirmed"
    assert len(simulation.pods) == 1
    for action in ("recapture", "retry-upload", "refresh"):
        assert action in (await simulation.request_action(action, task)).status.action_error
    assert (simulation.node.jobs[-1].name, simulation.count_requests("upload")) == ("agent", 0)


@pytest.mark.parametrize("is_operator_down", [False, True])
async def test_pod_lost_after_start_gate_is_not_replaced(simulation, is_operator_down):
    simulation.start_campaign()
    await simulation.wait_for_stage("Running")
    await asyncio.sleep(5)
    if is_operator_down:
        simulation.crash_operator()
    simulation.remove_pod()
    task = await simulation.wait_until_idle()
    assert (get_stop_condition(task).reason, task.status.agent.outcome) == ("PodLost", "Unconfirmed")
    assert (len(simulation.node.agent_starts), simulation.count_requests("upload")) == (1, 0)
    assert len({body["metadata"]["uid"] for plural, body in simulation.api.history if plural == "pods"}) == 1


@pytest.mark.parametrize(
    ("exit_code", "events", "start_count", "reason"),
    [
        (1, [], 2, "RepeatedFailure"),
        (
            1,
            [PROGRESS_EVENT, {"type": "turn.failed", "error": {"message": "You hit your usage limit"}}],
            1,
            "QuotaExhausted",
        ),
        (1, [{"type": "turn.failed", "error": {"message": "401 Unauthorized"}}], 1, "LoginRejected"),
        (1, [PROGRESS_EVENT], 4, None),
        (1, [{"type": "item.completed", "item": {"type": "agent_message", "text": "usage limit"}}], 4, None),
    ],
)
async def test_circuit_breaker_uses_structured_agent_events(simulation, exit_code, events, start_count, reason):
    simulation.node.agent = AgentScenario(exit_code=exit_code, events=events)
    await simulation.run_campaign(total=4)
    halt = get_stop_condition(simulation.campaign)
    assert (halt and halt.reason) == reason
    assert len(simulation.node.agent_starts) == start_count
    assert len(simulation.submissions) == start_count


async def test_rejected_uploads_trip_circuit_breaker(simulation):
    simulation.fail_route("upload", status=422, times=99)
    await simulation.run_campaign(total=8)
    assert get_stop_condition(simulation.campaign).reason == "RepeatedFailure"
    # The third agent had its slot before the second upload was refused.
    assert len(simulation.node.agent_starts) == 3


async def test_queued_grading_does_not_trip_circuit_breaker(simulation):
    simulation.dradar.update_settings(grading_state="queued")
    await simulation.run_campaign(total=4, budgets={"gradeQueries": 1})
    assert (get_stop_condition(simulation.campaign), len(simulation.submissions)) == (None, 4)
