"""Validation of a run's spec against options and recommendations."""

import pytest

from dradar_operator.api.v1alpha1.run import RequestBudgets, RunSpec
from dradar_operator.campaigns.run.selection.validation import validate_recommendation, validate_spec
from dradar_operator.controller.errors import TerminalError
from tests.support.radar_builders import ABSENT, build_options, build_recommendation


def build_spec(**choices):
    return RunSpec(total=1, scoring_secret="scoring", model_secret="model", **choices)


@pytest.mark.parametrize(
    ("cli", "choices", "message"),
    [
        ("other", {"library": "none"}, "no harness other. It offers: codex."),
        ("codex", {"library": "none", "model": "none"}, "no library none. It offers: deepswe .15 of 15"),
        ("codex", {"model": "none", "effort": "none"}, "no model none. It offers: gpt-6.1-sol, gpt-5.5."),
        ("codex", {"model": "gpt-5.5", "effort": "xhigh"}, "no effort xhigh. It offers: low, medium, high."),
    ],
)
def test_validate_spec_reports_first_unknown_choice_with_alternatives(cli, choices, message):
    with pytest.raises(TerminalError, match=message):
        validate_spec(build_spec(**choices), cli, build_options())


def test_alternatives_omit_unselectable_library():
    with pytest.raises(TerminalError, match="science") as error:
        validate_spec(build_spec(library="none"), "codex", build_options(available={"tb4": 0}))
    assert "tb4" not in str(error.value)


@pytest.mark.parametrize(
    ("key", "value"),
    [("selectable", False), ("selectable", ABSENT), ("available_task_count", 0), ("available_task_count", ABSENT)],
)
def test_library_must_be_selectable_and_have_tasks(key, value):
    with pytest.raises(TerminalError, match="currently unavailable"):
        validate_spec(build_spec(), "codex", build_options({f"libraries.0.{key}": value}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"qualified": False}, "not qualified"),
        ({"harness": "other"}, "expected codex"),
        ({"library": "tb4"}, "expected deepswe"),
        ({"model": "gpt-5.5"}, "expected gpt-6.1-sol"),
        ({"effort": 'high" -c x="y'}, "is not a valid name"),
        ({"image": "task:latest"}, "not pinned"),
        ({"project_dir": "app"}, "not an absolute path"),
    ],
)
def test_validate_recommendation_rejects_mismatch_or_unsafe_value(changes, message):
    with pytest.raises(TerminalError, match=message):
        validate_recommendation(build_spec(model="gpt-6.1-sol"), "codex", build_recommendation(changes))


def test_recommendation_is_qualified_by_default():
    assert build_recommendation({"qualified": ABSENT}).is_qualified


@pytest.mark.parametrize(
    ("budget", "limit"),
    [
        ("recommendation_requests", 20),
        ("upload_attempts", 3),
        ("upload_seconds", 600),
        ("grade_queries", 12),
        ("grade_seconds", 600),
    ],
)
def test_budget_cannot_exceed_contract_limit(budget, limit):
    assert getattr(RequestBudgets(), budget) == limit
    with pytest.raises(ValueError, match="less than or equal"):
        RequestBudgets(**{budget: limit + 1})
