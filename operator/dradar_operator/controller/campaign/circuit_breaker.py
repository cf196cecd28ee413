"""Decides from the faults of a campaign's tasks whether to halt it, or to pause it until a usage limit resets."""

from collections import defaultdict
from datetime import datetime

from dradar_operator.api.v1alpha1.campaign import CampaignStatus
from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask, TaskFault
from dradar_operator.controller.sandbox.usage_limits import MAX_CONSECUTIVE_LIMITS, count_usage_limits


class CircuitBreaker:
    """Trips on a fatal fault, on two equal faults since the last success, or on too many usage limits since then.

    Only faults after the last `resume` count. All state is derived from task statuses, and so survives a restart.
    """

    def __init__(self) -> None:
        self._faulted_tasks: dict[int, DRadarTask] = {}
        # Keyed by `spec.agentless`, because the success of a task without an agent proves nothing about the model.
        self._last_success_at: dict[bool, datetime] = {}

    def put(self, task: DRadarTask) -> None:
        status = task.status
        self.remove(task)
        complete = status.get_true_condition(ConditionType.COMPLETE)
        if status.fault:
            self._faulted_tasks[task.spec.number] = task
        elif complete and not (status.is_withdrawn or status.get_true_condition(ConditionType.HALTED)):
            completed_at, agentless = complete.last_transition_time, task.spec.agentless
            self._last_success_at[agentless] = max(completed_at, self._last_success_at.get(agentless, completed_at))

    def remove(self, task: DRadarTask) -> None:
        self._faulted_tasks.pop(task.spec.number, None)

    def get_trip_reason(self, status: CampaignStatus) -> ConditionDetail | None:
        """Return why the campaign must halt, or None if the breaker has not tripped."""
        subjects_by_signature: defaultdict[str, set[str]] = defaultdict(set)
        usage_limit_faults: list[TaskFault] = []
        for task, fault in self._list_faults(status):
            if fault.fatal:
                message = f"{task.name} ended with {fault.reason}, so no more agents are started."
                return ConditionDetail(fault.reason, message)
            # A later success shows that the configuration works, so two isolated faults do not halt a long campaign.
            # An unstarted task costs no model time, and its handler limits how many there may be.
            if task.status.unstarted or fault.at < self._last_success_at.get(task.spec.agentless, fault.at):
                continue
            if fault.resets_at:
                usage_limit_faults.append(fault)
                continue
            subjects_by_signature[fault.signature].add(fault.subject or task.name)
            if len(subjects_by_signature[fault.signature]) > 1:
                message = f"Two tasks failed with {fault.reason} and made no progress; see {task.name}."
                return ConditionDetail(Reason.REPEATED_FAILURE, message)
        if count_usage_limits(usage_limit_faults) >= MAX_CONSECUTIVE_LIMITS:
            message = f"{MAX_CONSECUTIVE_LIMITS} usage limits were reached with no task finished between them."
            return ConditionDetail(usage_limit_faults[-1].reason, message)
        return None

    def get_usage_reset(self, status: CampaignStatus) -> datetime | None:
        """Return the latest reset time that the reconciler has not yet recorded as elapsed."""
        reset_times = [fault.resets_at for _, fault in self._list_faults(status) if fault.resets_at]
        elapsed = status.last_limit_reset_at
        pending = [reset_time for reset_time in reset_times if elapsed is None or reset_time > elapsed]
        return max(filter(None, (status.paused_until, *pending)), default=None)

    def get_usage_pause(self, status: CampaignStatus) -> ConditionDetail | None:
        if (resets_at := self.get_usage_reset(status)) is None:
            return None
        message = f"The model's usage limit is reached. New agents start at {resets_at:%Y-%m-%d %H:%M} UTC."
        return ConditionDetail(Reason.USAGE_LIMIT, message)

    def _list_faults(self, status: CampaignStatus) -> list[tuple[DRadarTask, TaskFault]]:
        """List the faults since the last resume, in task order."""
        faults = [(task, task.status.fault) for _, task in sorted(self._faulted_tasks.items()) if task.status.fault]
        return [(task, fault) for task, fault in faults if not (status.resumed_at and fault.at <= status.resumed_at)]
