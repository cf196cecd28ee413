"""Deterministic estimators and significance tests.

The task is the sampling unit, because the repeats of one task are correlated.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import atan, comb, cos, fsum, pi, sin, sqrt
from statistics import NormalDist, fmean, stdev

from dradar_operator.report.model.trials import PassCount

ALPHA = 0.05
"""The significance level of all tests. Confidence intervals are at 1 - ALPHA."""
_NORMAL_QUANTILE = NormalDist().inv_cdf(1 - ALPHA / 2)
_BISECTION_STEPS = 50


@dataclass(frozen=True)
class IntervalEstimate:
    """A mean over tasks with its confidence interval. The field names are keys of `-o json`."""

    mean: float
    low: float | None
    high: float | None
    tasks: int


def compute_pass_at_k(k: int, pass_counts: Collection[PassCount]) -> float:
    """Return the probability that `k` trials include a pass, averaged over tasks. Each task needs `k` valid trials."""
    # Exact fractions make equal rates equal floats, so that they share a rank.
    failure_sum = sum(Fraction(comb(valid - passed, k), comb(valid, k)) for passed, valid in pass_counts)
    return float(1 - failure_sum / len(pass_counts))


def compute_wilson_interval(pass_counts: Collection[PassCount]) -> tuple[float, float]:
    """Return the Wilson interval of the pass rate, at the effective sample size of the correlated repeats."""
    rate = compute_pass_at_k(1, pass_counts)
    weight = _NORMAL_QUANTILE**2 / _compute_effective_sample_size(rate, pass_counts)
    center = (rate + weight / 2) / (1 + weight)
    margin = sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return 0.0 if rate == 0 else center - margin, 1.0 if rate == 1 else center + margin


def _compute_effective_sample_size(rate: float, pass_counts: Collection[PassCount]) -> float:
    """Return a size between the number of tasks, if repeats always agree, and the number of valid trials."""
    task_count = len(pass_counts)
    if rate in (0, 1):
        return task_count
    # The between-task variance, relative to its maximum, at which every task always passes or always fails.
    variance_ratio = fsum((count.rate - rate) ** 2 for count in pass_counts) / (task_count * rate * (1 - rate))
    # A small sample can underestimate the variance, so one task is assumed to have the maximum.
    conservative_ratio = ((task_count - 1) * variance_ratio + 1) / task_count
    return min(task_count / conservative_ratio, sum(count.valid for count in pass_counts))


def estimate_mean(values: Sequence[float], bound: float) -> IntervalEstimate:
    """Return the mean with Student's t interval, clamped to ±`bound`. Identical values give no interval."""
    mean, task_count = fmean(values), len(values)
    if len(set(values)) == 1:
        return IntervalEstimate(mean, None, None, task_count)
    margin = _compute_t_quantile(task_count - 1) * stdev(values) / sqrt(task_count)
    return IntervalEstimate(mean, max(-bound, mean - margin), min(bound, mean + margin), task_count)


def _compute_t_quantile(degrees_of_freedom: int) -> float:
    low, high = _NORMAL_QUANTILE, 1 / ALPHA  # brackets the quantile for any degrees of freedom
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        low, high = (middle, high) if _compute_t_probability(middle, degrees_of_freedom) < 1 - ALPHA else (low, middle)
    return high


def _compute_t_probability(limit: float, degrees_of_freedom: int) -> float:
    """Return P(|T| <= `limit`), which is a finite series for integer degrees of freedom."""
    angle, is_odd = atan(limit / sqrt(degrees_of_freedom)), degrees_of_freedom % 2
    series, term = 0.0, cos(angle) if is_odd else 1.0
    for power in range(is_odd, degrees_of_freedom - 1, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * series) if is_odd else sin(angle) * series


def estimate_paired_difference(differences: Sequence[float]) -> IntervalEstimate:
    """Return the mean per-task difference in pass rate, with the Bonett-Price interval.

    That interval adds one win and one loss to the sample.
    """
    padded = [*differences, 1, -1]
    center = fmean(padded)
    margin = _NORMAL_QUANTILE * sqrt((fmean(difference**2 for difference in padded) - center**2) / len(padded))
    return IntervalEstimate(fmean(differences), max(-1.0, center - margin), min(1.0, center + margin), len(differences))


def count_wins_and_losses(differences: Sequence[float]) -> tuple[int, int]:
    """Return the numbers of positive and of negative differences."""
    return sum(difference > 0 for difference in differences), sum(difference < 0 for difference in differences)


def compute_sign_test_p_value(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value. With one trial per task, this is McNemar's exact test."""
    sample_size = wins + losses
    tail_sum = binomial_coefficient = 1
    for count in range(min(wins, losses)):
        binomial_coefficient = binomial_coefficient * (sample_size - count) // (count + 1)
        tail_sum += binomial_coefficient
    return min(1.0, 2 * tail_sum / (1 << sample_size))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return the adjusted p-values in the same order. ALPHA then bounds the family-wise error rate."""
    adjusted = [0.0] * len(p_values)
    running_max = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running_max = max(running_max, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(1.0, running_max)
    return adjusted
