"""The immutable values that a campaign's reconciler and its workflow exchange."""

from dataclasses import dataclass
from typing import Any, Protocol

from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.controller.errors import TerminalError

type Priority = tuple[int, ...]
"""Compared lexicographically. The lowest value is dispatched first."""


@dataclass(frozen=True, kw_only=True)
class TaskCapacity:
    """Which tasks the campaign may create now."""

    is_paused: bool
    can_create_agentless_task: bool
    can_create_agent_task: bool
    """True also if the task would only be prefetched."""
    slot_count: int
    """The number of agents that may run concurrently."""
    agent_task_count: int
    """The number of tasks that hold a slot or wait for one."""


@dataclass(frozen=True, kw_only=True)
class CampaignSnapshot:
    """The reconciler's input to a workflow."""

    recorded_plan_path: str | None
    """`status.plan`, as stored by the API server."""
    finished_keys: frozenset[str]
    """The call keys whose task has ended since the previous snapshot."""
    capacity: TaskCapacity


class WorkflowProgress[S](Protocol):
    """A workflow's counters, for a campaign status of type `S`."""

    def apply_to(self, status: S, *, is_finished: bool) -> None:
        """Copy the counters to `status`. Until `is_finished`, a replay that lags behind must not lower them."""


@dataclass(frozen=True, kw_only=True)
class WorkflowOutput:
    """A workflow's response to a snapshot."""

    next_task: ExecutionPlan | None
    """The most urgent requested task that fits the snapshot's capacity."""
    plan_path: str | None
    """The path of the campaign plan, which the reconciler must record before the workflow continues."""
    progress: WorkflowProgress[Any] | None
    is_finished: bool
    blocked_reason: ConditionDetail | None
    terminal_error: TerminalError | None
