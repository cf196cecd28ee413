"""Sends and schedules the recommendation requests for a run's next task, while DRadar repeats earlier ones.

A search has `budgets.recommendationRequests` requests. Each task that ends allows one more search.
"""

from datetime import timedelta

from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun, RecommendationBudget
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.campaigns.run.selection.history import RunHistory
from dradar_operator.campaigns.run.service.client import RadarClient, RadarResponse
from dradar_operator.campaigns.run.service.response_store import load_response, save_response
from dradar_operator.campaigns.run.task_inputs import get_start_marker_path
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.campaign.task_index import IndexedTask
from dradar_operator.controller.errors import TerminalError

MIN_REQUEST_INTERVAL = timedelta(seconds=1)
INITIAL_BACKOFF = timedelta(minutes=1)
MAX_BACKOFF = timedelta(hours=1)


class RecommendationSearch:
    """Its state is in `status.recommendation` and the evidence, so a restart resets neither the budget nor a delay."""

    def __init__(self, scope: CampaignScope[DRadarRun], history: RunHistory, client: RadarClient, clock: Clock) -> None:
        self._scope = scope
        self._history = history
        self._client = client
        self._clock = clock
        self._run = scope.campaign
        self._task_index = scope.task_index
        status = self._run.status
        if status.recommendation is None or status.recommendation.task != scope.next_number:
            status.recommendation = RecommendationBudget(
                task=scope.next_number, last_task_ended_at=self._task_index.last_task_ended_at
            )
        self.budget = status.recommendation
        if self.budget.exhausted_generation is not None and not self._run.is_library_exhausted:
            self._renew_budget()

    async def load_last_recommendation(self) -> Recommendation | None:
        """Load this search's last response, so that a crash neither replaces a task nor loses an error."""
        response = await load_response(self._scope.evidence, self._response_name) if self._used_count > 0 else None
        return self._process_response(response) if response else None

    async def request_recommendation(self, url: str, query: dict[str, str]) -> Recommendation:
        """Count the request in the status, then send it. Raise TerminalError if it fails."""
        self.budget.requests += 1
        self.budget.not_before = self._clock.now() + MIN_REQUEST_INTERVAL
        await self._scope.save_status()
        response = await self._client.fetch_from_api(url, query)
        await save_response(self._scope.evidence, self._response_name, response)
        return self._process_response(response)

    async def is_repeat(self, recommendation: Recommendation) -> bool:
        """Return whether the run has started `recommendation`, or may not create a task for it now."""
        if self._history.is_excluded(recommendation.fingerprint):
            return True
        return await self._scope.evidence.read(get_start_marker_path(recommendation.fingerprint)) is not None

    def schedule_request(self, repeat: Recommendation | None) -> float | None:
        """Return the seconds until the next request, or None if there is none until a task ends or the spec changes.

        `repeat` is this search's last recommendation. Raise TerminalError if only the user can continue the run.
        """
        max_count, used_count = self._run.spec.budgets.recommendation_requests, self._used_count
        task = self._history.find_last_task(repeat.fingerprint) if repeat else None
        # The first half of a search has no backoff, in case DRadar alternates between tasks.
        should_back_off = task is not None and used_count >= max_count // 2 and self._can_resolve_later(task)
        if (should_back_off or used_count >= max_count) and self._has_task_ended():
            self._renew_budget()
        elif used_count >= max_count:
            self._end_search(task)
            return None
        elif should_back_off and self.budget.not_before:
            backoff = min(MAX_BACKOFF, INITIAL_BACKOFF * 2 ** (used_count - max_count // 2))
            request_at = self.budget.not_before + backoff
            self._report_wait(task, f"The run asks again at {request_at:%Y-%m-%d %H:%M} UTC.")
            return self._clock.get_seconds_until(request_at)
        return self._clock.get_seconds_until(self.budget.not_before)

    @property
    def _used_count(self) -> int:
        return self.budget.requests - self.budget.requests_before_reset

    @property
    def _response_name(self) -> str:
        return f"recommendations/{self.budget.task}-{self.budget.requests}"

    def _process_response(self, response: RadarResponse) -> Recommendation:
        earliest = response.received_at + MIN_REQUEST_INTERVAL
        self.budget.not_before = max(earliest, response.retry_at or earliest)
        if not response.is_success:
            message = f"The request for a recommendation returned {response.format_summary()}."
            raise TerminalError(Reason.RECOMMENDATION_FAILED, message)
        return Recommendation(response.content)

    def _can_resolve_later(self, task: IndexedTask) -> bool:
        """Return whether a late grade, another contributor's grade or a retry can end the repeats of `task`."""
        if task.ended_at is None or task.scored or self._has_tried_every_task():
            return False
        return self._history.is_retryable(task) or self._history.has_started_agent

    def _has_tried_every_task(self) -> bool:
        available_count = self._run.status.available_tasks
        return available_count is not None and self._history.count_tried_titles() >= available_count

    def _has_task_ended(self) -> bool:
        """Return whether a task has ended since this search began."""
        latest, previous = self._task_index.last_task_ended_at, self.budget.last_task_ended_at
        return latest is not None and (previous is None or latest > previous)

    def _renew_budget(self) -> None:
        budget = self.budget
        budget.requests_before_reset, budget.exhausted_generation = budget.requests, None
        budget.last_task_ended_at = self._task_index.last_task_ended_at

    def _end_search(self, repeated_task: IndexedTask | None) -> None:
        if self._task_index.has_open_tasks:
            self._report_wait(repeated_task, "The run searches again after the next grade.")
        elif self._has_tried_every_task():
            self.budget.exhausted_generation = self._run.metadata.generation
        else:
            raise TerminalError(
                Reason.ONLY_REPEATS_RECOMMENDED,
                f"In {self._run.spec.budgets.recommendation_requests} requests DRadar recommended only tasks that "
                f"this run has already tried{_format_repeat(repeated_task)}. Wait for other contributors' grades, "
                "choose another model or effort, or lower spec.total.",
            )

    def _report_wait(self, repeated_task: IndexedTask | None, next_step: str) -> None:
        """Set the Blocked condition if a slot is idle, unless a blocked task explains the idle slot."""
        task_index = self._task_index
        if len(task_index.running) + len(task_index.waiting) < self._scope.slot_count and not task_index.blocked:
            problem = f"DRadar recommends only tasks that this run has already tried{_format_repeat(repeated_task)}"
            self._scope.blocked_reason = ConditionDetail(Reason.AWAITING_NEW_TASK, f"{problem}. {next_step}")


def _format_repeat(task: IndexedTask | None) -> str:
    if task is None:
        return ""
    if task.failed_before_start:
        return f", last {task.title} ({task.name}, which failed in preparation)"
    return f", last {task.title} ({task.name}, {'graded' if task.scored else 'not graded'})"
