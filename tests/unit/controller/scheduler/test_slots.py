"""Tests of the slot scheduler's limits and fairness."""

import asyncio
import contextlib
import random
from collections import Counter
from typing import NamedTuple

import pytest

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.controller.scheduler.quotas import AgentQuotas
from dradar_operator.controller.scheduler.slots import SlotScheduler
from tests.support.resource_builders import EXITED, RUNNING, build_caches, build_run, build_task


class PendingRequest(NamedTuple):
    campaign: Campaign
    number: int
    granted: asyncio.Event
    exit_stack: contextlib.ExitStack


class SchedulerFixture:
    """Campaigns whose tasks are always ready, and pass the start gate as soon as they are granted a slot."""

    def __init__(self, **quotas):
        self.caches = build_caches()
        self.scheduler = SlotScheduler(self.caches)
        self.scheduler.quotas = AgentQuotas(**quotas)
        self.requests, self.running = [], []

    def add_campaign(self, campaign, task_count):
        self.caches.campaigns[campaign.get_kind()].put(campaign)
        for number in range(1, task_count + 1):
            task, exit_stack = build_task(campaign, number), contextlib.ExitStack()
            self.put_task(task)
            granted = exit_stack.enter_context(self.scheduler.request_slot(task))
            self.requests.append(PendingRequest(campaign, number, granted, exit_stack))
            self._pass_gates()

    def put_task(self, task):
        task_index = self.caches.get_task_index(task)
        task_index.put(task)
        self.scheduler.observe_task(task, is_running=task.spec.number in task_index.running)
        self.scheduler.schedule()

    def finish_agent(self, index=0):
        self.put_task(build_task(*self.running.pop(index), EXITED))
        self._pass_gates()

    def count_agents_by_campaign(self):
        return Counter(campaign.name for campaign, _ in self.running)

    def _pass_gates(self):
        while request := next((request for request in self.requests if request.granted.is_set()), None):
            self.requests.remove(request)
            self.running.append((request.campaign, request.number))
            self.put_task(build_task(request.campaign, request.number, RUNNING))
            request.exit_stack.close()


def test_scheduler_fills_concurrency_and_reuses_freed_slot():
    fixture = SchedulerFixture()
    fixture.add_campaign(build_run(concurrency=2), task_count=4)
    assert [number for _, number in fixture.running] == [1, 2]
    fixture.finish_agent()
    assert [number for _, number in fixture.running] == [2, 3]


@pytest.mark.parametrize(("spec", "expected"), [({"suspend": True}, 0), ({"concurrency": 0}, 0), ({"total": 1}, 1)])
def test_scheduler_respects_suspension_and_total(spec, expected):
    fixture = SchedulerFixture()
    fixture.add_campaign(build_run(**{"concurrency": 3, **spec}), task_count=3)
    assert len(fixture.running) == expected


def test_scheduler_regrants_unused_slot():
    fixture, campaign = SchedulerFixture(), build_run(concurrency=1)
    fixture.add_campaign(campaign, task_count=0)
    first_task, second_task = build_task(campaign, 1), build_task(campaign, 2)
    fixture.put_task(first_task)
    fixture.put_task(second_task)
    with contextlib.ExitStack() as exit_stack:
        with fixture.scheduler.request_slot(first_task) as first_granted:
            second_granted = exit_stack.enter_context(fixture.scheduler.request_slot(second_task))
            assert (first_granted.is_set(), second_granted.is_set()) == (True, False)
        assert second_granted.is_set()


def test_new_campaign_gets_freed_slots_until_shares_are_equal():
    fixture = SchedulerFixture(agents=4)
    fixture.add_campaign(build_run("large", concurrency=1000, total=10000), task_count=20)
    fixture.add_campaign(build_run("small", concurrency=5, total=5), task_count=5)
    fixture.finish_agent()
    fixture.finish_agent()
    assert fixture.count_agents_by_campaign() == {"large": 2, "small": 2}
    fixture.finish_agent()
    assert fixture.count_agents_by_campaign() == {"large": 2, "small": 2}


def test_namespace_share_is_independent_of_campaign_count():
    fixture = SchedulerFixture(agents=4)
    for name in "abc":
        fixture.add_campaign(build_run(name, "first", concurrency=9), task_count=9)
    fixture.add_campaign(build_run("single", "second", concurrency=9), task_count=9)
    for _ in range(8):
        fixture.finish_agent()
    assert fixture.count_agents_by_campaign()["single"] == 2


def test_scheduler_grants_single_slot_round_robin():
    fixture = SchedulerFixture(agents=1)
    for name in "abc":
        fixture.add_campaign(build_run(name), task_count=3)
    grant_order = []
    for _ in range(6):
        grant_order += fixture.count_agents_by_campaign()
        fixture.finish_agent()
    assert grant_order == list("abcabc")


@pytest.mark.parametrize("seed", range(20))
def test_scheduler_exceeds_no_limit_and_leaves_no_slot_idle(seed):
    rng = random.Random(seed)
    fixture = SchedulerFixture(agents=rng.randint(1, 8), agents_per_namespace=rng.randint(1, 5), namespaces={"n0": 1})
    quotas = fixture.scheduler.quotas
    for index in range(5):
        campaign = build_run(f"c{index}", f"n{rng.randrange(3)}", concurrency=rng.randint(1, 4))
        fixture.add_campaign(campaign, task_count=6)
    while fixture.running:
        agents_by_namespace = Counter(campaign.namespace for campaign, _ in fixture.running)
        for campaign in fixture.caches.list_campaigns():
            free_slot_count = min(
                quotas.agents - len(fixture.running),
                quotas.get_namespace_quota(campaign.namespace) - agents_by_namespace[campaign.namespace],
                campaign.spec.concurrency - fixture.count_agents_by_campaign()[campaign.name],
            )
            has_request = any(request.campaign is campaign for request in fixture.requests)
            assert free_slot_count == 0 if has_request else free_slot_count >= 0
        fixture.finish_agent(rng.randrange(len(fixture.running)))
    assert fixture.requests == []
