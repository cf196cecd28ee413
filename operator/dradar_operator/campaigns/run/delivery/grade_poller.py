"""Polls for the official grade. A grading state is reported as DRadar returns it, and never converted to a score."""

from datetime import datetime, timedelta
from functools import partial

from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage, TaskStatus
from dradar_operator.campaigns.run.delivery.receipts import AdapterUnavailableError, apply_receipt
from dradar_operator.campaigns.run.delivery.retry_budget import RetryBudget
from dradar_operator.campaigns.run.responses.results import ADAPTER_UNAVAILABLE, GRADED, UploadReceipt
from dradar_operator.campaigns.run.run_secrets import RunSecrets
from dradar_operator.campaigns.run.service.client import RadarClient, RadarResponse
from dradar_operator.campaigns.run.service.identity import IDENTITY_HINT
from dradar_operator.campaigns.run.task_state import get_radar_status, require_run
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import CampaignTerminalError, TerminalError
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.evidence.store import EvidenceStore

MIN_QUERY_INTERVAL = timedelta(seconds=15)
# Short intervals detect a quick grade early, and the last of twelve queries still falls near the ten-minute deadline.
QUERY_INTERVALS = tuple(timedelta(seconds=seconds) for seconds in (15, 15, 30, 45, 60, 60, 60, 60, 75, 75, 75))
DEADLINE_MARGIN = timedelta(seconds=5)

_REFRESH_HINT = "`kubectl dradar refresh` queries it again."
_PENDING_STATES = {"queued", "pending", "grading"}
_UNGRADED_STATES = {
    "error",
    "model_failed",
    "invalid",
    "skipped",
    "blocked",
    "not_applicable",
    "evidence_saved",
    "not_queued",
}


class GradePoller:
    def __init__(
        self, scope: TaskScope, evidence: EvidenceStore, client: RadarClient, secrets: RunSecrets, clock: Clock
    ) -> None:
        self._scope = scope
        self._client = client
        self._secrets = secrets
        limits = require_run(scope).spec.budgets
        self._max_queries = limits.grade_queries
        self._budget = RetryBudget(scope, evidence, clock, "grading", limits.grade_seconds)
        self._execution_id = scope.task.spec.execution_id

    async def wait_for_grade(self) -> ConditionDetail:
        """Poll until the state is final or the budget is exhausted, and return the task's Complete condition."""
        scope, budget, radar = self._scope, self._budget, get_radar_status(self._scope.status)
        # Even a final state gets one query after `refresh`, or if the receipt had a grade without a score.
        must_query = (
            not budget.used_count
            and scope.status.score is None
            and (radar.grading is not None or radar.grading_state == GRADED)
        )
        response = await budget.load_last_response()
        if response and budget.used_count:
            await self._apply_response(response)
        while must_query or (completion := _get_completion(scope.status)) is None:
            must_query = False
            not_before = self._get_next_query_time(response) if response else None
            if not await budget.wait_for_request(self._max_queries, not_before):
                return self._build_pending_detail(response)
            identity = await self._secrets.read_identity(require_run(scope))
            await budget.count_request(Stage.SUBMITTED, MIN_QUERY_INTERVAL)
            response = await self._client.look_up_execution(self._execution_id, identity, budget.remaining_seconds)
            await budget.record_response(response)
            await self._apply_response(response)
        return completion

    def _get_next_query_time(self, response: RadarResponse) -> datetime:
        used_count = self._budget.used_count
        interval = QUERY_INTERVALS[min(used_count, len(QUERY_INTERVALS)) - 1] if used_count else MIN_QUERY_INTERVAL
        scheduled_at = min(response.received_at + interval, self._budget.deadline - DEADLINE_MARGIN)
        return max(scheduled_at, response.received_at + MIN_QUERY_INTERVAL)

    def _parse_receipt(self, response: RadarResponse) -> UploadReceipt | None:
        """Return None unless `response` reports a state of this execution."""
        if not response.is_success:
            return None
        receipt = UploadReceipt.parse(response.content)
        has_state = receipt.grading_state or receipt.status
        return receipt if has_state and receipt.execution_id in (None, self._execution_id) else None

    async def _apply_response(self, response: RadarResponse) -> None:
        if response.is_auth_error:
            problem = f"DRadar received the upload, but now returns {response.format_summary()}"
            raise CampaignTerminalError(Reason.IDENTITY_REFUSED, f"{problem}. {IDENTITY_HINT}. {_REFRESH_HINT}")
        if receipt := self._parse_receipt(response):
            await self._scope.update_status(partial(apply_receipt, receipt))

    def _build_pending_detail(self, response: RadarResponse | None) -> ConditionDetail:
        state = get_radar_status(self._scope.status).grading_state
        if response and self._parse_receipt(response):
            message = f"DRadar received the upload, and the grade is still pending ({state})."
        else:
            message = f"DRadar received the upload. Its state was last {state}, and is unknown now."
            message += f" The last query returned {response.format_summary()}." if response else ""
        return ConditionDetail(Reason.GRADE_PENDING, f"{message} {_REFRESH_HINT}")


def _get_completion(status: TaskStatus) -> ConditionDetail | None:
    """Return None while the grade is pending. Raise TerminalError for a state that needs the user's action."""
    radar = get_radar_status(status)
    if radar.grading_state == GRADED:
        if status.score is None:
            message = f"DRadar graded the task, but its response has no score in a known field. {_REFRESH_HINT}"
            return ConditionDetail(Reason.GRADED_WITHOUT_SCORE, message)
        return ConditionDetail(Reason.GRADED, f"DRadar's official score is {status.score:g}.")
    if ADAPTER_UNAVAILABLE in (radar.grading_state, radar.upload_status):
        raise AdapterUnavailableError
    state = radar.grading_state or radar.upload_status
    if state in _PENDING_STATES or (radar.grading_state is None and state in (None, "accepted")):
        return None
    if state in _UNGRADED_STATES:
        outcome = status.agent.outcome if status.agent else None
        details = f"upload status {radar.upload_status}, submission {radar.submission_id}, agent {outcome}"
        message = f"DRadar's grading state is {radar.grading_state} ({details}). There is no score."
        return ConditionDetail(Reason.NOT_GRADED, message)
    raise TerminalError(Reason.GRADE_UNKNOWN, f"DRadar reports the unknown state {state}. {_REFRESH_HINT}")
