"""Tests of user actions, moving image tags and rate limits during an evaluation."""

import asyncio
import json

from dradar_operator.evidence import layout
from tests.support.harbor_task_builders import IMAGE
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.trial_node import AttemptScenario
from tests.support.simulation.trial_simulation import SEPARATE_VERIFIER_TOML


def get_verdicts(results):
    return [trial.verdict for trial in results.trials]


def get_images(results):
    return {attempt.record.image for trial in results.trials for attempt in trial.attempts}


async def test_stop_leaves_trial_pending_and_resume_retries_with_remaining_budget(simulation):
    simulation.start_campaign(repeats=2, requestBudget=10)
    await simulation.wait_until_running(1)
    await simulation.request_action("stop", simulation.campaign)
    assert get_stop_condition(simulation.campaign).reason == "Stopped"
    assert len(simulation.get_agent_starts()) == 1
    assert simulation.pods == []
    assert get_verdicts(await simulation.get_results()) == ["Pending", "Pending"]
    await simulation.request_action("resume", simulation.campaign)
    assert get_verdicts(await simulation.wait_for_results()) == ["Pass", "Pass"]
    assert [start.budget for start in simulation.get_agent_starts("*/1")] == [10, 8]


async def test_stop_still_grades_finished_agent(simulation):
    simulation.add_tasks("a", toml=SEPARATE_VERIFIER_TOML)
    simulation.start_campaign(repeats=3)
    await simulation.wait_until(lambda: any(task.status.agent for task in simulation.tasks))
    await simulation.request_action("stop", simulation.campaign)
    assert get_verdicts(await simulation.get_results()) == ["Pass", "Pending", "Pending"]


async def test_suspend_finishes_running_agent_and_deletes_waiting_pods(simulation):
    simulation.start_campaign(repeats=3)
    await simulation.wait_until_running(1)
    simulation.patch_spec(suspend=True)
    await simulation.wait_until_idle()
    assert (get_verdicts(await simulation.get_results()), simulation.pods) == (["Pass", "Pending", "Pending"], [])
    simulation.patch_spec(suspend=False)
    assert (get_verdicts(await simulation.wait_for_results()), len(simulation.get_agent_starts())) == (["Pass"] * 3, 3)


async def test_deleted_task_is_invalid_and_not_recreated(simulation):
    simulation.start_campaign(repeats=2)
    await simulation.wait_until_running(1)
    for task in simulation.tasks:
        simulation.delete_resource(task)
    await asyncio.sleep(10)
    await simulation.restart_operator()
    assert get_verdicts(await simulation.wait_for_results()) == ["Invalid", "Invalid"]
    assert len(simulation.get_agent_starts()) == 1


async def test_force_deleted_task_is_lost_and_not_retried(simulation):
    simulation.start_campaign()
    await simulation.wait_until_running(1)
    simulation.api.remove_object("dradartasks", simulation.api.list_objects("dradartasks")[0])
    (trial,) = (await simulation.wait_for_results()).trials
    assert (trial.verdict, trial.attempts[0].reason, len(simulation.get_agent_starts())) == ("Invalid", "Lost", 1)


async def test_campaign_deletion_removes_tasks_and_pods_but_retains_evidence(simulation):
    simulation.start_campaign(repeats=3)
    await simulation.wait_until_running(1)
    evidence = simulation.get_evidence_directory(simulation.tasks[0])
    simulation.delete_resource(simulation.campaign)
    await asyncio.sleep(120)
    assert (simulation.tasks, simulation.pods, len(simulation.get_agent_starts())) == ([], [], 1)
    assert json.loads((evidence / layout.TASK_FILE).read_bytes())["status"]["trial"]["usage"]["requests"] == 2


async def test_tag_moved_between_pulls_withdraws_task_and_retains_pinned_digest(simulation):
    pinned_digest = simulation.node.resolve_tag(IMAGE)
    simulation.start_campaign(repeats=3)
    await simulation.wait_until(lambda: simulation.node.pods)
    simulation.node.tag_versions[IMAGE] = "newer"
    results = await simulation.wait_for_results()
    assert get_images(results) == {f"team/task@{pinned_digest}"}
    assert len(simulation.get_agent_starts()) == 3
    assert simulation.campaign.status.withdrawn == 1


async def test_tag_moved_before_first_pull_uses_digest_from_planning(simulation):
    simulation.add_tasks("a")
    simulation.add_tasks("b", files={"task.toml": 'environment.docker_image = "team/other:1"'})
    pinned_digest = simulation.node.resolve_tag("team/other:1")
    simulation.start_campaign(prefetch=0)
    await simulation.wait_until_running(1)
    simulation.node.tag_versions["team/other:1"] = "newer"
    assert f"team/other@{pinned_digest}" in get_images(await simulation.wait_for_results())


async def test_non_root_image_costs_no_attempt_and_runs_agent_as_image_user(simulation):
    simulation.node.image_users["team/task"] = 1000
    simulation.start_campaign()
    (trial,) = (await simulation.wait_for_results()).trials
    assert (trial.verdict, len(trial.attempts)) == ("Pass", 1)
    assert "1000:1000" in simulation.node.agent_starts[0].argv


async def test_concurrency_decreases_on_429_and_recovers(simulation):
    def count_running_agents(time):
        return sum(
            start.start_time <= time < start.start_time + start.seconds for start in simulation.get_agent_starts()
        )

    simulation.node.get_default_scenario = lambda key: AttemptScenario(
        seconds=45, throttle_delay_seconds=20 if int(key.split("/")[-1]) <= 7 else None
    )
    simulation.start_campaign(repeats=16, concurrency=4)
    await simulation.wait_until(lambda: simulation.campaign.status.state == "Blocked:Throttled")
    assert get_verdicts(await simulation.wait_for_results()) == ["Pass"] * 16
    running_counts = [count_running_agents(time) for time in range(20, 230, 10)]
    minimum_index = running_counts.index(min(running_counts[:15]))
    assert (running_counts[0], running_counts[minimum_index], max(running_counts[minimum_index:])) == (4, 3, 4)


async def test_pod_resources_match_task_definition(simulation):
    simulation.add_tasks("a", toml="environment.cpus = 0.5\nenvironment.gpus = 2\nenvironment.storage_mb = 100")
    await simulation.run_campaign()
    limits = {"cpu": "500m", "nvidia.com/gpu": 2}
    (container,) = simulation.get_containers("solve/*")
    assert container.spec["resources"] == {"requests": limits | {"ephemeral-storage": "100Mi"}, "limits": limits}
