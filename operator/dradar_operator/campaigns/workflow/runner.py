"""Runs a workflow in the background, and replays it after recoverable errors."""

import asyncio
import logging
import uuid
from collections.abc import Callable
from typing import Any

from dradar_operator.api.records.campaign_plan import CampaignPlan
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.workflow.attempt_history import AttemptHistory
from dradar_operator.campaigns.workflow.base import Workflow
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.campaigns.workflow.messages import CampaignSnapshot, WorkflowOutput
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import RetryableError, TerminalError, convert_persistent_errors
from dradar_operator.controller.runtime.notifier import Notifier, wait_for_event
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeError

logger = logging.getLogger(__name__)

INITIAL_BACKOFF_SECONDS = 2.0
MAX_BACKOFF_SECONDS = 30.0
BACKOFF_FACTOR = 1.2
MIN_REPLAY_DELAY_SECONDS = 0.05


class WorkflowRun:
    """One execution of a workflow, which starts on construction. The reconciler drives it through `process_snapshot`.

    Its state is in memory only. After an operator restart, a new run replays the workflow against the history.
    """

    def __init__(
        self,
        create_workflow: Callable[[TaskDispatcher], Workflow[Any]],
        *,
        recorded_plan_path: str | None,
        history: AttemptHistory,
        evidence: EvidenceStore,
        clock: Clock,
        request_reconcile: Callable[[], None],
    ) -> None:
        self._evidence = evidence
        self._clock = clock
        self._request_reconcile = request_reconcile
        self._dispatcher = TaskDispatcher(history, clock, on_submit=self._report_unblocked)
        self._workflow = create_workflow(self._dispatcher)
        self._snapshot_received = Notifier()
        self._recorded_plan_path = recorded_plan_path
        self._plan_path = recorded_plan_path
        self._plan: CampaignPlan | None = None
        self._blocked_reason: ConditionDetail | None = None
        self._terminal_error: TerminalError | None = None
        self._is_finished = False
        self._background_task = asyncio.create_task(self._run_with_retries())

    @property
    def plan_path(self) -> str | None:
        """The path of the plan that this run uses, or None while it is planning."""
        return self._plan_path

    def process_snapshot(self, snapshot: CampaignSnapshot) -> WorkflowOutput:
        """Resume whatever waits for `snapshot`, and return the next task request and the workflow's progress."""
        self._recorded_plan_path = snapshot.recorded_plan_path
        self._dispatcher.notify_finished(snapshot.finished_keys)
        self._snapshot_received.notify_all()
        return WorkflowOutput(
            next_task=self._dispatcher.select_next_task(snapshot.capacity, self._workflow.backfill_priority),
            plan_path=self._plan_path,
            progress=self._workflow.get_progress(),
            is_finished=self._is_finished,
            blocked_reason=self._blocked_reason,
            terminal_error=self._terminal_error,
        )

    async def render_results(self) -> bytes | None:
        """Return the current content of results.json, or None if there are no results yet."""
        return await self._workflow.render_results(is_complete=self._is_finished)

    def cancel(self) -> asyncio.Task[None]:
        """Cancel the workflow, and return its asyncio task so that the caller can wait for it."""
        self._background_task.cancel()
        return self._background_task

    async def _run_with_retries(self) -> None:
        backoff_seconds = INITIAL_BACKOFF_SECONDS
        while True:
            previous_reason = self._blocked_reason
            try:
                with convert_persistent_errors():
                    await self._run_once()
            except TerminalError as error:
                self._terminal_error = error
                break
            except RetryableError as error:
                self._blocked_reason = error.detail
            except (KubeError, OSError) as error:
                logger.warning("replaying the workflow after an error: %s", error)
                if isinstance(error, OSError):
                    message = f"{error}. Ask the admin to check the operator's disk."
                    self._blocked_reason = ConditionDetail(Reason.INTERNAL_ERROR, message)
            else:
                self._is_finished = True
                break
            if self._blocked_reason != previous_reason:
                self._request_reconcile()
            # A reconcile ends the backoff early, since its trigger, such as an upload, may have fixed the error.
            await wait_for_event(self._snapshot_received.get_next_event(), backoff_seconds)
            backoff_seconds = min(MAX_BACKOFF_SECONDS, backoff_seconds * BACKOFF_FACTOR)
            await self._clock.sleep(MIN_REPLAY_DELAY_SECONDS)
        self._report_unblocked()

    async def _run_once(self) -> None:
        if self._plan_path is None:
            self._plan_path = await _store_plan(self._evidence, await self._workflow.create_plan())
        self._report_unblocked()
        # No agent is requested until the API server has stored `status.plan`, and so rejects changes to the spec.
        await self._snapshot_received.wait_until(lambda: self._recorded_plan_path)
        self._plan = self._plan or await _load_plan(self._evidence, self._plan_path)
        await self._workflow.run(self._plan)
        await self._evidence.write(layout.RESULTS_FILE, await self._workflow.render_results(is_complete=True) or b"")

    def _report_unblocked(self) -> None:
        self._blocked_reason = None
        self._request_reconcile()


async def _store_plan(evidence: EvidenceStore, plan: CampaignPlan) -> str:
    path = f"plan-{uuid.uuid4().hex[:8]}.json"
    await evidence.write(path, (await asyncio.to_thread(plan.model_dump_json, by_alias=True)).encode())
    return path


async def _load_plan(evidence: EvidenceStore, path: str) -> CampaignPlan:
    content = await evidence.read(path)
    if content is None:
        message = f"The campaign plan {path} is not in the evidence store. Check whether its volume was replaced."
        raise RetryableError(Reason.EVIDENCE_MISSING, message)
    return await asyncio.to_thread(CampaignPlan.model_validate_json, content)
