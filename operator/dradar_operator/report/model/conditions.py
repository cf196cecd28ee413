"""The conditions under which a campaign's trial ran, as values that can be compared."""

from typing import NamedTuple

from dradar_operator.api.records import results as api
from dradar_operator.report.model.trial_rows import get_scored_attempts
from dradar_operator.report.model.trials import UNRECORDED_CONDITIONS, TrialConditions

_AUDIT_EGRESS = "audit"


class _PriceList(NamedTuple):
    prices: tuple[tuple[str, float], ...]

    def __str__(self) -> str:
        return ", ".join(f"{token_type} ${price:.15g}" for token_type, price in self.prices)


class _PhasePolicies(NamedTuple):
    policies: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return ", ".join(f"{phase} {policy}" for phase, policy in self.policies)


class _TrialLimits(NamedTuple):
    agent_seconds: int
    verifier_seconds: float
    request_budget: int | None

    def __str__(self) -> str:
        budget = f"{self.request_budget} requests" if self.request_budget else "no request budget"
        return f"agent {self.agent_seconds} s, verifier {self.verifier_seconds:.15g} s, {budget}"


class _ContainerSettings(NamedTuple):
    """A setting that differs between the agent's container and the verifier's."""

    agent: str | None
    verifier: str | None

    def __str__(self) -> str:
        return f"{self.agent or 'unrecorded'} (verifier: {self.verifier})"


def get_trial_conditions(
    trial: api.TrialResult, arm: api.ArmInfo, task: api.TaskInfo, *, is_audit: bool
) -> TrialConditions:
    """Return the conditions of `trial`, which are unrecorded unless it has a score."""
    agent_attempt, graded_attempt = get_scored_attempts(trial)
    if not (agent_attempt and graded_attempt):
        return UNRECORDED_CONDITIONS
    agent_record, verifier_record = agent_attempt.record, graded_attempt.record
    return TrialConditions(
        prices=_PriceList(tuple(vars(arm.prices).items())) if arm.prices else None,
        images=_merge_settings(_get_image_digest(agent_record.image), _get_image_digest(verifier_record.image)),
        resources=_merge_settings(agent_record.resources, verifier_record.resources),
        limits=_TrialLimits(task.agent_seconds, task.verifier_seconds, arm.request_budget or None),
        egress=_AUDIT_EGRESS if is_audit else _get_phase_policies(task),
        content=task.digest,
    )


def _get_phase_policies(task: api.TaskInfo) -> _PhasePolicies | None:
    return _PhasePolicies(tuple(sorted(task.egress.items()))) if task.egress else None


def _get_image_digest(image: str | None) -> str | None:
    """Drop the repository, so that a mirror's copy equals the original image."""
    return image.rpartition("@")[2] if image else None


def _merge_settings(agent_value: str | None, verifier_value: str | None) -> str | _ContainerSettings | None:
    return agent_value if verifier_value in (None, agent_value) else _ContainerSettings(agent_value, verifier_value)
