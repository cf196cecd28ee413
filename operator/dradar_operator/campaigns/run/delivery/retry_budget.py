"""A bound on the number and duration of requests. It is stored in the task's status, so a restart cannot reset it."""

from datetime import datetime, timedelta
from typing import Literal

from dradar_operator.api.v1alpha1.task import BudgetStatus, Stage, TaskStatus
from dradar_operator.campaigns.run.service.client import RadarResponse
from dradar_operator.campaigns.run.service.response_store import load_response, save_response
from dradar_operator.campaigns.run.task_state import get_radar_status, update_radar_status
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.evidence.store import EvidenceStore


class RetryBudget:
    """`name` is the budget's field in `status.radar`, and the directory of its responses in `evidence`."""

    def __init__(
        self,
        scope: TaskScope,
        evidence: EvidenceStore,
        clock: Clock,
        name: Literal["upload", "grading"],
        duration_seconds: int,
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._clock = clock
        self._name = name
        self._duration = timedelta(seconds=duration_seconds)

    @property
    def has_sent_request(self) -> bool:
        """Whether any request was counted, including before the last renewal."""
        return self._status.used > 0

    @property
    def used_count(self) -> int:
        """The number of requests since the last renewal."""
        return self._status.used - self._status.used_before_reset

    @property
    def deadline(self) -> datetime:
        return self._status.opened_at + self._duration

    @property
    def remaining_seconds(self) -> float:
        return self._clock.get_seconds_until(self.deadline)

    async def load_last_response(self) -> RadarResponse | None:
        """Return None if there was no request, or if the operator stopped during it."""
        return await load_response(self._evidence, self._response_name) if self.has_sent_request else None

    async def record_response(self, response: RadarResponse) -> None:
        """Store `response`. Its Retry-After is written to the status first, so it holds even if the store is full."""
        if retry_at := response.retry_at:
            await self._write_status(not_before=max(retry_at, self._status.not_before or retry_at))
        await save_response(self._evidence, self._response_name, response)

    async def wait_for_request(self, max_count: int, not_before: datetime | None) -> bool:
        """Sleep until the next request is allowed. Return False immediately if the budget allows none."""
        earliest = max(filter(None, (self._clock.now(), self._status.not_before, not_before)))
        if earliest > self._clock.now():
            await self._write_status(not_before=earliest)
        if self.used_count >= max_count or earliest >= self.deadline:
            return False
        await self._clock.sleep_until(earliest)
        return True

    async def count_request(self, stage: Stage, min_interval: timedelta) -> None:
        """Call this before sending. `min_interval` then holds even if the response is lost."""
        await self._write_status(stage, used=self._status.used + 1, not_before=self._clock.now() + min_interval)

    @property
    def _status(self) -> BudgetStatus:
        return getattr(get_radar_status(self._scope.status), self._name) or BudgetStatus(opened_at=self._clock.now())

    @property
    def _response_name(self) -> str:
        return f"{self._name}/reply-{self._status.used}"

    async def _write_status(self, stage: Stage | None = None, **changes: object) -> None:
        budget = self._status.model_copy(update=changes)

        def set_budget(status: TaskStatus) -> None:
            status.stage = stage or status.stage
            update_radar_status(status, **{self._name: budget})

        await self._scope.update_status(set_budget)


def renew_budget(budget: BudgetStatus | None, now: datetime) -> BudgetStatus | None:
    """Return `budget` with its count and deadline reset. A Retry-After still holds."""
    if budget is None:
        return None
    renewed = budget.model_copy()
    renewed.opened_at, renewed.used_before_reset = now, budget.used
    return renewed
