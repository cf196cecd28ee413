"""The state of one task reconcile: the task, its campaign, and updates of its status."""

import asyncio
from collections.abc import Callable
from typing import NoReturn

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import GRADE_PENDING_STATE, DRadarTask, Stage, TaskFault, TaskStatus
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.errors import RequeueError, RetryableError, TerminalError
from dradar_operator.controller.runtime.notifier import Notifier
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.runtime.status_writer import StatusWriter
from dradar_operator.controller.sandbox.agent import AgentResult

MAX_BUFFER_SECONDS = 3

type StatusMutation = Callable[[TaskStatus], object]


def _keep_status(_status: TaskStatus) -> None:
    """The mutation that changes nothing."""


class TaskScope:
    """Every method that writes raises RequeueError if another writer has changed the task's status."""

    def __init__(
        self,
        status_writer: StatusWriter[DRadarTask],
        caches: ResourceCaches,
        clock: Clock,
        policy: TaskPolicy,
        changed: Notifier,
    ) -> None:
        self.changed = changed
        """Notified when the task, its Pod or its campaign changes."""
        self._status_writer = status_writer
        self._caches = caches
        self._clock = clock
        self._policy = policy
        # Applied by the next write. A crash loses them, and the replay buffers them again.
        self._buffered_mutations: list[StatusMutation] = []
        self._mutation_buffered = asyncio.Event()

    @property
    def task(self) -> DRadarTask:
        """The task with its newest cached metadata, and with the status that this reconcile last read or wrote."""
        stored = self._status_writer.resource
        cached = self._caches.tasks.get(stored.namespace, stored.name)
        if cached is None or cached is stored:
            return stored
        return stored.model_copy(update={"metadata": cached.metadata})

    @property
    def status(self) -> TaskStatus:
        """The task's status, including buffered changes. It must not be modified."""
        status = self._status_writer.resource.status
        if self._buffered_mutations:
            status = status.model_copy(deep=True)
            for mutate in self._buffered_mutations:
                mutate(status)
        return status

    @property
    def campaign(self) -> Campaign | None:
        return self._caches.get_owner(self._status_writer.resource)

    @property
    def is_stop_requested(self) -> bool:
        """Whether the user has stopped this task or its campaign."""
        campaign = self.campaign
        halted = campaign.status.get_true_condition(ConditionType.HALTED) if campaign else None
        is_campaign_stopped = halted is not None and halted.reason == Reason.STOPPED
        # The agentless tasks of a stopped campaign continue, so that the agents' work is still graded.
        return self.is_stop_requested_for_task or (is_campaign_stopped and not self.task.spec.agentless)

    @property
    def is_stop_requested_for_task(self) -> bool:
        """Whether the user has stopped or deleted this task itself."""
        task = self.task
        return bool(task.is_deleting or task.status.get_pending_action(Action.STOP, task.metadata))

    @property
    def is_paused(self) -> bool:
        """Whether the task may not have a Pod before its start gate, because its campaign is paused or deleted."""
        campaign = self.campaign
        if campaign is None:
            return True
        return not self.task.spec.agentless and bool(self._caches.get_task_index(campaign).get_pause_reason(campaign))

    @property
    def is_surplus(self) -> bool:
        """Whether earlier tasks use up the campaign's total."""
        campaign = self.campaign
        return campaign is not None and self._caches.get_task_index(campaign).is_surplus(campaign, self.task)

    def require_campaign(self) -> Campaign:
        """Return the task's campaign. Raise RetryableError if it no longer exists."""
        if campaign := self.campaign:
            return campaign
        raise RetryableError(Reason.CAMPAIGN_GONE, "The task's campaign no longer exists. Delete the task.")

    def check_not_superseded(self) -> None:
        """Raise RequeueError if another writer, such as a second operator, has changed the status."""
        if self._status_writer.is_superseded:
            raise RequeueError

    def build_fault(self, reason: str, *, fatal: bool = False) -> TaskFault:
        subject = self._policy.get_fault_subject(self.task)
        return TaskFault(reason=reason, signature=reason, subject=subject, fatal=fatal, at=self._clock.now())

    async def update_status(self, mutate_status: StatusMutation, *, blocked: ConditionDetail | None = None) -> None:
        """Write the buffered changes and `mutate_status`. Progress clears the Blocked condition, unless it is given."""
        buffered = list(self._buffered_mutations)

        def mutate_task(task: DRadarTask) -> None:
            for mutate in buffered:
                # A concurrent write may have applied the mutation while this one waited for the writer's lock.
                if mutate in self._buffered_mutations:
                    mutate(task.status)
            mutate_status(task.status)
            task.status.set_condition(ConditionType.BLOCKED, blocked, self._clock.now())
            task.status.state = summarize_state(task.status)

        await self._status_writer.write(mutate_task)
        self._buffered_mutations = [mutate for mutate in self._buffered_mutations if mutate not in buffered]

    async def replace_status(self, status: TaskStatus) -> None:
        """Write `status`. Call it only while `execute_task` is not running, whose changes it would overwrite."""

        def set_status(task: DRadarTask) -> None:
            task.status = status

        status.state = summarize_state(status)
        await self._status_writer.write(set_status)
        self._buffered_mutations.clear()

    async def set_blocked(self, detail: ConditionDetail | None) -> None:
        """Set the Blocked condition, or clear it if `detail` is None."""
        if detail or self._status_writer.resource.status.get_true_condition(ConditionType.BLOCKED):
            await self.update_status(_keep_status, blocked=detail)

    async def write_stage(self, stage: Stage, mutate_status: StatusMutation = _keep_status) -> None:
        """Write `stage` together with `mutate_status`. Do nothing in a replay, when the task has reached `stage`."""
        if self.status.stage.is_before(stage):
            await self.update_status(_build_stage_mutation(stage, mutate_status))

    async def buffer_stage(self, stage: Stage, mutate_status: StatusMutation = _keep_status) -> None:
        """Like `write_stage`, but defer the write. Use it only for a change that a replay would make again."""
        if self.status.stage.is_before(stage):
            self._buffered_mutations.append(_build_stage_mutation(stage, mutate_status))
            self._mutation_buffered.set()
            await self.set_blocked(None)

    async def flush_stages_forever(self) -> NoReturn:
        """Write each buffered stage that no other write has stored within MAX_BUFFER_SECONDS."""
        while True:
            await self._mutation_buffered.wait()
            self._mutation_buffered.clear()
            latest = self._buffered_mutations[-1] if self._buffered_mutations else None
            await self._clock.sleep(MAX_BUFFER_SECONDS)
            if latest in self._buffered_mutations:
                await self.update_status(_keep_status)

    async def record_agent(self, result: AgentResult, mutate_status: StatusMutation = _keep_status) -> None:
        """Write the agent's result and its fault at once, so the circuit breaker sees the fault as the slot is freed.

        Raise TerminalError if the agent's exit is unconfirmed.
        """

        def set_agent(status: TaskStatus) -> None:
            waits_for_usage_reset = self.campaign is not None and self.campaign.waits_for_usage_reset
            status.agent = result.record
            status.fault = result.to_fault(self._clock.now(), waits_for_usage_reset=waits_for_usage_reset)
            if result.job.exit_code is not None:
                status.stage = Stage.CAPTURING
            mutate_status(status)

        if self.status.agent is None:
            await self.update_status(set_agent)
        if result.job.exit_code is None:
            message = f"The agent was signalled to stop ({result.job.ending}), but its exit was not confirmed."
            raise TerminalError(Reason.EXIT_UNCONFIRMED, message)


def summarize_state(status: TaskStatus) -> str:
    """Return the value of `status.state`, which `kubectl get` shows."""
    for condition_type in (ConditionType.HALTED, ConditionType.BLOCKED):
        if condition := status.get_true_condition(condition_type):
            return f"{condition_type}:{condition.reason}"
    if status.is_withdrawn:
        return "Withdrawn"
    if status.is_grade_pending:
        return GRADE_PENDING_STATE
    return "Complete" if status.has_ended else "Active"


def _build_stage_mutation(stage: Stage, mutate_status: StatusMutation) -> StatusMutation:
    def set_stage(status: TaskStatus) -> None:
        status.stage = stage
        mutate_status(status)

    return set_stage
