"""One reconcile of a task: recovery actions, execution by the kind's handler, the final status and finalization."""

from datetime import timedelta
from typing import Any, NoReturn

from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import (
    EVIDENCE_FINALIZER,
    AgentOutcome,
    AgentRecord,
    DRadarTask,
    Stage,
    TaskStatus,
)
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.handler import CampaignHandler
from dradar_operator.controller.errors import (
    CampaignTerminalError,
    RequeueError,
    RetryableError,
    TaskWithdrawnError,
    TerminalError,
    convert_persistent_errors,
    get_retry_delay_seconds,
)
from dradar_operator.controller.runtime.informer_cache import InformerCache
from dradar_operator.controller.runtime.supervision import run_supervised
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.halt_message import format_halt_message
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate
from dradar_operator.kube.client import KubeClient, KubeConflictError, KubeNotFoundError

RECOVERY_ACTIONS = (Action.RETRY_UPLOAD, Action.REFRESH, Action.RECAPTURE)


def find_recovery_action(task: DRadarTask) -> Action | None:
    """Return the first pending user action that applies to an ended task."""
    return next((action for action in RECOVERY_ACTIONS if task.status.get_pending_action(action, task.metadata)), None)


class TaskReconciler:
    """Performs the steps that the tasks of all campaign kinds share, and delegates execution to `handler`."""

    def __init__(
        self,
        *,
        scope: TaskScope,
        evidence: TaskEvidence,
        start_gate: StartGate,
        pod_manager: PodManager,
        handler: CampaignHandler[Any],
        task_cache: InformerCache[DRadarTask],
        kube: KubeClient,
        clock: Clock,
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._start_gate = start_gate
        self._pod_manager = pod_manager
        self._handler = handler
        self._policy = handler.task_policy
        self._task_cache = task_cache
        self._kube = kube
        self._clock = clock

    async def reconcile(self) -> float | None:
        """Run the task until it is finalized or blocked. Return the seconds after which to reconcile again, or None."""
        scope = self._scope
        try:
            with convert_persistent_errors():
                if scope.status.has_ended:
                    await self._handle_recovery_action()
                if not scope.status.has_ended:
                    await self._execute_task()
                requeue_seconds = await self._finalize_task()
                if not scope.task.is_deleting:
                    await scope.set_blocked(None)
                return requeue_seconds
        except RetryableError as error:
            await scope.set_blocked(error.detail)
        return get_retry_delay_seconds(scope.status, self._clock.now())

    async def _handle_recovery_action(self) -> None:
        """Reopen the ended task if the handler accepts the user's action. Otherwise record why it does not."""
        task = self._scope.task
        if (action := find_recovery_action(task)) is None:
            return
        status = task.status.model_copy(deep=True)
        status.handled[action] = task.metadata.annotations[action.annotation]
        rejection = "it is being deleted" if task.is_deleting else self._handler.recover_task(action, status)
        if rejection is None:
            await self._set_finalizer(present=True)
            status.pod_kept_until = None
            for condition_type in (ConditionType.HALTED, ConditionType.COMPLETE):
                status.set_condition(condition_type, None, self._clock.now())
        status.action_error = rejection and f"Cannot {action}: {rejection}."
        await self._scope.replace_status(status)

    async def _execute_task(self) -> None:
        scope = self._scope
        try:
            self._check_not_cancelled()
            completion = await run_supervised(
                self._handler.execute_task(scope, self._evidence, self._start_gate, self._pod_manager),
                self._watch_for_cancellation(),
                scope.flush_stages_forever(),
            )
        except TaskWithdrawnError as error:
            detail = ConditionDetail(Reason.WITHDRAWN, f"{error} No model time was spent.")
            await self._end_task(ConditionType.COMPLETE, detail)
        except TerminalError as error:
            await self._end_task(ConditionType.HALTED, error.detail, fatal=isinstance(error, CampaignTerminalError))
        else:
            await self._end_task(ConditionType.COMPLETE, completion)

    async def _watch_for_cancellation(self) -> NoReturn:
        while True:
            changed = self._scope.changed.get_next_event()
            self._check_not_cancelled()
            await changed.wait()

    def _check_not_cancelled(self) -> None:
        """Raise if the task must end early. A running agent is stopped by the Pod manager, so that its work is kept."""
        scope, task = self._scope, self._scope.task
        if task.status.gate is None:
            # A withdrawn task would be recreated, so the user could never remove one that cannot start.
            if self._policy.recreates_withdrawn_tasks and scope.is_stop_requested_for_task:
                raise TerminalError(Reason.STOPPED, "The user stopped the task before its agent started.")
            if scope.is_stop_requested:
                raise TaskWithdrawnError("The task was stopped before its agent started.")
            if scope.is_surplus:
                raise TaskWithdrawnError("Earlier tasks use up the campaign's total.")
        elif self._policy.uploads_results and task.is_deleting and not task.status.stage.is_before(Stage.STORED):
            raise TerminalError(Reason.DELETED, "The task was deleted, so its upload ends. Its evidence is stored.")

    async def _end_task(self, condition_type: ConditionType, detail: ConditionDetail, *, fatal: bool = False) -> None:
        """Write the checksums and then the final status, so that the evidence of an ended task is always verifiable."""
        scope, now = self._scope, self._clock.now()
        scope.check_not_superseded()
        status = scope.status.model_copy(deep=True)
        if detail.reason == Reason.WITHDRAWN and status.gate:
            raise RequeueError
        if condition_type == ConditionType.HALTED:
            self._record_halt(status, detail.reason, fatal=fatal)
            detail = ConditionDetail(detail.reason, self._format_halt_message(status, detail.message))
        status.set_condition(ConditionType.BLOCKED, None, now)
        status.set_condition(condition_type, detail, now)
        await self._evidence.write_checksums()
        await scope.replace_status(status)

    def _record_halt(self, status: TaskStatus, reason: str, *, fatal: bool) -> None:
        if status.gate and status.agent is None:
            status.agent = AgentRecord(outcome=AgentOutcome.UNCONFIRMED)
        if status.gate is None and not self._policy.counts_unstarted_tasks:
            status.unstarted = True
        # A halt after the agent's exit is a fault too: each further task would pay for a result that it cannot deliver.
        if fatal or (status.fault is None and reason not in {Reason.DELETED, *self._policy.breaker_exempt_reasons}):
            status.fault = self._scope.build_fault(reason, fatal=fatal)
        campaign = self._scope.campaign
        if campaign and self._pod_manager.can_be_inspected and status.stage.is_before(Stage.STORED):
            retention_seconds = campaign.spec.get_pod_retention_seconds(uncaptured=status.gate is not None)
            status.pod_kept_until = self._clock.now() + timedelta(seconds=retention_seconds)

    def _format_halt_message(self, status: TaskStatus, cause: str) -> str:
        diagnostics = [
            f"{self._clock.now():%Y-%m-%dT%H:%M:%SZ}",
            f"agent ended as {status.agent.outcome}" if status.agent else "agent never started",
            f"execution {self._scope.task.spec.execution_id}",
            *self._handler.get_halt_details(status),
            f"evidence {self._evidence.directory.path}",
        ]
        return format_halt_message(cause, status.stage, diagnostics)

    async def _finalize_task(self) -> float | None:
        """Store task.json, delete the Pod and remove the finalizer. Return the seconds left of a retention."""
        await self._evidence.store_ended_task(self._scope.task)
        task = self._scope.task
        retention_seconds = 0.0 if task.is_deleting else self._clock.get_seconds_until(task.status.pod_kept_until)
        if retention_seconds and self._pod_manager.can_be_inspected:
            # The finalizer stays: if the garbage collector deleted the Pod, it would wait for the whole grace period.
            await self._pod_manager.set_eviction_protection(enabled=False)
            return retention_seconds
        await self._pod_manager.delete_pod()
        await self._set_finalizer(present=False)
        return None

    async def _set_finalizer(self, *, present: bool) -> None:
        task = self._scope.task
        if present == (EVIDENCE_FINALIZER in task.metadata.finalizers):
            return
        try:
            patched = await self._kube.set_finalizer(task, EVIDENCE_FINALIZER, present=present)
        except KubeConflictError, KubeNotFoundError:
            raise RequeueError from None
        if not task.is_deleting:
            self._task_cache.put(patched)
