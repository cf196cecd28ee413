"""An incremental index of one campaign's tasks by state, so that no decision has to scan all of them."""

import math
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.campaign.circuit_breaker import CircuitBreaker
from dradar_operator.controller.campaign.task_policy import TaskPolicy

type TasksByNumber = dict[int, DRadarTask]


class IndexedTask(NamedTuple):
    """The fields of a task that a handler needs to avoid creating a duplicate of it."""

    name: str
    deduplication_key: str
    title: str
    model: str | None
    effort: str | None
    started: bool
    ended_at: datetime | None
    scored: bool
    grade_pending: bool

    @property
    def failed_before_start(self) -> bool:
        return self.ended_at is not None and not self.started


class TaskIndex:
    """Keyed by task number. To bound memory, it keeps little more than the number of a task that has ended.

    After a restart it is rebuilt from the tasks that exist. Totals that include deleted tasks come from the campaign's
    status.
    """

    def __init__(self, policy: TaskPolicy) -> None:
        self.numbers: set[int] = set()
        """Every existing task. Each is in exactly one of the next six collections."""
        self.waiting: TasksByNumber = {}
        """Before the start gate."""
        self.running: TasksByNumber = {}
        """Holding a slot."""
        self.finishing: TasksByNumber = {}
        """Not ended, and needing no slot: the agent has exited, or there is none."""
        self.complete: set[int] = set()
        self.halted: set[int] = set()
        self.withdrawn: set[int] = set()

        self.unstarted: set[int] = set()
        """Halted, and not counted toward the campaign's total."""
        self.blocked: TasksByNumber = {}
        self.unstored: TasksByNumber = {}
        """Past the start gate, and blocked by the evidence store. No agent starts while there is one."""
        self.finished_numbers: set[int] = set()
        """Ended or deleted since the handler last cleared this set."""
        self.records: dict[int, IndexedTask] = {}
        """The tasks that have a deduplication key and were not withdrawn."""
        self.last_task_ended_at: datetime | None = None
        """When a task with a deduplication key last ended."""
        self.next_count_write_at: datetime | None = None
        """The earliest time for a status write that changes only deferrable fields."""
        self.breaker = CircuitBreaker()

        self._policy = policy
        self._highest_number = 0
        self._scores: dict[int, float] = {}
        # Exact, so that the mean does not depend on the order of additions and removals.
        self._score_sum = Fraction()
        self._costs_usd: dict[int, float] = {}
        self._spent_usd = 0.0

    @property
    def has_open_tasks(self) -> bool:
        return bool(self.waiting or self.running or self.finishing)

    def put(self, task: DRadarTask) -> None:
        number, status = task.spec.number, task.status
        self._discard_number(number)
        self.numbers.add(number)
        self._highest_number = max(self._highest_number, number)
        self._index_by_state(task)
        if status.has_ended:
            self.finished_numbers.add(number)
        if blocked := status.get_true_condition(ConditionType.BLOCKED):
            if not status.has_ended:
                self.blocked[number] = task
            if blocked.reason == Reason.EVIDENCE_STORE_FAILED and status.gate:
                self.unstored[number] = task
        if status.score is not None:
            self._scores[number] = status.score
            self._score_sum += Fraction(status.score)
        if deduplication_key := self._policy.get_deduplication_key(task):
            self._add_record(task, deduplication_key)
        self.record_cost(task)
        self.breaker.put(task)

    def remove(self, task: DRadarTask) -> None:
        self._discard_number(task.spec.number)
        self.finished_numbers.add(task.spec.number)
        self.breaker.remove(task)

    def record_cost(self, task: DRadarTask) -> None:
        """Add the task's cost to the campaign's spending. `remove` does not subtract it."""
        if (cost_usd := self._policy.get_cost_usd(task)) is not None:
            self._spent_usd += cost_usd - self._costs_usd.get(task.spec.number, 0)
            self._costs_usd[task.spec.number] = cost_usd

    def get_spent_usd(self, campaign: Campaign) -> float | None:
        """Return the campaign's known cost, which never decreases, or None if no cost is known."""
        recorded_usd = campaign.status.spent_usd
        return max(round(self._spent_usd, 6), recorded_usd or 0) if self._costs_usd else recorded_usd

    def get_spending_cap_reason(self, campaign: Campaign) -> ConditionDetail | None:
        cap_usd, spent_usd = campaign.spending_cap, self.get_spent_usd(campaign) or 0
        if cap_usd is None or spent_usd < cap_usd:
            return None
        message = f"${spent_usd:g} is spent, and the cap is ${cap_usd:g}. Raise spec.spendingCapUsd to continue."
        return ConditionDetail(Reason.SPENDING_CAP, message)

    def get_pause_reason(self, campaign: Campaign) -> ConditionDetail | None:
        """Return why no agent of the campaign may start now, or None if one may."""
        status = campaign.status
        halted = status.get_true_condition(ConditionType.HALTED)
        if halted and status.halt_blocks_tasks:
            return ConditionDetail(halted.reason, halted.message)
        if campaign.spec.suspend or not campaign.spec.concurrency or campaign.is_deleting:
            return ConditionDetail(Reason.SUSPENDED, "The campaign is suspended.")
        return (
            self.get_spending_cap_reason(campaign)
            or self.breaker.get_trip_reason(status)
            or self.breaker.get_usage_pause(status)
        )

    def get_created_count(self, campaign: Campaign) -> int:
        return max(campaign.status.created, self._highest_number)

    def get_remaining_count(self, campaign: Campaign) -> float:
        """Return how many more agents the campaign's total allows, or infinity if it has no total."""
        if campaign.total is None:
            return math.inf
        excluded_count = self._count_withdrawn(campaign) + self._count_unstarted(campaign) + len(self.waiting)
        return campaign.total - (self.get_created_count(campaign) - excluded_count)

    def is_surplus(self, campaign: Campaign, task: DRadarTask) -> bool:
        """Return whether the waiting tasks with lower numbers than `task` use up the campaign's total."""
        remaining_count = self.get_remaining_count(campaign)
        if remaining_count > len(self.waiting):
            return False
        return sum(number < task.spec.number for number in self.waiting) >= remaining_count

    def should_create_task(self, campaign: Campaign, slot_count: int) -> bool:
        has_capacity = len(self.waiting) + len(self.running) < campaign.spec.get_max_open_tasks(slot_count)
        return has_capacity and len(self.waiting) < self.get_remaining_count(campaign)

    def is_done(self, campaign: Campaign) -> bool:
        """Return whether the campaign has reached its total and every task has ended."""
        return self.get_remaining_count(campaign) <= 0 and not self.has_open_tasks

    def update_counts(self, campaign: Campaign) -> None:
        """Set the task counts, the cost and the mean score in `campaign.status`."""
        status = campaign.status
        status.created = self.get_created_count(campaign)
        status.waiting, status.running, status.finishing = len(self.waiting), len(self.running), len(self.finishing)
        status.complete, status.halted = len(self.complete), len(self.halted)
        status.withdrawn = self._count_withdrawn(campaign)
        status.unstarted = self._count_unstarted(campaign) or None
        existing_count = len(self.numbers) - len(self.withdrawn) - len(self.unstarted)
        status.deleted = status.created - status.withdrawn - (status.unstarted or 0) - existing_count
        status.spent_usd = self.get_spent_usd(campaign)
        status.scored = len(self._scores)
        status.mean_score = round(float(self._score_sum / len(self._scores)), 4) if self._scores else None

    def _count_withdrawn(self, campaign: Campaign) -> int:
        return max(campaign.status.withdrawn, len(self.withdrawn))

    def _count_unstarted(self, campaign: Campaign) -> int:
        return max(campaign.status.unstarted or 0, len(self.unstarted))

    def _index_by_state(self, task: DRadarTask) -> None:
        status, number = task.status, task.spec.number
        if status.get_true_condition(ConditionType.HALTED):
            self.halted.add(number)
            if status.unstarted:
                self.unstarted.add(number)
        elif status.get_true_condition(ConditionType.COMPLETE):
            (self.withdrawn if status.is_withdrawn else self.complete).add(number)
        elif task.spec.agentless or (status.gate and status.agent):
            self.finishing[number] = task
        else:
            (self.running if status.gate else self.waiting)[number] = task

    def _add_record(self, task: DRadarTask, deduplication_key: str) -> None:
        spec, status = task.spec, task.status
        ended = status.get_true_condition(ConditionType.HALTED) or status.get_true_condition(ConditionType.COMPLETE)
        ended_at = ended.last_transition_time if ended else None
        self.last_task_ended_at = max(filter(None, (ended_at, self.last_task_ended_at)), default=None)
        if not status.is_withdrawn:
            self.records[spec.number] = IndexedTask(
                name=task.name,
                deduplication_key=deduplication_key,
                title=spec.title,
                model=spec.model,
                effort=spec.effort,
                started=status.gate is not None,
                ended_at=ended_at,
                scored=status.score is not None,
                grade_pending=status.is_grade_pending,
            )

    def _discard_number(self, number: int) -> None:
        if number in self._scores:
            self._score_sum -= Fraction(self._scores.pop(number))
        for numbers in (self.numbers, self.complete, self.halted, self.withdrawn, self.unstarted):
            numbers.discard(number)
        for mapping in (self.waiting, self.running, self.finishing, self.blocked, self.unstored, self.records):
            mapping.pop(number, None)
