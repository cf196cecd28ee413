"""Ranks, comparability and paired tests."""

import random
from dataclasses import replace

import pytest

from dradar_operator.report.model.trials import TrialConditions
from dradar_operator.report.render.exports import render_json
from dradar_operator.report.render.html import render_html
from dradar_operator.report.statistics.analysis import analyze_arms
from dradar_operator.report.statistics.comparability import ConditionDifference, check_comparability
from dradar_operator.report.statistics.pairs import PairedComparison
from tests.support.arm_builders import build_arm


def analyze_test_arms(*arms):
    return analyze_arms("Title", arms)


def get_ranks(*arms):
    return [(row.arm.name, row.rank) for row in analyze_test_arms(*arms).leaderboard]


def test_equal_pass_rates_share_rank():
    arms = build_arm("a", "F F"), build_arm("c", "PFF PPF"), build_arm("b", "P F"), build_arm("d", "P P")
    assert get_ranks(*arms) == [("d", 1), ("b", 2), ("c", 2), ("a", 4)]


def test_incomparable_arms_are_unranked_and_sorted_by_name():
    assert get_ranks(build_arm("b", "P P"), build_arm("a", "F !")) == [("a", None), ("b", None)]


@pytest.mark.parametrize("aspect", TrialConditions._fields)
@pytest.mark.parametrize(("value", "description"), [("y", "y"), (None, "unrecorded")])
def test_comparability_reports_each_differing_condition(aspect, value, description):
    first = build_arm("a", "P", conditions=TrialConditions(**{aspect: "one"}))
    second = build_arm("b", "F", conditions=TrialConditions(**{aspect: value}))
    comparability = check_comparability([first, second])
    detail = f"on 1 of 1 tasks, such as t0: one for a; {description} for b"
    assert comparability.differences == [ConditionDifference(aspect, detail)]
    assert not comparability.comparable


def test_comparability_reports_differing_models_and_missing_tasks():
    assert check_comparability([build_arm("a", "P P P P P P"), build_arm("b", "P !", model="n")]).differences == [
        ConditionDifference("model", "m for a; n for b"),
        ConditionDifference("tasks", "b has no valid trial of t1, t2, t3 and 2 more"),
    ]


def test_aspect_that_no_arm_records_is_listed_but_not_a_difference():
    fields = {"model": None, "conditions": TrialConditions(prices="p", images="i", limits="l")}
    comparability = check_comparability([build_arm("a", "P", **fields), build_arm("b", "F", **fields)])
    assert (comparability.comparable, comparability.unrecorded) == (True, ["model", "resources", "egress"])


def test_paired_test_counts_shared_tasks_not_repeats():
    arms = build_arm("a", "PPP PPF PF FF P"), build_arm("b", "FFF PFF FP PF !"), build_arm("c", "!")
    assert analyze_test_arms(*arms).pairs == [PairedComparison("a", "b", 4, 2, 1, 1, 1, False)]


def test_paired_test_significance_is_corrected_for_pair_count():
    passing, failing = build_arm("a", "P " * 6), build_arm("b", "F " * 6)
    assert analyze_test_arms(passing, failing).pairs == [PairedComparison("a", "b", 6, 6, 0, 1 / 32, 1 / 32, True)]
    pairs = analyze_test_arms(passing, failing, replace(failing, name="c")).pairs
    assert pairs[0] == PairedComparison("a", "b", 6, 6, 0, 1 / 32, 3 / 32, False)


@pytest.mark.parametrize("seed", range(10))
def test_report_is_independent_of_input_order(seed):
    rng = random.Random(seed)
    arms = [build_arm(name, " ".join("".join(rng.choices("PPFF!", k=2)) for _ in range(6))) for name in "abcd"]
    arms = [replace(arm, trials=[replace(trial, cost_usd=rng.random()) for trial in arm.trials]) for arm in arms]
    shuffled_arms = [replace(arm, trials=rng.sample(arm.trials, 12)) for arm in reversed(arms)]
    for render_report in (render_json, render_html):
        assert render_report(analyze_test_arms(*arms)) == render_report(analyze_test_arms(*shuffled_arms))
