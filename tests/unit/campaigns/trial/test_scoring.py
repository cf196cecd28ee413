"""Tests of provider error classification and of reward parsing."""

import pytest

from dradar_operator.api.v1alpha1.task import TaskStatus
from dradar_operator.campaigns.trial import scoring
from dradar_operator.campaigns.trial.gateway_client import UsageReport
from dradar_operator.controller.errors import TerminalError


@pytest.mark.parametrize(
    ("usage", "status", "error_type", "reason"),
    [
        ({"answered": 1}, 503, "overloaded", "ModelUnavailable"),
        ({"answered": 1}, None, "connection", "ModelUnavailable"),
        ({"answered": 1}, 408, "", "ModelUnavailable"),
        ({"answered": 1}, 200, "server_error", "ModelUnavailable"),
        ({"answered": 1}, 200, "rate_limit_exceeded", "ModelThrottled"),
        ({"answered": 1}, 429, "", "ModelThrottled"),
        ({"answered": 1}, 429, "Insufficient_Quota", "QuotaExhausted"),
        ({"answered": 1}, 402, "", "QuotaExhausted"),
        ({"answered": 1}, 400, "Your credit balance is too low", "QuotaExhausted"),
        ({"answered": 1}, 401, "", "LoginRejected"),
        ({}, 403, "", "LoginRejected"),
        ({"answered": 1}, 403, "", None),
        ({}, 404, "", "ModelUnknown"),
        ({}, 400, "invalid_request_error", "ModelUnused"),
        ({"overBudget": 1}, 503, "", "ModelUnavailable"),
        ({"answered": 1}, 404, "", None),
        ({"answered": 1}, 400, "context_length_exceeded", None),
        ({"answered": 1}, 200, "context_length_exceeded", None),
    ],
)
def test_only_provider_errors_invalidate_attempt(usage, status, error_type, reason):
    report = UsageReport.model_validate({"usage": usage, "last": {"status": status, "type": error_type}})
    assert getattr(scoring.classify_provider_error(report), "reason", None) == reason


@pytest.mark.parametrize(
    ("name", "content", "score"),
    [
        ("reward.txt", b"\xef\xbb\xbf1\r\n", 1),
        ("reward.txt", b" 0.25 ", 0.25),
        ("reward.json", b'{"style": 1, "reward": 0}', 0),
        ("reward.json", b'{"a": 1, "b": 0}', 0.5),
    ],
)
def test_score_is_computed_from_text_and_json_rewards(name, content, score):
    assert scoring.compute_score(scoring.parse_rewards(name, content)) == score


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("reward.txt", content) for content in (b"", b"nan", b"inf", b"1\n1", b"\xff", b"1e308")),
        *(
            ("reward.json", content)
            for content in (b"{}", b"1", b'{"a": "1"}', b'{"a": null}', b'{"a": NaN}', b"[" * 5000)
        ),
        ("reward.json", b'{"a": 1' + b"0" * 400 + b"}"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_parse_rewards_rejects_malformed_content(name, content):
    with pytest.raises(TerminalError, match=f"{name} must contain"):
        scoring.parse_rewards(name, content)


def test_truncate_rewards_bounds_entries_and_retains_primary_reward():
    truncated = scoring.truncate_rewards({f"test-{number}": 0 for number in range(1000)} | {"reward": 1})
    assert (len(truncated), truncated["reward"]) == (scoring.MAX_STATUS_REWARDS, 1)


@pytest.mark.parametrize(("score", "names_host"), [(0, True), (1, False)])
def test_completion_message_names_refused_verifier_hosts_only_on_failure(score, names_host):
    status = TaskStatus.model_validate({"score": score, "trial": {"traffic": {"verifier": {"refused": ["a.example"]}}}})
    assert ("a.example" in scoring.get_completion_detail(status).message) == names_host
