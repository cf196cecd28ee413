"""Tests that run a task once for each side effect at which the operator can crash or receive an error."""

import asyncio
import itertools
import json

import pytest

from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.controller.errors import RequeueError
from dradar_operator.controller.runtime.notifier import Notifier
from dradar_operator.evidence import layout
from tests.support.simulation.assertions import assert_checksums_match, get_stop_condition
from tests.support.simulation.faults import FAULT_MODES, TARGET_ERRORS, FaultInterceptor, InjectedFault
from tests.support.simulation.operator_process import build_simulated_operator
from tests.support.simulation.run_simulation import RunSimulation


async def inject_fault_at_each_effect(fake_services, check_scenario, target, fault_mode, label_part=""):
    """Run `check_scenario` once per matching side effect, with a fault at that effect. Return the effect count."""
    for effect_index in itertools.count():
        fault = InjectedFault(target, label_part, effect_index, **FAULT_MODES[fault_mode])
        async with RunSimulation.open(fake_services) as simulation:
            simulation.faults.append(fault)
            try:
                await check_scenario(simulation)
                assert (simulation.dradar.violations, simulation.pods) == ([], [])
                assert [start.is_gated for start in simulation.node.agent_starts] == [True]
            except AssertionError as error:
                error.add_note(f"{fault_mode} at {target} effect {effect_index}: {fault.triggered_label}")
                raise
        if fault.triggered_label is None:
            break
    return effect_index


async def check_successful_task(simulation):
    task = await simulation.run_campaign()
    # The contract forbids an automatic retry of a failed request that precedes the task.
    if task is None and get_stop_condition(simulation.campaign).reason in ("DRadarUnreachable", "RecommendationFailed"):
        task = await simulation.request_action("resume", simulation.campaign)
    assert (len(simulation.tasks), task.status.score, task.metadata.finalizers) == (1, 1, [])
    assert [submission.fields["execution_id"] for submission in simulation.submissions] == [task.spec.execution_id]
    assert simulation.count_requests("upload") == 1
    assert simulation.count_requests("recommendation") <= simulation.campaign.status.recommendation.requests
    assert_checksums_match(simulation.get_evidence_directory(task))


async def check_upload_budget(simulation):
    simulation.fail_route("upload", times=99, retry_after=20)
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason in ("UploadDeferred", "UploadUnconfirmed")
    assert 1 <= simulation.count_requests("upload") <= 3
    assert min(simulation.get_request_intervals("upload"), default=5) >= 5


async def check_grade_query_budget(simulation):
    simulation.dradar.update_settings(grading_state="queued")
    task = await simulation.run_campaign(budgets={"gradeQueries": 3})
    assert task.status.state == "Waiting:GradePending"
    assert 2 <= simulation.count_requests("lookup") <= 3
    assert min(simulation.get_request_intervals("lookup")) >= 15


async def check_progress_reports(simulation):
    simulation.dradar.update_settings(progress=True)
    task = await simulation.run_campaign()
    (registration,) = simulation.dradar.progress.values()
    phases = [report["phase"] for report in registration.reports]
    assert phases == ["preparing", "executing", "model_exited", "uploading"]
    assert (simulation.count_requests("progress"), simulation.count_requests("upload"), task.status.score) == (4, 1, 1)


@pytest.mark.parametrize("fault_mode", FAULT_MODES)
@pytest.mark.parametrize("target", TARGET_ERRORS)
async def test_fault_repeats_neither_agent_nor_upload(fake_services, target, fault_mode):
    assert await inject_fault_at_each_effect(fake_services, check_successful_task, target, fault_mode) >= 7


@pytest.mark.parametrize("fault_mode", FAULT_MODES)
@pytest.mark.parametrize(("target", "label"), [("dradar", "POST"), ("store", "upload/reply")])
async def test_fault_does_not_reset_upload_budget(fake_services, target, label, fault_mode):
    assert await inject_fault_at_each_effect(fake_services, check_upload_budget, target, fault_mode, label) >= 3


@pytest.mark.parametrize("fault_mode", FAULT_MODES)
@pytest.mark.parametrize(("target", "label"), [("dradar", "/executions/"), ("store", "grading/reply")])
async def test_fault_does_not_reset_grade_query_budget(fake_services, target, label, fault_mode):
    assert await inject_fault_at_each_effect(fake_services, check_grade_query_budget, target, fault_mode, label) >= 3


@pytest.mark.parametrize("fault_mode", ["crash-before", "crash-after"])
async def test_crash_neither_loses_nor_repeats_progress_report(fake_services, fault_mode):
    count = await inject_fault_at_each_effect(fake_services, check_progress_reports, "sidecar", fault_mode, "progress")
    assert count >= 20


@pytest.mark.parametrize("watch_delays", [(0.05, 0.05), (0.01, 0.7), (3, 0.2), (8, 8)])
async def test_concurrent_operators_run_and_upload_each_task_once(simulation, watch_delays):
    for delay in watch_delays:
        simulation.add_operator(delay)
    await simulation.run_campaign(total=4, concurrency=2)
    assert sorted(start.pod_name for start in simulation.node.agent_starts) == ["run-1", "run-2", "run-3", "run-4"]
    uploaded_ids = {submission.fields["execution_id"] for submission in simulation.submissions}
    assert uploaded_ids == {task.spec.execution_id for task in simulation.tasks}
    assert (simulation.campaign.status.scored, simulation.count_requests("upload"), simulation.pods) == (4, 4, [])


async def test_stale_operator_does_not_overwrite_final_evidence(simulation):
    stale_task = None

    def has_ended():
        nonlocal stale_task
        stale_task = next((task for task in simulation.tasks if task.status.stage == "Running"), stale_task)
        return simulation.tasks and simulation.tasks[0].status.has_ended

    simulation.start_campaign()
    await simulation.wait_until(has_ended)
    task = await simulation.wait_until_idle()
    operator = await build_simulated_operator(simulation, FaultInterceptor())
    reconciler = operator.task_controller.build_reconciler(stale_task, Notifier())
    with pytest.raises(RequeueError):
        await reconciler._end_task(ConditionType.HALTED, ConditionDetail("PodLost", "observed by a stale operator"))
    assert_checksums_match(simulation.get_evidence_directory(task))
    assert json.loads((simulation.get_evidence_directory(task) / layout.TASK_FILE).read_bytes())["status"]["score"] == 1


async def test_agent_exit_during_downtime_is_uploaded_with_measured_duration(simulation):
    simulation.restart_delay_seconds = 3600
    simulation.start_campaign()
    await simulation.wait_until(lambda: simulation.tasks and simulation.tasks[0].status.gate)
    await asyncio.sleep(1)
    await simulation.restart_operator()
    await simulation.wait_until_idle()
    assert [submission.fields["elapsed_ms"] for submission in simulation.submissions] == [30_000]
    assert len(simulation.node.agent_starts) == 1
