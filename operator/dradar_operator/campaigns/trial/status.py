"""Updates `status.trial` of a DRadarTask."""

from typing import Any

from dradar_operator.api.records.execution_plan import AgentPlan
from dradar_operator.api.v1alpha1.task import TaskStatus
from dradar_operator.api.v1alpha1.trial import TrialRecord
from dradar_operator.api.v1alpha1.usage import Usage


def update_trial_status(status: TaskStatus, **fields: Any) -> None:
    """Set `fields` in `status.trial`, creating the record if it is missing."""
    status.trial = (status.trial or TrialRecord()).model_copy(update=fields)


def record_usage(status: TaskStatus, agent: AgentPlan, usage: Usage) -> None:
    """Set the usage and its cost. The cost is None if the model has no prices."""
    prices = agent.model.prices if agent.model else None
    update_trial_status(status, usage=usage, cost_usd=prices.compute_cost(usage) if prices else None)
