"""The metrics of one arm. Those that FrontierHarness also publishes have its definitions and units."""

from collections.abc import Callable
from functools import cached_property
from math import fsum
from statistics import median

from dradar_operator.report.model.details import TrialOutcome
from dradar_operator.report.model.trials import ArmResults, TrialMeasurement
from dradar_operator.report.statistics.inference import compute_pass_at_k, compute_wilson_interval

MAX_K = 10


class ArmMetrics:
    """One property per metric. None means unknown. `render/columns.py` lists those that a report shows."""

    def __init__(self, arm: ArmResults) -> None:
        self._arm = arm
        self._passed_trials = [trial for trial in arm.trials if trial.outcome == TrialOutcome.PASS]

    @property
    def task_count(self) -> int:
        """The number of tasks that have a valid trial."""
        return len(self._arm.pass_counts)

    @property
    def passed_count(self) -> int:
        return len(self._passed_trials)

    @property
    def failed_count(self) -> int:
        return sum(trial.outcome == TrialOutcome.FAIL for trial in self._arm.trials)

    @property
    def invalid_count(self) -> int:
        return sum(trial.outcome == TrialOutcome.INVALID for trial in self._arm.trials)

    @cached_property
    def pass_at_k(self) -> dict[int, float]:
        """pass@k for each k up to MAX_K for which every task has k valid trials."""
        pass_counts = self._arm.pass_counts.values()
        min_repeats = min((count.valid for count in pass_counts), default=0)
        return {k: compute_pass_at_k(k, pass_counts) for k in range(1, min(min_repeats, MAX_K) + 1)}

    @property
    def pass_rate(self) -> float | None:
        return self.pass_at_k.get(1)

    @cached_property
    def pass_rate_interval(self) -> tuple[float, float] | None:
        return compute_wilson_interval(self._arm.pass_counts.values()) if self._arm.pass_counts else None

    @cached_property
    def cost_per_pass(self) -> float | None:
        """All known cost in US dollars, including that of failed and invalid trials, divided by the passes."""
        costs = [trial.cost_usd for trial in self._arm.trials if trial.cost_usd is not None]
        return fsum(costs) / self.passed_count if costs and self.passed_count else None

    @cached_property
    def cost_coverage(self) -> float | None:
        """The fraction of trials whose cost is fully known."""
        trials = self._arm.trials
        if not trials or self._arm.is_control:
            return None
        return sum(trial.cost_usd is not None and not trial.is_cost_lower_bound for trial in trials) / len(trials)

    @property
    def is_cost_lower_bound(self) -> bool:
        return self.cost_per_pass is not None and self.cost_coverage != 1

    @property
    def median_cache_hit_rate(self) -> float | None:
        return self._compute_median(lambda trial: trial.cache_hit_rate)

    @property
    def median_duration_seconds(self) -> float | None:
        return self._compute_median(lambda trial: trial.duration_seconds)

    @property
    def median_agent_seconds(self) -> float | None:
        return self._compute_median(lambda trial: trial.agent_seconds)

    @property
    def median_setup_seconds(self) -> float | None:
        return self._compute_median(lambda trial: trial.setup_seconds)

    def _compute_median(self, get_value: Callable[[TrialMeasurement], float | None]) -> float | None:
        """Return the median over passed trials, or None if any value is unknown: the rest may be a biased sample."""
        values = [value for value in map(get_value, self._passed_trials) if value is not None]
        return median(values) if values and len(values) == self.passed_count else None
