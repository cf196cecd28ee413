"""Tests of the order in which the dispatcher selects task requests."""

import asyncio
import dataclasses

import pytest

from dradar_operator.api.records.execution_plan import AgentPlan, ExecutionPlan
from dradar_operator.api.v1alpha1.trial import CallSpec
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.campaigns.workflow.messages import TaskCapacity
from dradar_operator.campaigns.workflow.utility_tasks import build_builtin_container
from dradar_operator.concurrency.clock import Clock

AGENT = {"agent": AgentPlan(timeout_seconds=1)}
CHECK = {"output_type": "preflight"}
IDLE = TaskCapacity(
    is_paused=False, can_create_agentless_task=True, can_create_agent_task=True, slot_count=3, agent_task_count=0
)
BACKFILL_PRIORITY = (1,)


class FakeAttemptHistory:
    """A history in which no attempt has ended."""

    def __init__(self, active_keys):
        self.active_calls = [CallSpec(key=key, attempt=1) for key in active_keys]

    def get_attempts(self, _key):
        return []

    def count_attempts(self, _key):
        return 0

    def is_active(self, key):
        return any(call.key == key for call in self.active_calls)


async def select_next_key(requests, active_keys=(), **capacity):
    """Submit `requests`, a map of keys to (priority, plan fields), and return the key of the selected task."""
    dispatcher = TaskDispatcher(FakeAttemptHistory(active_keys), Clock(), on_submit=lambda: None)
    async with asyncio.TaskGroup() as group:
        calls = []
        for key, (priority, fields) in requests.items():
            plan = ExecutionPlan(title=key, container=build_builtin_container("image"), egress={}, **fields)
            calls.append(group.create_task(dispatcher.run_plan(key, plan, (priority,))))
        await asyncio.sleep(0)
        selected = dispatcher.select_next_task(dataclasses.replace(IDLE, **capacity), BACKFILL_PRIORITY)
        for call in calls:
            call.cancel()
    return selected and selected.call.key


@pytest.mark.parametrize(
    ("requests", "capacity", "expected"),
    [
        ({"backfill": (1, AGENT), "urgent": (0, AGENT)}, {}, "urgent"),
        ({"agent": (0, AGENT)}, {"can_create_agent_task": False}, None),
        ({"agent": (0, AGENT), "grading": (1, {})}, {}, "grading"),
        ({"agent": (0, AGENT), "grading": (1, {})}, {"can_create_agentless_task": False}, "agent"),
        ({"agent": (0, AGENT), "check": (0, CHECK)}, {}, "check"),
        ({"agent": (0, AGENT), "check": (1, CHECK)}, {}, "agent"),
        ({"check": (0, CHECK)}, {"is_paused": True}, None),
    ],
)
async def test_selection_follows_queue_class_priority_and_capacity(requests, capacity, expected):
    assert await select_next_key(requests, **capacity) == expected


@pytest.mark.parametrize(("priority", "expected"), [(0, "agent"), (1, None)])
async def test_backfill_is_not_prefetched(priority, expected):
    assert await select_next_key({"agent": (priority, AGENT)}, agent_task_count=3) == expected


@pytest.mark.parametrize(("active_keys", "expected"), [("a", "b"), ("ab", None)])
async def test_backfill_that_is_active_during_replay_leaves_one_slot_free(active_keys, expected):
    requests = dict.fromkeys("abc", (1, AGENT))
    assert await select_next_key(requests, active_keys, agent_task_count=len(active_keys)) == expected
