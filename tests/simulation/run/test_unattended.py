"""Tests that a run handles repeats, late grades, usage limits and restarts without a user action."""

import asyncio
import re
from datetime import timedelta, timezone

import pytest

from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.campaigns.run.selection.history import MAX_CONSECUTIVE_UNSTARTED, MAX_PREPARATION_ATTEMPTS
from dradar_operator.controller.sandbox.usage_limits import MAX_CONSECUTIVE_LIMITS
from dradar_operator.kube.client import build_resource_path
from fakes.libraries import LIBRARIES
from fakes.state import SCORING_KEY
from tests.support.simulation.assertions import assert_checksums_match, get_stop_condition
from tests.support.simulation.harness import set_chatgpt_login
from tests.support.simulation.run_node import AgentScenario, build_usage_limit_agent
from tests.support.simulation.virtual_time import EPOCH

HOUR = 3600
TASK_IDS = [task.id for task in LIBRARIES["deepswe"]]
IMAGE_FAILURE = (1, "no Python")
CAPTURE_FAILURE = (1, "input/output error")


@pytest.fixture(autouse=True)
def _assert_no_agent_is_rerun(simulation):
    yield
    titles = {
        body["metadata"]["name"]: body["spec"].get("title") for _, body in simulation.api.history if "spec" in body
    }
    started_titles = [titles[start.pod_name] for start in simulation.node.agent_starts]
    assert len(started_titles) == len(set(started_titles))


async def wait_for_completion(simulation):
    await simulation.wait_until(lambda: simulation.campaign.status.get_true_condition(ConditionType.COMPLETE))
    return simulation.campaign.status.get_true_condition(ConditionType.COMPLETE)


async def wait_for_state(simulation, state):
    await simulation.wait_until(lambda: simulation.campaign.status.state == state)
    return get_stop_condition(simulation.campaign)


def list_run_states(simulation):
    return {body.get("status", {}).get("state") for plural, body in simulation.api.history if plural == "dradarruns"}


def get_task(simulation, number):
    return next(task for task in simulation.tasks if task.spec.number == number)


def set_usage_limit(simulation, pod_name, hours):
    resets_at = simulation.clock.now() + timedelta(hours=hours)
    simulation.node.agents_by_pod[pod_name] = build_usage_limit_agent(resets_at, simulation.clock.now())
    return resets_at


async def test_each_grade_allows_one_search_under_least_graded_selection(simulation):
    simulation.dradar.update_settings(selection="least_graded")
    simulation.node.agent = AgentScenario(seconds=HOUR)
    simulation.start_campaign(total=3, concurrency=2)
    assert "next grade" in (await wait_for_state(simulation, "Blocked:AwaitingNewTask")).message
    await simulation.restart_operator()
    await asyncio.sleep(HOUR / 2)
    assert (simulation.count_requests("recommendation"), simulation.count_requests("options")) == (1 + 20, 1)
    assert (await wait_for_completion(simulation)).reason == "AllScored"
    assert [task.spec.title for task in simulation.tasks] == TASK_IDS[:3]
    assert simulation.count_requests("recommendation") == 3 + 2 * 20


async def test_repeats_do_not_block_run_without_free_slot(simulation):
    simulation.dradar.update_settings(selection="least_graded")
    simulation.node.agent = AgentScenario(seconds=HOUR)
    simulation.start_campaign(total=2)
    await asyncio.sleep(HOUR / 2)
    assert (simulation.campaign.status.state, simulation.count_requests("recommendation")) == ("Active", 1 + 20)


async def test_exhausted_library_completes_run_until_spec_changes(simulation):
    simulation.dradar.update_settings(selection="least_graded", available={"deepswe": 3})
    simulation.start_campaign(total=30)
    completion = await wait_for_completion(simulation)
    assert (completion.reason, simulation.campaign.status.scored) == ("LibraryExhausted", 3)
    assert re.search(r"\b30\b.*\b3\b", completion.message)
    request_count = simulation.count_requests("recommendation")
    simulation.dradar.update_settings(available={})
    await simulation.restart_operator()
    await asyncio.sleep(HOUR)
    assert simulation.campaign.status.state == "Complete"
    assert simulation.count_requests("recommendation") == request_count
    simulation.patch_spec(total=4)
    await simulation.wait_until(lambda: simulation.campaign.status.scored == 4)


async def test_late_grades_leave_tasks_waiting_and_refresh_fetches_them(simulation):
    simulation.dradar.update_settings(selection="least_graded", grading_delay=700)
    simulation.start_campaign(total=3)
    assert re.search(r"pending: 3\b.*kubectl dradar refresh run", (await wait_for_completion(simulation)).message)
    assert {(task.status.stage, task.status.state) for task in simulation.tasks} == {
        ("Submitted", "Waiting:GradePending")
    }
    assert (simulation.campaign.status.halted, simulation.campaign.status.scored) == (0, 0)
    for task in simulation.tasks:
        assert len(list(simulation.get_evidence_directory(task).glob("grading/reply-*.json"))) == 12
        await simulation.request_action("refresh", task)
    assert (await wait_for_completion(simulation)).reason == "AllScored"


async def test_released_grade_pending_halt_stays_final_until_refresh(simulation):
    simulation.dradar.update_settings(grading_state="queued")
    task = await simulation.run_campaign()
    task.status.conditions = []
    task.status.set_condition(
        ConditionType.HALTED, ConditionDetail("GradePending", "As 0.1.0 stored it."), simulation.clock.now()
    )
    task.status.state = "Halted:GradePending"
    simulation.api.handle_request(
        "PUT", f"{build_resource_path(type(task), task.namespace, task.name)}/status", task.to_json()
    )
    simulation.dradar.update_settings(grading_state=None)
    await simulation.restart_operator()
    assert (simulation.campaign.status.halted, simulation.count_requests("lookup")) == (1, 12)
    assert "Grades pending: 1" in (await wait_for_completion(simulation)).message
    assert (await simulation.request_action("refresh", task)).status.state == "Complete"
    assert simulation.campaign.status.scored == 1


async def test_search_without_grade_is_bounded_across_restarts(simulation):
    simulation.dradar.update_settings(selection="least_graded", grading_state="queued")
    simulation.start_campaign(total=2)
    for _ in range(4):
        await asyncio.sleep(HOUR)
        await simulation.restart_operator()
    assert "asks again at" in get_stop_condition(simulation.campaign).message
    assert "swe-01 (run-1, not graded)" in (await wait_for_state(simulation, "Halted:OnlyRepeatsRecommended")).message
    backoff_minutes = [round(gap / 60) for gap in simulation.get_request_intervals("recommendation")[-10:]]
    assert simulation.count_requests("recommendation") == 1 + 2 * 20
    assert backoff_minutes == [1, 2, 4, 8, 16, 32, 60, 60, 60, 60]


@pytest.mark.parametrize("fault", [{"status": 502}, {"action": "html", "status": 503}, {"action": "stall"}])
async def test_transient_error_on_later_options_request_does_not_block_run(simulation, fault):
    simulation.node.agent = AgentScenario(seconds=600)
    simulation.fail_route("options", skip=1, times=99, **fault)
    simulation.start_campaign(total=4)
    await simulation.wait_until(lambda: simulation.count_requests("options") == 2)
    await simulation.restart_operator()
    assert (await wait_for_completion(simulation)).reason == "AllScored"
    assert list_run_states(simulation) <= {None, "Active", "Complete"}


async def test_options_retry_after_survives_restart(simulation):
    simulation.node.agent = AgentScenario(seconds=600)
    simulation.fail_route("options", skip=1, status=429, retry_after=5 * HOUR)
    simulation.start_campaign(total=5)
    await simulation.wait_until(lambda: simulation.campaign.status.scored == 2)
    await simulation.restart_operator()
    await wait_for_completion(simulation)
    assert (simulation.campaign.status.scored, simulation.count_requests("options")) == (5, 2)


@pytest.mark.parametrize("selection", ["least_graded", "rotation"])
async def test_unstarted_task_does_not_count_toward_total(simulation, selection):
    simulation.dradar.update_settings(selection=selection)
    simulation.node.command_results["run-2", "check-image"] = IMAGE_FAILURE
    simulation.start_campaign(total=3)
    assert (await wait_for_completion(simulation)).reason == "AllScored"
    simulation.delete_resource(get_task(simulation, 2))
    await simulation.restart_operator()
    await simulation.wait_until_idle()
    status = simulation.campaign.status
    assert (len(simulation.node.agent_starts), status.unstarted, status.deleted, status.state) == (3, 1, 0, "Complete")


@pytest.mark.parametrize(
    ("selection", "reason", "task_count"),
    [
        ("rotation", "TooManyUnstartedTasks", MAX_CONSECUTIVE_UNSTARTED),
        ("least_graded", "OnlyRepeatsRecommended", MAX_PREPARATION_ATTEMPTS),
    ],
)
async def test_unstarted_tasks_are_bounded_until_resume(simulation, selection, reason, task_count):
    simulation.dradar.update_settings(selection=selection)
    simulation.node.command_results["check-image"] = IMAGE_FAILURE
    simulation.start_campaign(total=1)
    await wait_for_state(simulation, f"Halted:{reason}")
    await simulation.restart_operator()
    await asyncio.sleep(HOUR)
    assert (len(simulation.tasks), simulation.pods) == (task_count, [])
    simulation.node.command_results.clear()
    await simulation.request_action("resume", simulation.campaign)
    assert simulation.campaign.status.scored == 1


async def test_usage_limit_pauses_new_agents_until_reset(simulation):
    resets_at = set_usage_limit(simulation, "run-1", hours=5)
    simulation.start_campaign(total=3)
    assert "2030-01-01 05:01 UTC" in (await wait_for_state(simulation, "Blocked:UsageLimit")).message
    await simulation.wait_until_idle()
    simulation.delete_resource(get_task(simulation, 1))
    await simulation.restart_operator()
    await asyncio.sleep(4 * HOUR)
    assert (len(simulation.node.agent_starts), simulation.pods) == (1, [])
    await wait_for_completion(simulation)
    assert resets_at < get_task(simulation, 2).status.gate.passed_at < resets_at + timedelta(minutes=2)
    assert [submission.fields["outcome"] for submission in simulation.submissions] == [
        "failed",
        "completed",
        "completed",
    ]


async def test_reset_time_is_parsed_in_container_time_zone(simulation):
    now = EPOCH.astimezone(timezone(timedelta(hours=-8)))
    simulation.node.command_results["utc-offset"] = (0, "-0800\n")
    simulation.node.agent = build_usage_limit_agent(now + timedelta(hours=3), now)
    await simulation.run_campaign(total=2)
    assert simulation.campaign.status.paused_until == EPOCH + timedelta(hours=3, minutes=1)


async def test_reset_during_downtime_ends_pause(simulation):
    set_usage_limit(simulation, "run-1", hours=1)
    simulation.restart_delay_seconds = 2 * HOUR
    simulation.start_campaign(total=2)
    await simulation.wait_for_stage("Running")
    await asyncio.sleep(5)
    await simulation.restart_operator()
    await wait_for_completion(simulation)
    assert simulation.campaign.status.scored == 1


async def test_resume_ends_pause_early(simulation):
    set_usage_limit(simulation, "run-1", hours=5)
    await simulation.run_campaign(total=2)
    await simulation.request_action("resume", simulation.campaign)
    assert (simulation.campaign.status.scored, simulation.clock.now() < EPOCH + timedelta(hours=1)) == (1, True)


@pytest.mark.parametrize(
    ("hours", "spec", "utc_offset"),
    [(24 * 9, {}, "+0000"), (-1, {}, "+0000"), (5, {}, "junk"), (5, {"resumeAfterUsageLimit": False}, "+0000")],
)
async def test_usage_limit_halts_on_invalid_reset_time_or_opt_out(simulation, hours, spec, utc_offset):
    set_usage_limit(simulation, "run-1", hours)
    simulation.node.command_results["utc-offset"] = (0, utc_offset)
    await simulation.run_campaign(total=2, **spec)
    assert (simulation.campaign.status.state, len(simulation.node.agent_starts)) == ("Halted:QuotaExhausted", 1)


async def test_forged_usage_limits_are_bounded_and_start_no_extra_agent(simulation):
    for number in range(1, 10):
        set_usage_limit(simulation, f"run-{number}", hours=number)
    simulation.start_campaign(total=9)
    await wait_for_state(simulation, "Halted:QuotaExhausted")
    await asyncio.sleep(24 * HOUR)
    assert (len(simulation.node.agent_starts), simulation.campaign.status.unstarted) == (MAX_CONSECUTIVE_LIMITS, None)


@pytest.mark.parametrize(("seconds_before_recapture", "score"), [(23 * HOUR, 1), (24 * HOUR, None)])
async def test_pod_with_uncaptured_result_is_retained_for_24_hours(simulation, seconds_before_recapture, score):
    simulation.node.command_results["capture-1"] = CAPTURE_FAILURE
    task = await simulation.run_campaign()
    assert (
        simulation.api.list_objects("pods")[0]["spec"]["activeDeadlineSeconds"]
        > 24 * HOUR + 2 * task.spec.time_limit_seconds
    )
    await asyncio.sleep(seconds_before_recapture)
    assert (await simulation.request_action("recapture", task)).status.score == score


@pytest.mark.parametrize("status", [401, 403])
async def test_invalid_scoring_key_blocks_run_before_any_pod_until_corrected(simulation, status):
    simulation.dradar.update_settings(wrong_key_status=status)
    simulation.set_scoring_key("a-mistyped-scoring-key")
    await simulation.run_campaign(total=5)
    await simulation.restart_operator()
    await asyncio.sleep(HOUR)
    assert simulation.campaign.status.state == "Blocked:IdentityRefused"
    assert simulation.node.jobs == []
    assert simulation.pods == []
    assert simulation.count_requests("identity_check") == len(simulation.tasks) == 2
    simulation.set_scoring_key(SCORING_KEY)
    assert (await wait_for_completion(simulation)).reason == "AllScored"


@pytest.mark.parametrize("fault", [{"status": 503}, {"action": "stall"}, {"action": "html"}])
async def test_failed_identity_check_does_not_block_task(simulation, fault):
    simulation.fail_route("identity_check", **fault)
    assert ((await simulation.run_campaign()).status.score, simulation.count_requests("identity_check")) == (1, 1)


async def test_upload_401_halts_run_immediately(simulation):
    simulation.dradar.update_settings(lookup_checks_key_first=False)
    simulation.set_scoring_key("a-mistyped-scoring-key")
    await simulation.run_campaign(total=5, prefetch=0)
    assert (simulation.campaign.status.state, len(simulation.node.agent_starts)) == ("Halted:IdentityRefused", 1)


async def test_expiring_login_blocks_run_between_tasks(simulation):
    set_chatgpt_login(simulation, 6 * HOUR)
    simulation.node.agent = AgentScenario(seconds=HOUR)
    await simulation.run_campaign(total=10)
    assert (simulation.campaign.status.state, simulation.campaign.status.halted) == ("Blocked:LoginExpiring", 0)
    assert simulation.campaign.status.scored == len(simulation.node.agent_starts) == 4


async def test_evidence_is_retained_after_run_deletion(simulation):
    evidence_directory = simulation.get_evidence_directory(await simulation.run_campaign())
    simulation.delete_resource(simulation.campaign)
    await simulation.wait_until(lambda: not simulation.tasks)
    assert (evidence_directory / "packed-1/bundle-1").is_file()
    assert_checksums_match(evidence_directory)


@pytest.mark.parametrize("selection", ["least_graded", "rotation"])
async def test_run_of_30_uploads_all_available_tasks_within_12_hours(simulation, selection):
    """The server never grades a failed upload, so `least_graded` moves on only when another contributor's is graded."""

    async def grade_other_contributors_upload():
        await simulation.clock.sleep_until(EPOCH + timedelta(hours=5))
        simulation.dradar.update_settings(grade_counts={get_task(simulation, 6).spec.title: 1})

    async def restart_every_hour():
        while True:
            await asyncio.sleep(HOUR)
            await simulation.restart_operator()

    set_chatgpt_login(simulation, 24 * HOUR)
    simulation.dradar.update_settings(selection=selection, grading_delays={TASK_IDS[0]: 700, TASK_IDS[8]: 700})
    simulation.node.agent = AgentScenario(seconds=1200)
    simulation.node.command_results["run-3", "check-image"] = IMAGE_FAILURE
    set_usage_limit(simulation, "run-6", hours=4)
    simulation.fail_route("options", skip=2, status=502)
    simulation.start_campaign(total=30, concurrency=2, model="gpt-5.5", effort="low")
    simulation.create_background_task(grade_other_contributors_upload())
    simulation.create_background_task(restart_every_hour())

    assert (await wait_for_completion(simulation)).reason == "LibraryExhausted"
    assert sorted(submission.fields["task"]["task_id"] for submission in simulation.submissions) == sorted(TASK_IDS)
    assert simulation.clock.now() < EPOCH + timedelta(hours=12)
    states = list_run_states(simulation) - {None}
    assert "Blocked:UsageLimit" in states
    assert [state for state in states if state.startswith("Halted")] == []
    status = simulation.campaign.status
    assert (status.complete, status.scored, status.unstarted, status.handled) == (15, 12, 1, {})
    assert (sum(task.status.is_grade_pending for task in simulation.tasks), simulation.dradar.faults[0].times) == (2, 0)
