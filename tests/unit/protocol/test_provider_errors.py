"""Classification of model provider errors."""

import pytest

from dradar_operator.protocol.provider_errors import classify_provider_failure, is_rate_limit_error


@pytest.mark.parametrize(
    ("status", "error_type", "message", "expected_first", "expected_after_success"),
    [
        (402, "", "", "QuotaExhausted", "QuotaExhausted"),
        (429, "insufficient_quota", "", "QuotaExhausted", "QuotaExhausted"),
        (400, "invalid_request_error", "Your credit balance is too low", "QuotaExhausted", "QuotaExhausted"),
        (401, "", "", "LoginRejected", "LoginRejected"),
        (403, "", "", "LoginRejected", None),
        (404, "", "", "ModelUnknown", None),
        (429, "", "", "ModelThrottled", "ModelThrottled"),
        (200, "Rate_Limit_Exceeded", "", "ModelThrottled", "ModelThrottled"),
        (400, "invalid_request_error", "", None, None),
        (200, "context_length_exceeded", "", None, None),
        (200, "server_error", "", "ModelUnavailable", "ModelUnavailable"),
        (408, "", "", "ModelUnavailable", "ModelUnavailable"),
        (500, "invalid_state", "", "ModelUnavailable", "ModelUnavailable"),
        (None, "stream_cut", "", "ModelUnavailable", "ModelUnavailable"),
    ],
)
def test_classify_provider_failure_by_status_type_and_prior_success(
    status, error_type, message, expected_first, expected_after_success
):
    assert classify_provider_failure(status, error_type, message, has_prior_success=False) == expected_first
    assert classify_provider_failure(status, error_type, message, has_prior_success=True) == expected_after_success


@pytest.mark.parametrize(
    ("status", "error_type", "message", "expected"),
    [
        (429, "", "", True),
        (200, "rate_limit_error", "", True),
        (429, "", "You exceeded your current quota", False),
        (503, "overloaded", "", False),
    ],
)
def test_rate_limit_excludes_quota_errors(status, error_type, message, expected):
    assert is_rate_limit_error(status, error_type, message) is expected
