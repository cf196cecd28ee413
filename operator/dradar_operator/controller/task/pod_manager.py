"""The lifecycle of one task's Pod. Before the start gate a lost Pod is replaced. After it, the task halts."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any, NoReturn

from dradar_operator.api.pod import ContainerStatus, Pod
from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage, TaskStatus
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import RequeueError, RetryableError, TerminalError
from dradar_operator.controller.runtime.notifier import wait_for_event
from dradar_operator.controller.runtime.supervision import run_supervised
from dradar_operator.controller.sandbox.client import ContainerLostError, Sandbox
from dradar_operator.controller.task import pod_status
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_builder import TASK_CONTAINER
from dradar_operator.controller.task.pod_control import PodControl
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate

MAX_LOST_PODS = 5
CONNECT_TIMEOUT_SECONDS = 60
EVICTION_TIMEOUT_SECONDS = 60
POD_STATUS_TIMEOUT_SECONDS = 10
PARTIAL_RESULTS_TIMEOUT_SECONDS = 10
CONNECTED_POLL_SECONDS = 30
DISCONNECTED_POLL_SECONDS = 1
TERMINATING_POLL_SECONDS = 60

_SIDECAR_UNREACHABLE = ConditionDetail(
    Reason.SIDECAR_UNREACHABLE,
    "The Pod is running, but its sidecar has not connected to the operator. Check DNS and NetworkPolicies, "
    "and read `kubectl logs POD -c sidecar`.",
)
_CONTAINER_LOST = ConditionDetail(Reason.CONTAINER_FAILED, "The task container ended or was restarted.")

type SandboxFunction = Callable[[Sandbox], Coroutine[Any, Any, object]]


class _RecreatePodError(Exception):
    """The Pod of a task that has not passed its start gate must be replaced."""

    def __init__(self, *, is_lost: bool) -> None:
        self._is_lost = is_lost

    def reset_status(self, status: TaskStatus) -> None:
        if status.gate:
            raise RequeueError
        status.stage, status.cli_version = Stage.PENDING, None
        status.lost_pods += self._is_lost


class PodManager:
    """Provides a task's Pod to its handler, and monitors the Pod while the handler uses it."""

    def __init__(
        self, scope: TaskScope, evidence: TaskEvidence, start_gate: StartGate, pod_control: PodControl, clock: Clock
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._start_gate = start_gate
        self._pod_control = pod_control
        self._clock = clock

    @property
    def pod(self) -> Pod | None:
        """The cached Pod that the task owns."""
        return self._pod_control.get_pod(self._scope.task)

    @property
    def can_be_inspected(self) -> bool:
        """Whether the Pod exists and has not failed, so that retaining it is useful."""
        return self.pod is not None and self._get_failure_reason() is None

    def get_sandbox(self) -> Sandbox | None:
        return self._pod_control.get_sandbox(self._scope.task)

    async def run(self, execute: SandboxFunction, save_partial_results: SandboxFunction | None = None) -> None:
        """Create the Pod if necessary, and run `execute` in it. Raise TerminalError if the Pod fails.

        `save_partial_results` runs before any TerminalError while the sidecar is reachable. By default it stores the
        output of the jobs.
        """
        save_partial_results = save_partial_results or self._evidence.store_jobs
        sandbox = await self._ensure_pod()
        try:
            await run_supervised(
                self._execute_in_pod(execute, sandbox, save_partial_results),
                self._monitor_pod(sandbox, save_partial_results),
            )
        except _RecreatePodError as error:
            # `execute` may have been cancelled during the gate's write. If that write succeeded, this one conflicts.
            await self._scope.update_status(error.reset_status)
            await self.delete_pod()
            raise RequeueError from None

    async def delete_pod(self) -> None:
        await self._pod_control.delete_pod(self._scope.task)

    async def set_eviction_protection(self, *, enabled: bool) -> None:
        await self._pod_control.set_eviction_protection(self._scope.task, enabled=enabled)

    async def wait_for_disruption(self) -> bool:
        """Return whether the Pod's status confirms an eviction in time. An agent can forge only the signal."""
        return await self._scope.changed.wait_until(self._get_failure_reason, EVICTION_TIMEOUT_SECONDS)

    async def get_image_id(self) -> str:
        """Return the task container's image by digest, as the kubelet reports it."""
        return (await self.wait_for_container_status()).image_id.rpartition("://")[2]

    async def wait_for_container_status(self) -> ContainerStatus:
        """Return the kubelet's status of the task container, once it has an imageID."""

        def find_status() -> ContainerStatus | None:
            statuses = self.pod.status.container_statuses if self.pod else []
            return next((status for status in statuses if status.name == TASK_CONTAINER and status.image_id), None)

        while (status := find_status()) is None:
            await self._scope.changed.wait_until(find_status)
        return status

    async def _ensure_pod(self) -> Sandbox:
        if gate := self._scope.status.gate:
            await self._require_pod(gate.pod_uid)
        else:
            await self._create_pod_if_absent()
        if sandbox := self.get_sandbox():
            return sandbox
        message = f"Another Pod is named {self._scope.task.name}. Delete it, or wait for its deletion."
        raise RetryableError(Reason.NAME_TAKEN, message)

    async def _require_pod(self, pod_uid: str) -> None:
        if self.pod is None:
            await self._pod_control.refresh_pod(self._scope.task)
        if self.pod is None or self.pod.uid != pod_uid:
            raise TerminalError.from_detail(pod_status.POD_LOST)

    async def _create_pod_if_absent(self) -> None:
        scope = self._scope
        while not await scope.changed.wait_until(
            lambda: not (self.pod and self.pod.is_deleting), TERMINATING_POLL_SECONDS
        ):
            await self._pod_control.force_delete_if_stuck(scope.task)
        if self.pod is None:
            if scope.is_paused:
                await scope.set_blocked(None)
                await scope.changed.wait_until(lambda: not scope.is_paused)
            await self._pod_control.create_pod(scope.task, scope.require_campaign())

    async def _execute_in_pod(
        self, execute: SandboxFunction, sandbox: Sandbox, save_partial_results: SandboxFunction
    ) -> None:
        try:
            with self._start_gate.run_isolation_check(sandbox):
                await execute(sandbox)
        except ContainerLostError:
            await save_partial_results(sandbox)
            await self._scope.changed.wait_until(self._get_failure_reason, POD_STATUS_TIMEOUT_SECONDS)
            self._recreate_if_disrupted()
            raise TerminalError.from_detail(self._get_failure_reason() or _CONTAINER_LOST) from None
        except TerminalError:
            await save_partial_results(sandbox)
            raise

    async def _monitor_pod(self, sandbox: Sandbox, save_partial_results: SandboxFunction) -> NoReturn:
        """React to each change of the Pod, task or campaign. Raise if `execute` must be cancelled."""
        scope = self._scope
        blocked_reason: ConditionDetail | None = None
        failure_reason = pod_status.POD_LOST
        last_reachable_at = self._clock.now()
        while True:
            await self._pod_control.force_delete_if_stuck(scope.task)
            changed, pod = scope.changed.get_next_event(), self.pod
            scope.check_not_superseded()
            self._recreate_if_disrupted()
            if pod is None or pod.uid != sandbox.pod_uid:
                raise TerminalError.from_detail(failure_reason)
            failure_reason = self._get_failure_reason() or failure_reason
            if self._has_failed(pod):
                if sandbox.is_connected:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(save_partial_results(sandbox), PARTIAL_RESULTS_TIMEOUT_SECONDS)
                raise TerminalError.from_detail(failure_reason)
            self._recreate_if_outdated(pod)

            # Only a Pod that holds paid model work may delay a node drain.
            has_paid_work = scope.task.spec.model is not None and scope.status.gate is not None
            await self.set_eviction_protection(enabled=has_paid_work)
            if scope.is_stop_requested and scope.status.gate and sandbox.is_connected:
                await sandbox.stop_agent()

            if sandbox.is_connected or not pod_status.is_started(pod):
                last_reachable_at = self._clock.now()
            is_unreachable = (self._clock.now() - last_reachable_at).total_seconds() > CONNECT_TIMEOUT_SECONDS
            pending_reason = pod_status.get_pending_reason(pod) or (_SIDECAR_UNREACHABLE if is_unreachable else None)
            blocked_reason = await self._update_blocked(pending_reason, blocked_reason)
            await wait_for_event(changed, CONNECTED_POLL_SECONDS if sandbox.is_connected else DISCONNECTED_POLL_SECONDS)

    def _has_failed(self, pod: Pod) -> bool:
        """After the gate the sidecar may hold the agent's log, so the Pod fails only when the sidecar exits."""
        is_before_gate = self._scope.status.gate is None
        return pod_status.is_terminated(pod) or (is_before_gate and pod_status.get_termination_reason(pod) is not None)

    async def _update_blocked(
        self, detail: ConditionDetail | None, previous: ConditionDetail | None
    ) -> ConditionDetail | None:
        """Replace the Blocked condition `previous` with `detail`, and return the one that is now reported."""
        # The kubelet alternates between ErrImagePull and ImagePullBackOff, and only the first message has the cause.
        if detail and previous and detail.reason == previous.reason == Reason.IMAGE_PULL_FAILED:
            detail = previous
            self._check_pull_timeout(detail)
        if detail or previous:
            is_blocked = self._scope.status.get_true_condition(ConditionType.BLOCKED) is not None
            if detail != previous or not is_blocked:
                await self._scope.set_blocked(detail)
        return detail

    def _check_pull_timeout(self, detail: ConditionDetail) -> None:
        timeout_seconds, pod = self._scope.task.spec.environment.pull_timeout_seconds, self.pod
        started_at = pod.status.start_time if pod else None
        if timeout_seconds and started_at and self._clock.now() > started_at + timedelta(seconds=timeout_seconds):
            raise TerminalError.from_detail(detail)

    def _recreate_if_disrupted(self) -> None:
        status, pod = self._scope.status, self.pod
        disruption = pod_status.get_disruption_reason(pod) if pod else pod_status.POD_LOST
        if status.gate or disruption is None:
            return
        if status.lost_pods >= MAX_LOST_PODS:
            message = f"{MAX_LOST_PODS + 1} Pods were lost in a row. {disruption.message}"
            raise TerminalError(Reason.PODS_KEEP_VANISHING, message)
        raise _RecreatePodError(is_lost=True)

    def _recreate_if_outdated(self, pod: Pod) -> None:
        """Also release the Pod of a paused task, which gets a new one when its campaign continues."""
        scope = self._scope
        if scope.status.gate is None and (
            scope.is_paused or self._pod_control.is_outdated(pod, scope.task, scope.require_campaign())
        ):
            raise _RecreatePodError(is_lost=False)

    def _get_failure_reason(self) -> ConditionDetail | None:
        pod = self.pod
        return (pod_status.get_disruption_reason(pod) or pod_status.get_termination_reason(pod)) if pod else None
