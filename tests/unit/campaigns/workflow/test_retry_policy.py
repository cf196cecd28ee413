"""Tests of the retry policy."""

import pytest

from dradar_operator.api.records.results import AttemptResult
from dradar_operator.campaigns.workflow.retry_policy import get_remaining_budget, is_final


def build_attempt(reason="ModelUnavailable", requests=1, *, agent=True):
    fields = {"name": "task", "valid": reason == "Failed", "reason": reason, "message": ""}
    usage = None if requests is None else {"requests": requests}
    return AttemptResult.model_validate(
        fields | {"agent": {"outcome": "Failed"}, "record": {"usage": usage}} if agent else fields
    )


@pytest.mark.parametrize(
    ("attempts", "expected"),
    [
        ([], False),
        ([build_attempt("Failed")], True),
        ([build_attempt()] * 2, False),
        ([build_attempt()] * 3, True),
        ([build_attempt("Stopped")], True),
        ([build_attempt("CampaignStopped")], False),
        ([build_attempt("Lost", agent=False)], True),
        ([build_attempt("VerifierTimedOut")], True),
        ([build_attempt("VerifierTimedOut", agent=False)], False),
        ([build_attempt("ExitUnconfirmed")], True),
    ],
)
def test_is_final_depends_on_reason_and_attempt_count(attempts, expected):
    assert is_final(attempts) == expected


@pytest.mark.parametrize(
    ("attempts", "remaining_budget"),
    [
        ([build_attempt(requests=3), build_attempt(requests=4)], 3),
        ([build_attempt(requests=11)], 0),
        ([build_attempt("PodLost", requests=None)], 0),
        ([build_attempt("ImagePullFailed", agent=False)], 10),
    ],
)
def test_remaining_budget_excludes_used_and_unknown_requests(attempts, remaining_budget):
    assert (get_remaining_budget(attempts, 10), is_final(attempts, 10)) == (remaining_budget, remaining_budget == 0)


@pytest.mark.parametrize(("exit_code", "expected"), [(None, False), (0, True)])
def test_out_of_memory_after_agent_exit_is_final(exit_code, expected):
    attempt = build_attempt("OutOfMemory")
    attempt.agent.exit_code = exit_code
    assert is_final([attempt]) == expected
