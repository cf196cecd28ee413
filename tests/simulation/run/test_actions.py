"""Tests of the actions stop, resume, retry-upload, refresh and recapture. No action runs an agent twice."""

import asyncio
import re

import pytest

from fakes.api_variants import API_VARIANTS
from fakes.state import SCORING_KEY
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.run_node import AgentScenario


@pytest.fixture(autouse=True)
def _assert_no_agent_is_rerun(simulation):
    yield
    pod_names = [start.pod_name for start in simulation.node.agent_starts]
    assert len(pod_names) == len(set(pod_names))


async def test_task_stop_uploads_partial_work_and_affects_no_other_task(simulation):
    simulation.node.agent = AgentScenario(seconds=600)
    simulation.start_campaign(total=2, concurrency=2)
    await simulation.wait_until(lambda: simulation.campaign.status.running == 2)
    await simulation.request_action("stop", simulation.tasks[0])
    assert [task.status.agent.outcome for task in simulation.tasks] == ["Stopped", "Completed"]
    assert [submission.fields["outcome"] for submission in simulation.submissions] == ["interrupted", "completed"]


async def test_stopped_run_starts_no_agent_until_resumed(simulation):
    simulation.start_campaign(total=3)
    await simulation.wait_until(lambda: simulation.campaign.status.running and simulation.campaign.status.waiting)
    await simulation.request_action("stop", simulation.campaign)
    assert [task.status.state for task in simulation.tasks] == ["Complete", "Withdrawn"]
    assert get_stop_condition(simulation.campaign).reason == "Stopped"
    assert len(simulation.node.agent_starts) == 1
    assert simulation.pods == []
    await simulation.request_action("resume", simulation.campaign)
    assert (simulation.campaign.status.state, len(simulation.submissions)) == ("Complete", 3)


async def test_resume_resets_circuit_breaker(simulation):
    simulation.node.agent = AgentScenario(exit_code=1, events=[])
    await simulation.run_campaign(total=4)
    simulation.node.agent = AgentScenario()
    await simulation.request_action("resume", simulation.campaign)
    assert [task.status.agent.outcome for task in simulation.tasks] == ["Failed", "Failed", "Completed", "Completed"]


async def test_retry_upload_uses_corrected_key_and_same_ids(simulation):
    simulation.dradar.update_settings(lookup_checks_key_first=False)
    simulation.set_scoring_key("a-mistyped-scoring-key")
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason == "IdentityRefused"
    simulation.set_scoring_key(SCORING_KEY)
    task = await simulation.request_action("retry-upload", task)
    assert (task.status.score, simulation.submissions[0].fields["request_id"]) == (1, task.spec.radar.request_id)


async def test_retry_upload_grants_one_new_budget(simulation):
    simulation.fail_route("upload", times=99)
    await simulation.request_action("retry-upload", await simulation.run_campaign())
    await simulation.restart_operator()
    await asyncio.sleep(3600)
    assert simulation.count_requests("upload") == 6


async def test_retry_upload_queries_server_before_resending(simulation):
    simulation.fail_route("upload", action="drop_after")
    simulation.fail_route("lookup", times=3)
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason == "UploadUnconfirmed"
    assert (await simulation.request_action("retry-upload", task)).status.score == 1
    assert simulation.count_requests("upload") == 1


@pytest.mark.parametrize("state", ["queued", "error", "pondering"])
async def test_refresh_fetches_late_grade(simulation, state):
    simulation.dradar.update_settings(grading_state=state)
    task = await simulation.run_campaign()
    simulation.dradar.update_settings(grading_state=None)
    task = await simulation.request_action("refresh", task)
    assert (task.status.state, task.status.score, simulation.count_requests("upload")) == ("Complete", 1, 1)
    assert min(simulation.get_request_intervals("lookup")) >= 15


@pytest.mark.parametrize("action", ["retry-upload", "refresh", "recapture"])
async def test_actions_are_rejected_for_graded_task(simulation, action):
    task = await simulation.request_action(action, await simulation.run_campaign())
    assert action in task.status.action_error
    assert (task.status.score, simulation.count_requests("upload"), simulation.count_requests("lookup")) == (1, 1, 1)


@pytest.mark.parametrize("api_variant", API_VARIANTS)
@pytest.mark.parametrize("job", ["commit-1", "capture-1", "verify-bundle-1"])
async def test_recapture_preserves_evidence_of_failed_capture(simulation, api_variant, job):
    simulation.dradar.update_settings(api_variant=api_variant)
    simulation.node.command_results[job] = (1, "input/output error")
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason == "CaptureFailed"
    assert simulation.count_requests("upload") == 0
    assert len(simulation.pods) == 1
    original_files = {
        file: file.read_bytes() for file in simulation.get_evidence_directory(task).glob("*/**/*") if file.is_file()
    }
    assert simulation.get_evidence_directory(task) / "jobs/agent.stdout" in original_files
    task = await simulation.request_action("recapture", task)
    assert (task.status.score, task.status.radar.captures, simulation.pods) == (1, 2, [])
    assert {file: file.read_bytes() for file in original_files} == original_files


async def test_recapture_is_rejected_without_pod(simulation):
    simulation.node.command_results["capture-1"] = (1, "input/output error")
    task = await simulation.run_campaign(keepFailedPodSeconds=60)
    await asyncio.sleep(60)
    assert "Pod" in (await simulation.request_action("recapture", task)).status.action_error


async def test_halt_message_contains_recovery_details(simulation):
    simulation.fail_route("lookup", status=403, code="suspended")
    task = await simulation.run_campaign()
    message = get_stop_condition(task).message
    assert re.search(r" \[stage Submitted.*2030-01-01T00:00:\d\dZ.*Completed.*\]$", message)
    evidence_path = simulation.get_evidence_directory(task).relative_to(simulation.evidence_root)
    ids = (task.spec.execution_id, simulation.submissions[0].submission_id, task.status.radar.bundle_sha256)
    for value in ("403 suspended", *ids, "queued", str(evidence_path)):
        assert value in message
