"""The estimators and significance tests, against reference values and brute-force enumeration."""

import random
from itertools import combinations, product
from statistics import mean

import pytest

from dradar_operator.report.model.trials import PassCount
from dradar_operator.report.statistics.inference import (
    apply_holm_correction,
    compute_pass_at_k,
    compute_sign_test_p_value,
    compute_wilson_interval,
    estimate_mean,
    estimate_paired_difference,
)


def build_single_trial_tasks(passed_count, task_count):
    return [PassCount(int(index < passed_count), 1) for index in range(task_count)]


@pytest.mark.parametrize(
    ("passed_count", "task_count", "expected"),
    [(20, 30, (0.48780, 0.80770)), (0, 10, (0, 0.27753)), (10, 10, (0.72247, 1))],
)
def test_wilson_interval_matches_reference_without_repeats(passed_count, task_count, expected):
    interval = compute_wilson_interval(build_single_trial_tasks(passed_count, task_count))
    assert interval == pytest.approx(expected, abs=1e-5)


def test_wilson_interval_ignores_repeats_that_always_agree():
    expected = compute_wilson_interval(build_single_trial_tasks(6, 10))
    assert compute_wilson_interval([PassCount(5, 5)] * 6 + [PassCount(0, 5)] * 4) == pytest.approx(expected)


def test_effective_sample_size_is_at_most_trial_count():
    expected = compute_wilson_interval(build_single_trial_tasks(20, 40))
    assert compute_wilson_interval([PassCount(2, 4)] * 10) == pytest.approx(expected)


def test_effective_sample_size_of_single_task_is_one():
    assert compute_wilson_interval([PassCount(50, 100)]) == pytest.approx((0.05462, 0.94538), abs=1e-5)


@pytest.mark.parametrize("shape", [0.2, 1, 10])
def test_wilson_interval_covers_true_rate_at_any_repeat_correlation(shape):
    rng = random.Random(1)
    coverage = []
    for _ in range(300):
        rates = [rng.betavariate(2 * shape, shape) for _ in range(15)]
        low, high = compute_wilson_interval(
            [PassCount(sum(rng.random() < rate for _ in range(5)), 5) for rate in rates]
        )
        coverage.append(low <= 2 / 3 <= high)
    assert 0.92 <= mean(coverage) <= 0.99


def test_pass_at_k_matches_enumeration_of_samples():
    for passed_count, k in product(range(7), range(1, 7)):
        samples = combinations([index < passed_count for index in range(6)], k)
        assert compute_pass_at_k(k, [PassCount(passed_count, 6)]) == pytest.approx(mean(map(any, samples)))


def test_sign_test_matches_enumeration_of_signs():
    for wins, losses in product(range(6), repeat=2):
        expected = mean(abs(sum(signs)) >= abs(wins - losses) for signs in product((1, -1), repeat=wins + losses))
        assert compute_sign_test_p_value(wins, losses) == pytest.approx(expected)


def test_sign_test_does_not_overflow_on_large_sample():
    assert compute_sign_test_p_value(1500, 1500) == 1


def test_holm_correction_matches_reference():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_holm_correction_is_monotonic_and_bounded_by_bonferroni():
    rng = random.Random(2)
    for count in range(1, 30):
        p_values = [rng.random() ** 4 for _ in range(count)]
        pairs = sorted(zip(p_values, apply_holm_correction(p_values), strict=True))
        assert all(p_value <= adjusted <= min(1, p_value * count) for p_value, adjusted in pairs)
        assert pairs == sorted(pairs, key=lambda pair: pair[1])


@pytest.mark.parametrize(("pair_count", "quantile"), [(1, 12.7062), (2, 3.1824), (5, 2.2622), (50, 1.9842)])
def test_mean_interval_uses_t_quantile_for_odd_degrees_of_freedom(pair_count, quantile):
    expected = quantile / (2 * pair_count - 1) ** 0.5
    assert estimate_mean([-1, 1] * pair_count, 99).high == pytest.approx(expected, rel=1e-4)


def test_mean_interval_uses_t_quantile_for_even_degrees_of_freedom():
    assert estimate_mean([-1, 0, 1], 99).high == pytest.approx(4.3027 / 3**0.5, rel=1e-4)


def test_mean_of_identical_values_has_no_interval():
    assert estimate_mean([3, 3], 10).low is None


def test_paired_interval_has_positive_width_when_all_differences_are_zero():
    assert estimate_paired_difference([0] * 8).high == pytest.approx(1.96 * 0.02**0.5, rel=1e-4)
