"""Tests of progress reports, sent by the fake helper. The fake server validates their sequence, headers and rate."""

import asyncio
import itertools

import pytest

from fakes.api_variants import API_VARIANTS
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.faults import InjectedFault
from tests.support.simulation.run_node import AgentScenario


@pytest.fixture(autouse=True)
def _offer_progress(simulation):
    simulation.dradar.update_settings(progress=True)


def list_reports(simulation):
    return [report for registration in simulation.dradar.progress.values() for report in registration.reports]


def format_phases(simulation):
    return " ".join(report["phase"] for report in list_reports(simulation))


async def start_agent(simulation, **spec):
    simulation.start_campaign(**spec)
    await simulation.wait_for_stage("Running")
    await asyncio.sleep(5)


async def test_progress_is_off_if_server_does_not_offer_it(simulation):
    simulation.dradar.update_settings(progress=False)
    task = await simulation.run_campaign()
    assert task.status.radar.progress.startswith("Off")
    assert simulation.count_requests("progress") == 0
    assert not simulation.node.pods["run-1"].container.resolve_path("/dradar-private/progress").exists()


@pytest.mark.parametrize("api_variant", API_VARIANTS)
async def test_each_phase_is_reported_with_execution_id(simulation, api_variant):
    simulation.dradar.update_settings(api_variant=api_variant)
    simulation.node.agent = AgentScenario(seconds=150)
    task = await simulation.run_campaign()
    assert format_phases(simulation) == "preparing executing executing executing model_exited uploading"
    assert (list(simulation.dradar.progress), task.status.score, simulation.pods) == ([task.spec.execution_id], 1, [])
    assert not any("tokens" in report for report in list_reports(simulation))


async def test_queued_task_does_not_report_executing(simulation):
    await start_agent(simulation, total=2)
    assert format_phases(simulation) == "preparing executing preparing"


async def test_long_task_spaces_heartbeats_and_reports_final_phases(simulation):
    simulation.node.agent = AgentScenario(seconds=28_000, exit_code=1)
    await simulation.run_campaign(timeLimitSeconds=28_000)
    times = [report["client_monotonic_ms"] for report in list_reports(simulation)]
    assert 120 < len(times) <= 128
    assert max(after - before for before, after in itertools.pairwise(times)) < 240_000
    assert format_phases(simulation).endswith("executing model_exited model_failed uploading")


async def test_stopped_is_final_phase_despite_upload(simulation):
    await start_agent(simulation)
    task = await simulation.request_action("stop", simulation.tasks[0])
    assert task.status.radar.progress == "Reporting"
    assert (format_phases(simulation), len(simulation.submissions)) == ("preparing executing stopped", 1)


async def test_unconfirmed_exit_is_not_reported(simulation):
    simulation.node.agent = AgentScenario(survives_kill=True)
    await simulation.run_campaign(timeLimitSeconds=20)
    assert format_phases(simulation) == "preparing executing"


async def test_exit_is_reported_despite_capture_failure(simulation):
    simulation.node.agent = AgentScenario(exit_code=1)
    simulation.node.command_results["capture-1"] = (1, "input/output error")
    await simulation.run_campaign()
    assert format_phases(simulation) == "preparing executing model_exited model_failed"


@pytest.mark.parametrize(
    ("upload_fault", "lookup_fault", "last_phase"),
    [
        ({"status": 422}, None, "upload_error"),
        ({"status": 503, "times": 3}, None, "upload_error"),
        ({"action": "drop_before", "times": 3}, None, "uploading"),
        ({"action": "drop_after"}, {"status": 401}, "uploading"),
    ],
)
async def test_upload_error_is_reported_only_for_confirmed_failure(simulation, upload_fault, lookup_fault, last_phase):
    simulation.fail_route("upload", **upload_fault)
    if lookup_fault:
        simulation.fail_route("lookup", **lookup_fault)
    assert get_stop_condition(await simulation.run_campaign()).type == "Halted"
    assert list_reports(simulation)[-1]["phase"] == last_phase


@pytest.mark.parametrize(
    ("fault", "delay_seconds"),
    [({"status": 503}, 5), ({"status": 429, "retry_after": 12}, 12), ({"action": "drop_after"}, 5)],
)
async def test_failed_report_is_retried_unchanged_after_delay(simulation, fault, delay_seconds):
    simulation.fail_route("progress", **fault)
    await simulation.run_campaign()
    assert simulation.get_request_intervals("progress")[0] == delay_seconds
    assert format_phases(simulation) == "preparing executing model_exited uploading"


@pytest.mark.parametrize(
    ("fault", "request_count"),
    [
        *(({"status": status}, 1) for status in (307, 401, 403, 409, 413, 422)),
        ({"action": "html"}, 1),
        ({"status": 429, "retry_after": 31}, 1),
        ({"status": 503, "retry_after": 20}, 2),
        ({"status": 503}, 3),
        ({"action": "drop_before"}, 3),
    ],
)
async def test_persistent_progress_error_ends_only_reporting(simulation, fault, request_count):
    simulation.node.agent = AgentScenario(seconds=200)
    await start_agent(simulation)
    simulation.fail_route("progress", times=99, **fault)
    task = await simulation.wait_until_idle()
    assert task.status.radar.progress.startswith("Ended")
    assert (simulation.count_requests("progress"), task.status.score) == (2 + request_count, 1)


@pytest.mark.parametrize(
    ("status", "reason", "start_count"), [(401, "IdentityRefused", 0), (403, "IdentityRefused", 0), (422, None, 1)]
)
async def test_only_identity_rejection_halts_task_before_agent(simulation, status, reason, start_count):
    simulation.fail_route("progress", status=status)
    halt = get_stop_condition(await simulation.run_campaign())
    assert (halt and halt.reason, len(simulation.node.agent_starts)) == (reason, start_count)


@pytest.mark.parametrize("command", ["progress-prepare-1", "progress-request-3", "progress-check"])
async def test_helper_failure_ends_only_reporting_and_its_output_is_hidden(simulation, command):
    simulation.node.command_results[command] = (2, "Traceback: private request")
    task = await simulation.run_campaign()
    assert task.status.score == 1
    assert task.status.radar.progress.startswith("Ended")
    assert "code 2" in task.status.radar.progress
    assert "private request" not in task.status.radar.progress


async def test_higher_server_revision_is_read_once_and_ends_reporting(simulation):
    simulation.node.command_results["progress-send-2-1"] = (0, '{"state": "ADVANCED"}')
    task = await simulation.run_campaign()
    assert simulation.count_requests("progress_view") == 1
    assert simulation.count_requests("progress") == 1
    assert task.status.score == 1
    assert "ADVANCED" in task.status.radar.progress


async def test_deleted_secret_ends_reporting_but_not_capture(simulation):
    simulation.node.command_results["progress-send-3-1"] = (0, '{"state": "ADVANCED"}')
    await start_agent(simulation)
    simulation.delete_secret("scoring")
    task = await simulation.wait_until_idle()
    assert (task.status.stage, task.status.radar.progress[:5]) == ("Stored", "Ended")


async def test_registration_mismatch_prevents_upload(simulation):
    simulation.node.command_results["progress-check"] = (1, '{"error": {"code": "registration_mismatch"}}')
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason == "ProgressMismatch"
    assert "retry-upload" in (await simulation.request_action("retry-upload", task)).status.action_error
    assert simulation.count_requests("upload") == 0


async def test_sequence_and_clock_survive_operator_restart(simulation):
    simulation.node.agent, simulation.restart_delay_seconds = AgentScenario(seconds=400), 350
    await start_agent(simulation)
    await simulation.restart_operator()
    await simulation.wait_until_idle()
    assert format_phases(simulation) == "preparing executing executing model_exited uploading"


async def test_stale_executing_phase_is_not_reported_after_crash(simulation):
    simulation.restart_delay_seconds = 300
    simulation.faults.append(InjectedFault("sidecar", "progress-prepare-2"))
    task = await simulation.run_campaign()
    assert ("executing" in format_phases(simulation), task.status.score) == (False, 1)


async def test_pod_replacement_changes_clock_and_ends_reporting(simulation):
    await start_agent(simulation, total=2)
    simulation.remove_pod("run-2")
    await simulation.wait_until_idle()
    second_task = simulation.tasks[1]
    assert (len(simulation.dradar.progress[second_task.spec.execution_id].reports), second_task.status.score) == (1, 1)
    assert "clock" in second_task.status.radar.progress
