"""Classification of a model provider's errors, for the gateway, the toolbox and the controller's scoring."""

import re
from enum import StrEnum
from http import HTTPStatus

# Providers send these errors with status 429 too, but unlike a rate limit they do not clear after a delay.
_QUOTA_PATTERN = re.compile(
    r"insufficient.(quota|balance|credit|funds)|usage.limit|exceeded.(your.)?current.quota|billing_|credit.balance"
)
# The quota errors for which a client stops retrying, whatever their status.
_NON_RETRYABLE_ERROR_CODES = ("insufficient_quota", "usage_limit_reached")
# In a stream with status 200, an error type that contains one of these is caused by the request.
_REQUEST_ERROR_KEYWORDS = ("context", "invalid", "content", "policy", "too_large")
_UNKNOWN_ROUTE_STATUSES = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)


class ProviderErrorClass(StrEnum):
    """Each value is the reason that a task's status reports for the error."""

    QUOTA_EXHAUSTED = "QuotaExhausted"
    LOGIN_REJECTED = "LoginRejected"
    MODEL_UNKNOWN = "ModelUnknown"
    MODEL_THROTTLED = "ModelThrottled"
    MODEL_UNAVAILABLE = "ModelUnavailable"


def classify_provider_failure(
    status: int | None, error_type: str, message: str, *, has_prior_success: bool
) -> ProviderErrorClass | None:
    """Classify the failure of a task's last model request. Return None if the request itself caused it."""
    error_type = error_type.lower()
    if status == HTTPStatus.PAYMENT_REQUIRED or is_quota_error(f"{error_type} {message}"):
        return ProviderErrorClass.QUOTA_EXHAUSTED
    # After a successful request, a 403 concerns the request's content, as from a moderation filter.
    if status == HTTPStatus.UNAUTHORIZED or (status == HTTPStatus.FORBIDDEN and not has_prior_success):
        return ProviderErrorClass.LOGIN_REJECTED
    if status == HTTPStatus.NOT_FOUND and not has_prior_success:
        return ProviderErrorClass.MODEL_UNKNOWN
    if status == HTTPStatus.TOO_MANY_REQUESTS or "rate_limit" in error_type:
        return ProviderErrorClass.MODEL_THROTTLED
    if status and 400 <= status < 500 and status != HTTPStatus.REQUEST_TIMEOUT:
        return None
    if status == HTTPStatus.OK and any(keyword in error_type for keyword in _REQUEST_ERROR_KEYWORDS):
        return None
    return ProviderErrorClass.MODEL_UNAVAILABLE


def is_quota_error(error_text: str) -> bool:
    """Return whether an error's type, message or body reports an exhausted quota or balance."""
    return _QUOTA_PATTERN.search(error_text.lower()) is not None


def is_rate_limit_error(status: int | None, error_type: str, message: str) -> bool:
    """Return whether the error is one that a lower request rate would avoid."""
    is_limit = status == HTTPStatus.TOO_MANY_REQUESTS or error_type.startswith("rate_limit")
    return is_limit and not is_quota_error(f"{error_type} {message}")


def is_unknown_route_error(status: int) -> bool:
    """Return whether the provider does not serve the requested API, and so may serve another."""
    return status in _UNKNOWN_ROUTE_STATUSES


def is_retryable_error(status: int, body: str, should_retry_header: str | None) -> bool:
    """Return whether the same request may succeed later. `should_retry_header` is the value of x-should-retry."""
    if should_retry_header == "false" or any(code in body for code in _NON_RETRYABLE_ERROR_CODES):
        return False
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
