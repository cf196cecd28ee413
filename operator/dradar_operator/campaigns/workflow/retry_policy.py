"""Decides whether a call gets another attempt, when, and with which request budget."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.reasons import Reason

MAX_ATTEMPTS = 3
RETRY_BACKOFF_STEP = timedelta(seconds=10)

_NON_RETRYABLE_REASONS = frozenset({Reason.STOPPED, Reason.LOST})
# An agent can cause these, and must not get another attempt by breaking its verifier.
_AGENT_INDUCIBLE_REASONS = frozenset(
    {
        Reason.VERIFIER_TIMED_OUT,
        Reason.REWARD_MISSING,
        Reason.REWARD_UNREADABLE,
        Reason.COLLECT_FAILED,
        Reason.EXIT_UNCONFIRMED,
    }
)
_CONTAINER_FAILURE_REASONS = frozenset({Reason.OUT_OF_MEMORY, Reason.CONTAINER_FAILED})
_DELAYED_RETRY_REASONS = frozenset({Reason.MODEL_UNAVAILABLE, Reason.MODEL_THROTTLED})


def is_final(attempts: Sequence[AttemptResult], request_budget: int | None = None) -> bool:
    """Return whether the last of `attempts` is the call's result. The attempts share `request_budget`."""
    if not attempts:
        return False
    is_budget_exhausted = request_budget is not None and not get_remaining_budget(attempts, request_budget)
    return not _is_retryable(attempts[-1]) or is_budget_exhausted or len(attempts) >= MAX_ATTEMPTS


def get_remaining_budget(attempts: Sequence[AttemptResult], request_budget: int) -> int:
    """Return the number of model requests left. An agent whose usage was lost with its Pod counts as using all."""
    usages = [attempt.record.usage for attempt in attempts if attempt.agent]
    return max(0, request_budget - sum(usage.requests if usage else request_budget for usage in usages))


def get_retry_time(attempts: Sequence[AttemptResult]) -> datetime | None:
    """Return the earliest time of the next attempt, or None if it needs no delay."""
    if attempts and attempts[-1].reason in _DELAYED_RETRY_REASONS and (ended_at := attempts[-1].ended_at):
        return ended_at + RETRY_BACKOFF_STEP * len(attempts)
    return None


def _is_retryable(attempt: AttemptResult) -> bool:
    if attempt.valid or attempt.reason in _NON_RETRYABLE_REASONS:
        return False
    if attempt.agent is None:
        return True
    # The agent may have caused a container failure after its exit: a wrong solution can exhaust the verifier's memory.
    failed_after_exit = attempt.reason in _CONTAINER_FAILURE_REASONS and attempt.agent.exit_code is not None
    return not (failed_after_exit or attempt.reason in _AGENT_INDUCIBLE_REASONS)
