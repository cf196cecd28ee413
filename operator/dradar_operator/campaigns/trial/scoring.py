"""Decides whether an attempt is valid, and computes its score from the verifier's rewards."""

import json
import math
from collections.abc import Sequence
from statistics import fmean

from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import TaskStatus
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.trial.gateway_client import UsageReport
from dradar_operator.controller.errors import TerminalError
from dradar_operator.protocol.provider_errors import classify_provider_failure

PASS_THRESHOLD = 1.0
REWARD_FILES = ("reward.json", "reward.txt")
MAX_STATUS_REWARDS = 32
# Every other agent of the campaign would fail in the same way, so the first occurrence trips the circuit breaker.
FATAL_REASONS = frozenset({Reason.QUOTA_EXHAUSTED, Reason.LOGIN_REJECTED, Reason.MODEL_UNKNOWN})
# These do not predict that the campaign's other tasks will fail, so the circuit breaker ignores them.
BREAKER_EXEMPT_REASONS = frozenset(
    {Reason.STOPPED, Reason.CAMPAIGN_STOPPED, Reason.EVICTED, Reason.POD_LOST, Reason.POD_DELETED}
    | {Reason.MODEL_THROTTLED, Reason.UTILITY_TASK_FAILED, Reason.PREFLIGHT_FAILED, Reason.REPLY_INVALID}
)

_PRIMARY_REWARD = "reward"
# No sum of rewards below this bound overflows.
_MAX_REWARD_MAGNITUDE = 1e100


def classify_provider_error(report: UsageReport) -> ConditionDetail | None:
    """Return the provider error that invalidates the attempt, if any.

    The gateway's report decides instead of the CLI's exit code, so that all harnesses are treated equally.
    """
    usage, failure = report.usage, report.last_failure
    if usage.over_budget and usage.answered:
        return None
    detail = ""
    if failure:
        detail = (
            f"The provider's last response had status {failure.status or 'none'}: {sanitize_line(failure.message, 300)}"
        )
        has_prior_success = bool(usage.answered)
        if reason := classify_provider_failure(
            failure.status, failure.type, failure.message, has_prior_success=has_prior_success
        ):
            return ConditionDetail(reason, detail)
    if not usage.answered:
        return ConditionDetail(Reason.MODEL_UNUSED, f"The model answered no request from the agent. {detail}".strip())
    return None


def get_invalidation_reason(attempts: Sequence[AttemptResult]) -> ConditionDetail | None:
    """Return the infrastructure fault that disadvantaged the last attempt, if any. It invalidates only a failure."""
    *earlier_attempts, last_attempt = attempts
    request_count = sum(attempt.record.usage.requests for attempt in earlier_attempts if attempt.record.usage)
    if request_count and last_attempt.record.usage and last_attempt.record.usage.over_budget:
        message = f"The agent exhausted its request budget, of which invalid attempts had used {request_count}."
        return ConditionDetail(Reason.BUDGET_CUT_SHORT, message)
    if (traffic := last_attempt.record.traffic.get(TrialPhase.AGENT)) and traffic.proxy_unreachable:
        return describe_proxy_outage(TrialPhase.AGENT)
    return None


def describe_proxy_outage(phase: str) -> ConditionDetail:
    return ConditionDetail(Reason.EGRESS_PROXY_FAILED, f"The egress proxy was unreachable during the {phase} phase.")


def parse_rewards(file_name: str, content: bytes) -> dict[str, float]:
    """Parse reward.json or reward.txt into rewards by name. Raise TerminalError if `content` is malformed."""
    is_json = file_name.endswith(".json")
    try:
        text = content.decode("utf-8-sig")
        rewards = json.loads(text) if is_json else {_PRIMARY_REWARD: float(text)}
        if isinstance(rewards, dict) and rewards and all(map(_is_valid_reward, rewards.values())):
            return {name: float(value) for name, value in rewards.items()}
    except ValueError, RecursionError, OverflowError:
        pass
    expected = "a flat map of finite numbers" if is_json else "one finite number"
    actual = sanitize_line(content[:100].decode(errors="replace")) or "an empty file"
    raise TerminalError(Reason.REWARD_UNREADABLE, f"{file_name} must contain {expected}, got: {actual}")


def _is_valid_reward(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value) and abs(value) < _MAX_REWARD_MAGNITUDE


def compute_score(rewards: dict[str, float]) -> float:
    """Return the entry named `reward`, or else the mean of all entries."""
    return rewards[_PRIMARY_REWARD] if _PRIMARY_REWARD in rewards else fmean(rewards.values())


def truncate_rewards(rewards: dict[str, float]) -> dict[str, float]:
    """Bound the number of entries and the length of their names for the task's status, retaining `reward`."""
    names = sorted(rewards, key=lambda name: name != _PRIMARY_REWARD)[:MAX_STATUS_REWARDS]
    return {sanitize_line(name, 64): rewards[name] for name in names}


def get_completion_detail(status: TaskStatus) -> ConditionDetail:
    """Return the reason and message of a valid attempt's Complete condition."""
    if status.score is None:
        return ConditionDetail(Reason.DONE, "The task's result is stored.")
    message = f"The reward is {status.score:g}."
    if status.score >= PASS_THRESHOLD:
        return ConditionDetail(Reason.PASSED, message)
    traffic = status.trial.traffic.get(TrialPhase.VERIFIER) if status.trial else None
    if traffic and traffic.refused:
        message += f" The verifier was refused access to {', '.join(traffic.refused)}, which may be the cause."
    return ConditionDetail(Reason.FAILED, message)
