"""The task policy of evaluations and evolutions."""

from typing import override

from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.campaigns.trial import scoring
from dradar_operator.controller.campaign.task_policy import TaskPolicy


class TrialTaskPolicy(TaskPolicy):
    breaker_exempt_reasons = scoring.BREAKER_EXEMPT_REASONS
    recreates_withdrawn_tasks = True
    # An evaluation has thousands of tasks, whose Normal Events would displace every other Event.
    emits_normal_events = False

    @override
    def get_fault_subject(self, task: DRadarTask) -> str:
        """Return the benchmark task's name, so that its failures count once however often it is attempted."""
        return task.spec.title

    @override
    def get_cost_usd(self, task: DRadarTask) -> float | None:
        return task.status.trial.cost_usd if task.status.trial else None
