"""Tests of the rule that accepts a candidate."""

import pytest

from dradar_operator.api.records.lineage import CandidateRecord, RoundRecord, VerdictRecord
from dradar_operator.campaigns.evolution.acceptance import decide_round


def build_candidate(sample, scores):
    """Build a candidate from one pair of scores per task, for the two judge orders."""
    verdicts = [
        VerdictRecord(task=str(task), rollout=1, candidate_first=first, score=score, rationale="")
        for task, pair in enumerate(scores)
        for first, score in zip((True, False), pair, strict=True)
    ]
    return CandidateRecord(sample=sample, call="call", id=f"h_{sample}", verdicts=verdicts)


@pytest.mark.parametrize(
    ("scores", "accepted"),
    [
        ([[(1, 1)] * 3, [(9, 9), (0, 0), (-3, -3)]], "h_2"),
        ([[(1, 1)] * 3, [(2, 0)] * 3], "h_1"),
        ([[(5, -5)] * 3, [(-1, -1)] * 3], None),
        ([[(1, 1)] * 3, [(9, 9), (None, None), (9, None)]], "h_1"),
        ([[(2, 2)] * 3, [(3, 3), (3, 3), (None, None)]], "h_2"),
        ([[(9, None)] * 3], None),
        ([], None),
    ],
    ids=["highest", "tie", "zero", "below quorum", "invalid is excluded", "one order", "none"],
)
def test_highest_mean_is_accepted_regardless_of_completion_order(scores, accepted):
    candidates = [build_candidate(*numbered) for numbered in enumerate(scores, 1)]
    decide_round(record := RoundRecord(number=1, base="h_empty", candidates=candidates[::-1]), 3)
    assert record.accepted == accepted


def test_zero_mean_with_rounding_error_is_not_accepted():
    verdicts = [
        VerdictRecord(task=task, rollout=rollout, candidate_first=True, score=score, rationale="")
        for task, scores in {"a": (1, 0, 0), "b": (4, 0, 0), "c": (-5, 0, 0), "d": (5, 0, 0), "e": (-5, 0, 0)}.items()
        for rollout, score in enumerate(scores, 1)
    ]
    negated = [verdict.model_copy(update={"score": -verdict.score}) for verdict in verdicts]
    candidates = [
        CandidateRecord(sample=n, call="call", id=f"h_{n}", verdicts=v) for n, v in enumerate((verdicts, negated))
    ]
    decide_round(record := RoundRecord(number=1, base="h_empty", candidates=candidates), 5)
    assert record.accepted is None
