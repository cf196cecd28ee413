"""Tests of grade polling after an upload, and of each grading state."""

import asyncio

import pytest

from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.run_node import AgentScenario


def get_final_condition(task):
    return next(condition for condition in task.status.conditions if condition.status == "True")


async def test_zero_grade_is_recorded_as_score(simulation):
    simulation.node.agent = AgentScenario(answer="wrong")
    task = await simulation.run_campaign()
    assert get_final_condition(task).reason == "Graded"
    assert task.status.score == 0
    assert simulation.campaign.status.mean_score == 0


async def test_pod_is_deleted_while_grade_is_pending(simulation):
    simulation.dradar.update_settings(grading_delay=550)
    simulation.start_campaign()
    await simulation.wait_for_stage("Submitted")
    await asyncio.sleep(10)
    assert (simulation.pods, simulation.tasks[0].status.score) == ([], None)
    assert (await simulation.wait_until_idle()).status.score == 1


@pytest.mark.parametrize("state", ["queued", "pending", "grading"])
async def test_grade_polling_stops_after_twelve_queries_without_score(simulation, state):
    simulation.dradar.update_settings(grading_state=state)
    task = await simulation.run_campaign()
    assert (task.status.state, task.status.stage, task.status.score) == ("Waiting:GradePending", "Submitted", None)
    assert (get_stop_condition(task), task.status.radar.grading_state) == (None, state)
    assert state in get_final_condition(task).message
    assert simulation.count_requests("lookup") == 12
    assert min(simulation.get_request_intervals("lookup")) == 15
    assert simulation.campaign.status.mean_score is None
    assert sum(simulation.get_request_intervals("lookup")) < 600


@pytest.mark.parametrize(("budgets", "query_count"), [({"gradeQueries": 2}, 2), ({"gradeSeconds": 40}, 3)])
async def test_spec_reduces_grade_query_budget(simulation, budgets, query_count):
    simulation.dradar.update_settings(grading_state="queued")
    await simulation.run_campaign(budgets=budgets)
    assert simulation.count_requests("lookup") == query_count


@pytest.mark.parametrize(
    "state",
    ["error", "model_failed", "invalid", "skipped", "blocked", "evidence_saved", "not_queued", "not_applicable"],
)
async def test_terminal_grading_state_is_reported_with_receipt(simulation, state):
    simulation.dradar.update_settings(grading_state=state)
    task = await simulation.run_campaign()
    assert get_final_condition(task).reason == "NotGraded"
    assert task.status.score is None
    assert simulation.count_requests("lookup") == 1
    for value in (state, "accepted", simulation.submissions[0].submission_id, "Completed"):
        assert value in get_final_condition(task).message


@pytest.mark.parametrize(
    ("state", "reason"), [("pondering", "GradeUnknown"), ("adapter_unavailable", "AdapterUnavailable")]
)
async def test_unexpected_grading_state_halts_task(simulation, state, reason):
    simulation.dradar.update_settings(grading_state=state)
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason == reason
    assert task.status.score is None
    assert simulation.count_requests("lookup") == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 503},
        {"action": "html"},
        {"status": 200, "body": {"execution_id": "another", "grading_state": "graded"}},
    ],
)
async def test_failed_queries_consume_budget_and_report_unknown_state(simulation, fault):
    simulation.fail_route("lookup", times=99, **fault)
    task = await simulation.run_campaign()
    assert (simulation.count_requests("lookup"), task.status.radar.grading_state) == (12, "queued")
    assert "queued" in get_final_condition(task).message
    assert "unknown" in get_final_condition(task).message


@pytest.mark.parametrize(
    ("fault", "expected_intervals"),
    [
        ({"retry_after": 200}, [200]),
        ({"retry_after": 2}, [15]),
        ({"retry_after": 700}, []),
        ({"action": "stall"}, [45]),
    ],
)
async def test_query_delay_is_maximum_of_interval_and_retry_after(simulation, fault, expected_intervals):
    simulation.fail_route("lookup", **fault)
    await simulation.run_campaign()
    assert simulation.get_request_intervals("lookup") == expected_intervals


@pytest.mark.parametrize("status", [401, 403])
async def test_identity_rejection_stops_grade_polling(simulation, status):
    simulation.fail_route("lookup", status=status)
    assert get_stop_condition(await simulation.run_campaign()).reason == "IdentityRefused"
    assert simulation.count_requests("lookup") == 1


async def test_grade_without_score_is_not_zero_and_can_be_refreshed(simulation):
    simulation.fail_route("lookup", status=200, body={"grading": {"state": "graded", "points": 1}})
    task = await simulation.run_campaign()
    assert (get_final_condition(task).reason, task.status.score) == ("GradedWithoutScore", None)
    assert (await simulation.request_action("refresh", task)).status.score == 1


@pytest.mark.parametrize("receipt_fields", [{}, {"status": "accepted", "grading": {"state": "graded"}}])
async def test_receipt_without_score_triggers_grade_query(simulation, receipt_fields):
    simulation.start_campaign()
    await simulation.wait_for_stage("Stored")
    task = simulation.tasks[0]
    ids = {"request_id": task.spec.radar.request_id, "execution_id": task.spec.execution_id}
    simulation.fail_route(
        "upload", status=200, body=ids | {"bundle_sha256": task.status.radar.bundle_sha256} | receipt_fields
    )
    simulation.fail_route("lookup", status=200, body={"grading": {"state": "graded", "score": 0.5}})
    assert (await simulation.wait_until_idle()).status.score == 0.5
