"""Paired significance tests between every two arms."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from dradar_operator.report.model.trials import ArmResults
from dradar_operator.report.statistics.inference import (
    ALPHA,
    apply_holm_correction,
    compute_sign_test_p_value,
    count_wins_and_losses,
)


@dataclass(frozen=True)
class PairedComparison:
    """The field names are the keys of `pairs` in `-o json`."""

    first: str
    second: str
    shared_tasks: int
    wins: int
    """The number of tasks on which `first` has the higher pass rate."""
    losses: int
    p_value: float
    adjusted_p_value: float
    significant: bool


def compare_pairs(arms: Sequence[ArmResults]) -> list[PairedComparison]:
    """Return a comparison for each pair of arms that share a task, in ascending order of p-value."""
    rates = {arm.name: {task: count.rate for task, count in arm.pass_counts.items()} for arm in arms}
    samples = []
    for first, second in combinations(rates, 2):
        first_rates, second_rates = rates[first], rates[second]
        if differences := [first_rates[task] - second_rates[task] for task in first_rates.keys() & second_rates.keys()]:
            samples.append((first, second, len(differences), *count_wins_and_losses(differences)))
    p_values = [compute_sign_test_p_value(wins, losses) for *_, wins, losses in samples]
    comparisons = (
        PairedComparison(*sample, p_value, adjusted_p_value, significant=adjusted_p_value <= ALPHA)
        for sample, p_value, adjusted_p_value in zip(samples, p_values, apply_holm_correction(p_values), strict=True)
    )
    return sorted(comparisons, key=lambda comparison: comparison.p_value)
