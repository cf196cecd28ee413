"""Queries over a run's earlier tasks, for the search for its next task."""

from datetime import datetime, timedelta

from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.controller.campaign.task_index import IndexedTask, TaskIndex

MAX_PREPARATION_ATTEMPTS = 3
# Multiplied by the number of retries so far, so the first retry is immediate.
PREPARATION_BACKOFF = timedelta(minutes=10)
MAX_CONSECUTIVE_UNSTARTED = 5


class RunHistory:
    """A snapshot of the run's tasks, without the preparation failures that precede the last `resume`.

    A task's deduplication key is the fingerprint of its recommendation.
    """

    def __init__(self, run: DRadarRun, task_index: TaskIndex, now: datetime) -> None:
        self._spec = run.spec
        self._now = now
        self._tasks: list[IndexedTask] = []
        self._failure_times: dict[str, list[datetime]] = {}
        for _, task in sorted(task_index.records.items()):
            if task.ended_at and not task.started:
                if run.status.resumed_at and task.ended_at <= run.status.resumed_at:
                    continue
                self._failure_times.setdefault(task.deduplication_key, []).append(task.ended_at)
            self._tasks.append(task)

    @property
    def has_started_agent(self) -> bool:
        return any(task.started for task in self._tasks)

    def find_last_task(self, fingerprint: str) -> IndexedTask | None:
        return next((task for task in reversed(self._tasks) if task.deduplication_key == fingerprint), None)

    def is_excluded(self, fingerprint: str) -> bool:
        """Return whether no task may be created now for `fingerprint`."""
        if any(task.deduplication_key == fingerprint and not self.is_retryable(task) for task in self._tasks):
            return True
        if not (failure_times := self._failure_times.get(fingerprint)):
            return False
        return self._now < max(failure_times) + PREPARATION_BACKOFF * (len(failure_times) - 1)

    def is_retryable(self, task: IndexedTask) -> bool:
        """Return whether `task` failed in preparation and its recommendation has attempts left."""
        return task.failed_before_start and len(self._failure_times[task.deduplication_key]) < MAX_PREPARATION_ATTEMPTS

    def count_tried_titles(self) -> int:
        """Count the library's tasks that the run will not create again with the model and effort in its spec."""
        return len(
            {
                task.title
                for task in self._tasks
                if not self.is_retryable(task)
                and self._spec.model in (None, task.model)
                and self._spec.effort in (None, task.effort)
            }
        )

    def list_consecutive_unstarted(self) -> list[IndexedTask]:
        """List one task for each recommendation that failed in preparation after the last task that started."""
        failed_tasks: dict[str, IndexedTask] = {}
        for task in self._tasks:
            if task.started:
                failed_tasks.clear()
            elif task.failed_before_start:
                failed_tasks[task.deduplication_key] = task
        return list(failed_tasks.values())
