"""The metrics of one arm."""

import pytest

from dradar_operator.report.model.details import TrialOutcome
from dradar_operator.report.model.trials import ArmResults, TrialMeasurement
from dradar_operator.report.statistics.metrics import ArmMetrics
from tests.support.arm_builders import build_arm


def measure_trials(*trials):
    return ArmMetrics(ArmResults("a", "m", trials))


def test_invalid_trial_is_not_counted_as_failure():
    metrics = ArmMetrics(build_arm("a", "P! F !"))
    assert (metrics.pass_rate, metrics.task_count) == (0.5, 2)
    assert (metrics.passed_count, metrics.failed_count, metrics.invalid_count) == (1, 1, 2)


def test_pass_at_k_weights_tasks_equally_and_stops_at_minimum_repeats():
    assert ArmMetrics(build_arm("a", "PFFF PP")).pass_at_k == {1: 0.625, 2: 0.75}


def test_cost_per_pass_includes_all_known_costs_and_is_lower_bound_if_one_is_missing():
    metrics = measure_trials(
        TrialMeasurement("a", TrialOutcome.PASS, 1),
        TrialMeasurement("b", TrialOutcome.PASS),
        TrialMeasurement("c", TrialOutcome.FAIL, 2),
        TrialMeasurement("d", TrialOutcome.INVALID, 4),
    )
    assert (metrics.cost_per_pass, metrics.cost_coverage) == (3.5, 0.75)
    assert metrics.is_cost_lower_bound


@pytest.mark.parametrize(("outcomes", "cost", "expected"), [("P", None, None), ("F", 1, None), ("P", 0, 0)])
def test_cost_per_pass_is_zero_only_for_known_zero_cost(outcomes, cost, expected):
    assert ArmMetrics(build_arm("a", outcomes, cost_usd=cost)).cost_per_pass == expected


def test_median_uses_passed_trials_and_is_unknown_if_one_lacks_the_value():
    metrics = measure_trials(
        TrialMeasurement(
            "a", TrialOutcome.PASS, cache_hit_rate=0.5, duration_seconds=10, agent_seconds=6, setup_seconds=1
        ),
        TrialMeasurement("b", TrialOutcome.PASS, duration_seconds=30, agent_seconds=20, setup_seconds=3),
        TrialMeasurement("c", TrialOutcome.FAIL, duration_seconds=900, agent_seconds=800),
    )
    assert (metrics.median_duration_seconds, metrics.median_agent_seconds, metrics.median_setup_seconds) == (20, 13, 2)
    assert metrics.median_cache_hit_rate is None


@pytest.mark.parametrize("outcomes", ["", "! !"])
def test_pass_rate_is_unknown_without_valid_trials(outcomes):
    metrics = ArmMetrics(build_arm("a", outcomes))
    assert (metrics.pass_rate, metrics.pass_rate_interval, metrics.pass_at_k) == (None, None, {})
