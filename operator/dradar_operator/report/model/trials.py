"""Per-arm trial results, in the same form for every source. None always means unknown."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dradar_operator.report.model.details import CampaignDetails, TrialOutcome


class TrialConditions(NamedTuple):
    """The settings that must be equal on a task for two arms to be comparable.

    Values are compared by equality and displayed with `str`. The field names are the aspects in `-o json`.
    """

    prices: Hashable = None
    images: Hashable = None
    resources: Hashable = None
    limits: Hashable = None
    egress: Hashable = None
    content: Hashable = None
    """The digest of the task's files."""


UNRECORDED_CONDITIONS = TrialConditions()


@dataclass(frozen=True)
class TrialMeasurement:
    """The outcome, cost and timing of one finished trial."""

    task: str
    outcome: TrialOutcome
    cost_usd: float | None = None
    cache_hit_rate: float | None = None
    duration_seconds: float | None = None
    """The duration of the whole trial: setup, agent and verifier."""
    agent_seconds: float | None = None
    setup_seconds: float | None = None
    conditions: TrialConditions = UNRECORDED_CONDITIONS
    is_cost_lower_bound: bool = False
    is_suspect: bool = False
    """Whether the trial failed after the egress proxy denied a request of its verifier."""


class PassCount(NamedTuple):
    """The number of passes among the valid trials of one task."""

    passed: int
    valid: int

    @property
    def rate(self) -> float:
        return self.passed / self.valid


@dataclass(frozen=True)
class ArmResults:
    """The finished trials of one harness with one model. Trials of the same task are repeats."""

    name: str
    """Unique within a report."""
    model: str | None
    trials: tuple[TrialMeasurement, ...]
    details: CampaignDetails | None = None
    """None for an arm from a FrontierHarness file."""

    @property
    def is_control(self) -> bool:
        return self.details is not None and self.details.is_control

    @cached_property
    def trials_by_task(self) -> dict[str, list[TrialMeasurement]]:
        trials_by_task = defaultdict(list)
        for trial in self.trials:
            trials_by_task[trial.task].append(trial)
        return dict(trials_by_task)

    @cached_property
    def pass_counts(self) -> dict[str, PassCount]:
        """The pass count of each task that has a valid trial."""
        return {
            task: PassCount(outcomes.count(TrialOutcome.PASS), len(outcomes))
            for task, trials in self.trials_by_task.items()
            if (outcomes := [trial.outcome for trial in trials if trial.outcome != TrialOutcome.INVALID])
        }
