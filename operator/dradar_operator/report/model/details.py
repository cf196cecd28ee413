"""The data that only a campaign provides, and a FrontierHarness file lacks: attempts, traffic and token counts."""

from dataclasses import dataclass
from enum import StrEnum

from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.report.model.cost import PartialSum


class TrialOutcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INVALID = "invalid"  # an infrastructure fault, which says nothing about the agent
    PENDING = "pending"


class AgentLimit(StrEnum):
    """A limit that stops an agent."""

    REQUESTS = "request budget"
    TIME = "time limit"
    OUTPUT = "output limit"


@dataclass(frozen=True)
class AttemptFault:
    """The cause of an invalid attempt. The field names are keys of `-o json`."""

    attempt: str
    reason: str
    message: str


@dataclass(frozen=True)
class TrialRow:
    """One trial. The field names are the keys of `trials` in `-o json`."""

    harness: str
    task: str
    repeat: int
    verdict: TrialOutcome
    score: float | None
    score_before_regrade: float | None
    """The first score, if a regrade changed it."""
    attempts: list[str]
    """The names of the trial's DRadarTasks, including gradings."""
    retries: int
    faults: list[AttemptFault]
    stopped_by: AgentLimit | None
    refused_hosts: dict[str, list[str]]
    """The hosts that the egress proxy denied, by phase."""
    suspect: bool
    """Whether the trial failed after the egress proxy denied a request of its verifier."""
    cli_version: str | None
    cost_first_cold_usd: float | None
    spent_usd: float | None
    cost_is_lower_bound: bool
    cache_hit_rate_normalized: float | None
    duration_seconds: float | None
    agent_seconds: float | None
    setup_seconds: float | None


@dataclass(frozen=True)
class CampaignDetails:
    """The details of one arm of a campaign."""

    campaign: str
    is_finished: bool
    is_control: bool
    """Whether the arm is the oracle or nop, which validate the tasks and are not ranked."""
    guidance: str | None
    rows: list[TrialRow]
    """All trials, including pending ones."""
    totals: dict[str, PartialSum]
    """`spent_usd` and each of `TOKEN_FIELDS`, summed over all finished attempts."""
    unknown_cost_reason: str | None = None

    @property
    def cli_versions(self) -> list[str]:
        return sorted({row.cli_version for row in self.rows if row.cli_version and row.score is not None})

    @property
    def suspect_hosts(self) -> list[str]:
        return sorted({host for row in self.rows if row.suspect for host in row.refused_hosts[TrialPhase.VERIFIER]})

    @property
    def pending_count(self) -> int:
        return sum(row.verdict == TrialOutcome.PENDING for row in self.rows)

    @property
    def retry_count(self) -> int:
        return sum(row.retries for row in self.rows)

    @property
    def stopped_count(self) -> int:
        return sum(row.stopped_by is not None for row in self.rows)

    @property
    def suspect_count(self) -> int:
        return sum(row.suspect for row in self.rows)

    @property
    def changed_by_regrade_count(self) -> int:
        return sum(row.score_before_regrade is not None for row in self.rows)
