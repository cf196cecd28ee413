"""The compact form of a DRadarTask, for listing thousands of tasks in one response."""

from datetime import datetime

from pydantic import TypeAdapter

from dradar_operator.api.meta import Model
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import AgentOutcome, DRadarTask, Stage


class TaskRow(Model):
    """The fields of a DRadarTask that tables and timelines show."""

    name: str
    number: int
    title: str
    key: str | None = None
    """The value of `spec.call.key`. None for a task of a DRadarRun."""
    agentless: bool = False
    model: str | None = None
    effort: str | None = None
    stage: Stage
    state: str
    """The state that `kubectl get` shows, such as Active, Complete or Halted:PodLost."""
    note: str = ""
    """The condition message of a halted or blocked task, or of a DRadarRun's complete task without a score."""
    outcome: AgentOutcome | None = None
    score: float | None = None
    cost_usd: float | None = None
    created_at: datetime | None = None
    gate_at: datetime | None = None
    agent_started_at: datetime | None = None
    agent_ended_at: datetime | None = None
    """This and `agent_started_at` are None until the agent has ended."""
    ended_at: datetime | None = None
    """When the Complete or Halted condition became true."""

    @classmethod
    def from_task(cls, task: DRadarTask) -> TaskRow:
        spec, status, agent = task.spec, task.status, task.status.agent
        halted = status.get_true_condition(ConditionType.HALTED)
        blocked = status.get_true_condition(ConditionType.BLOCKED)
        complete = status.get_true_condition(ConditionType.COMPLETE)
        unscored = complete if spec.radar and status.score is None else None
        note_condition = halted or blocked or unscored
        terminal_condition = halted or complete
        return cls(
            name=task.name,
            number=spec.number,
            title=spec.title,
            key=spec.call.key if spec.call else None,
            agentless=spec.agentless,
            model=spec.model,
            effort=spec.effort,
            stage=status.stage,
            state=status.state or "New",
            note=note_condition.message if note_condition else "",
            outcome=agent.outcome if agent else None,
            score=status.score,
            cost_usd=status.trial.cost_usd if status.trial else None,
            created_at=task.metadata.creation_timestamp,
            gate_at=status.gate.passed_at if status.gate else None,
            agent_started_at=agent.started_at if agent else None,
            agent_ended_at=agent.ended_at if agent else None,
            ended_at=terminal_condition.last_transition_time if terminal_condition else None,
        )


TASK_ROWS_ADAPTER = TypeAdapter(list[TaskRow])
