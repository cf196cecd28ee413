"""The start gate, which guarantees that a task's agent starts at most once.

Passing the gate writes the Pod's UID and the task container's ID to `status.gate` with a compare-and-swap. A CEL rule
makes the API server reject any later change of them, so the guarantee holds even if two operators run at once.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator

from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import GateRecord, Stage, TaskStatus
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.sandbox.client import ContainerLostError, Sandbox
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.controller.task.policies import NamespacePolicies
from dradar_operator.controller.task.scope import TaskScope

type Precondition = Callable[[], Awaitable[bool]]


class StartGate:
    """A task passes its gate once its Pod is verified to be isolated and the scheduler has granted it a slot."""

    def __init__(self, scope: TaskScope, scheduler: SlotScheduler, policies: NamespacePolicies, clock: Clock) -> None:
        self._scope = scope
        self._scheduler = scheduler
        self._policies = policies
        self._clock = clock
        self._isolation_check: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def run_isolation_check(self, sandbox: Sandbox) -> Iterator[None]:
        """Verify the Pod's network isolation concurrently with the block, because probing a closed port takes 1 s."""
        if self._scope.status.gate is None:
            self._isolation_check = asyncio.create_task(self._policies.verify_isolation(self._scope.task, sandbox))
        try:
            yield
        finally:
            check = self._isolation_check
            if check and not check.cancel() and not check.cancelled():
                check.exception()  # Prevents asyncio's "exception was never retrieved" log line.

    async def wait_for_isolation(self) -> None:
        """Wait for the isolation check. Raise RetryableError if the Pod is not isolated."""
        assert self._isolation_check, "wait_for_isolation is valid only inside PodManager.run, before the gate"
        await self._isolation_check

    async def acquire(self, sandbox: Sandbox, precondition: Precondition) -> bool:
        """Wait for a slot, and permanently bind the task to the container of `sandbox`. The agent may then start.

        Return False, with nothing bound, if `precondition` is false when the slot is granted. Raise ContainerLostError
        if the task is already bound to a different container.
        """
        container_id = await sandbox.get_container_id()
        if self._scope.status.gate is None and not await self._bind_container(sandbox, container_id, precondition):
            return False
        gate = self._scope.status.gate
        if not gate or (gate.pod_uid, gate.container) != (sandbox.pod_uid, container_id):
            raise ContainerLostError
        return True

    async def _bind_container(self, sandbox: Sandbox, container_id: str, precondition: Precondition) -> bool:
        scope = self._scope
        await self.wait_for_isolation()
        # Requesting a slot clears the Blocked condition, so first check that its cause is gone.
        if scope.status.get_true_condition(ConditionType.BLOCKED) and not await precondition():
            return False
        await scope.set_blocked(None)
        with self._scheduler.request_slot(scope.task) as granted:
            await granted.wait()
            if not await precondition():
                return False
            gate = GateRecord(pod_uid=sandbox.pod_uid, container=container_id, passed_at=self._clock.now())

            def set_gate(status: TaskStatus) -> None:
                status.gate = gate

            await scope.write_stage(Stage.RUNNING, set_gate)
        return True
