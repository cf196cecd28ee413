"""Tests of the task index: counts, the campaign's total, and the kind's task policy."""

import pytest

from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from tests.support.resource_builders import EXITED, NOW, RUNNING, build_run, build_task


class MeteredTaskPolicy(TaskPolicy):
    def get_deduplication_key(self, task):
        return f"key-{task.spec.number}"

    def get_cost_usd(self, task):
        return 1.5 if task.status.agent else None


def build_index(*tasks, policy_type=TaskPolicy):
    task_index = TaskIndex(policy_type())
    for task in tasks:
        task_index.put(task)
    return task_index


def test_mean_score_excludes_tasks_without_score():
    campaign = build_run()
    task_index = build_index(build_task(campaign, 1, EXITED, "Halted:PodLost"))
    task_index.update_counts(campaign)
    assert (campaign.status.scored, campaign.status.mean_score) == (0, None)

    for number, score in ((2, 0), (3, 1)):
        task_index.put(build_task(campaign, number, {**EXITED, "score": score}, "Complete:Graded"))
    task_index.update_counts(campaign)
    assert (campaign.status.scored, campaign.status.halted, campaign.status.mean_score) == (2, 1, 0.5)


def test_withdrawn_task_is_replaced_but_deleted_task_is_not():
    campaign = build_run(total=2, concurrency=9)
    campaign.status.created = 2
    running, withdrawn = build_task(campaign, 1, RUNNING), build_task(campaign, 2, state="Complete:Withdrawn")
    assert not build_index(running).should_create_task(campaign, 9)
    assert build_index(running, withdrawn).should_create_task(campaign, 9)


@pytest.mark.parametrize(("status", "is_done"), [({}, True), ({"unstarted": True}, False)])
def test_halted_task_counts_toward_total_unless_marked_unstarted(status, is_done):
    campaign = build_run(total=1)
    assert build_index(build_task(campaign, 1, status, "Halted:ImageUnfit")).is_done(campaign) == is_done


def test_highest_waiting_tasks_are_surplus_after_total_decreases():
    campaign = build_run(total=2)
    tasks = [build_task(campaign, 1), build_task(campaign, 2), build_task(campaign, 3, RUNNING)]
    assert [build_index(*tasks).is_surplus(campaign, task) for task in tasks[:2]] == [False, True]


def test_campaign_status_size_is_independent_of_task_count():
    def measure_status(task_count):
        campaign, status = build_run(total=task_count), {**EXITED, "score": 1}
        tasks = (build_task(campaign, number, status, "Complete:Graded") for number in range(1, task_count + 1))
        build_index(*tasks).update_counts(campaign)
        return len(campaign.status.model_dump_json())

    assert measure_status(500) == measure_status(100)


def test_cost_is_counted_once_and_outlives_task():
    campaign = build_run()
    task = build_task(campaign, 1, EXITED)
    assert build_index(task).get_spent_usd(campaign) is None
    task_index = build_index(task, task, build_task(campaign, 2, RUNNING), policy_type=MeteredTaskPolicy)
    task_index.remove(task)
    assert task_index.get_spent_usd(campaign) == 1.5


def test_records_list_tasks_with_deduplication_key_unless_withdrawn():
    campaign = build_run()
    tasks = [build_task(campaign, 1, EXITED, "Halted:PodLost"), build_task(campaign, 2, state="Complete:Withdrawn")]
    assert build_index(*tasks).records == {}
    records = build_index(*tasks, policy_type=MeteredTaskPolicy).records.values()
    assert [(record.deduplication_key, record.started, record.ended_at) for record in records] == [("key-1", True, NOW)]


def test_open_task_limit_follows_slot_count_and_is_at_least_one():
    spec = build_run(concurrency=1000).spec
    assert [spec.get_max_open_tasks(slot_count) for slot_count in (0, 2, 10, 1000)] == [1, 3, 15, 1500]


def test_tripped_breaker_pauses_campaign():
    campaign = build_run()
    fault = {"reason": "LoginRejected", "signature": "a", "at": NOW, "fatal": True}
    assert build_index(build_task(campaign, 1, {"fault": fault})).get_pause_reason(campaign).reason == "LoginRejected"
