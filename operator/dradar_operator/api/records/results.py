"""The results of an evaluation or evolution, which the operator serves on request and stores on completion."""

from datetime import datetime
from enum import StrEnum

from dradar_operator.api.meta import Model
from dradar_operator.api.records.lineage import Lineage
from dradar_operator.api.v1alpha1.task import AgentRecord
from dradar_operator.api.v1alpha1.trial import TrialRecord
from dradar_operator.api.v1alpha1.usage import Prices

# The harnesses that call no model: one runs the reference solution, and the other runs nothing.
ORACLE, NOP = "oracle", "nop"


class TrialVerdict(StrEnum):
    """The outcome of a trial. INVALID means that the trial ended without a reward, and is not a failure."""

    PASS = "Pass"
    FAIL = "Fail"
    INVALID = "Invalid"
    PENDING = "Pending"


class AttemptResult(Model):
    """The result of one DRadarTask that has ended."""

    name: str
    """The name of the DRadarTask, and of its evidence directory."""
    valid: bool
    reason: str
    """The reason of the task's Complete or Halted condition."""
    message: str
    created_at: datetime | None = None
    ended_at: datetime | None = None
    cli_version: str | None = None
    agent: AgentRecord | None = None
    """None if no agent was started."""
    score: float | None = None
    record: TrialRecord = TrialRecord()


class TrialResult(Model):
    """One repeat of one task with one arm, and all its attempts."""

    task: str
    arm: str
    repeat: int
    verdict: TrialVerdict
    attempts: list[AttemptResult] = []
    """The agent's attempts, in order. Only the last one can be valid."""
    gradings: list[AttemptResult] = []
    """The runs of a separate verifier on the valid attempt's artifacts, including regrades."""

    @property
    def scored_attempt(self) -> AttemptResult | None:
        """The latest attempt or grading that has a score."""
        newest_first = reversed(self.attempts + self.gradings)
        return next((attempt for attempt in newest_first if attempt.score is not None), None)


class ArmInfo(Model):
    """An arm: one combination of harness, model and guidance."""

    name: str
    harness: str
    model: str | None = None
    """None for the `oracle` and `nop` harnesses."""
    effort: str | None = None
    """None unless the harness passes the reasoning effort to the model."""
    prices: Prices | None = None
    request_budget: int | None = None
    guidance: str | None = None
    """The ID of the guidance that the agent received."""


class TaskInfo(Model):
    """The properties of a benchmark task that reports and exports need."""

    name: str
    package: str | None = None
    """The published name of the task, as org/name."""
    digest: str
    """The digest of the task's content."""
    image: str
    """The image reference in the task's definition. Each attempt records the resolved digest."""
    agent_seconds: int
    verifier_seconds: float
    separate_verifier: bool
    artifacts: dict[str, str | None] = {}
    """Maps each artifact's path in the container to its destination, or to None if the task specifies none."""
    egress: dict[str, str]
    """The egress policy of each phase, formatted for display."""


class CampaignResults(Model):
    """The content of results.json."""

    name: str
    namespace: str
    uid: str
    created_at: datetime | None = None
    complete: bool
    audit: bool = False
    """Whether the egress proxy allowed and recorded all traffic."""
    regrades: int = 0
    arms: list[ArmInfo]
    tasks: list[TaskInfo]
    trials: list[TrialResult]
    notes: list[str] = []
    lineage: Lineage | None = None
    """Set only for an evolution, in which case `trials` contains the held-out trials."""
