"""Builds Harbor's config.json and result.json, for a trial and for the job."""

import hashlib
import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from dradar_operator.api.meta import Json
from dradar_operator.api.records.results import (
    ArmInfo,
    AttemptResult,
    CampaignResults,
    TaskInfo,
    TrialResult,
    TrialVerdict,
)
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome
from dradar_operator.report.model.arms import get_model_label
from dradar_operator.report.model.cost import CostAggregator
from dradar_operator.report.model.trial_rows import get_scored_attempts

UNKNOWN_VERSION = "unknown"
_MAX_NAME_CHARACTERS = 32
_TOKEN_FIELDS = {
    "n_input_tokens": "input_tokens",
    "n_cache_tokens": "cache_read_tokens",
    "n_output_tokens": "output_tokens",
}
# Harbor's exception type by task reason. Any other reason is exported unchanged.
_EXCEPTION_TYPES: dict[str, str] = {
    Reason.VERIFIER_TIMED_OUT: "VerifierTimeoutError",
    Reason.REWARD_MISSING: "RewardFileNotFoundError",
    Reason.REWARD_UNREADABLE: "VerifierOutputParseError",
}


@dataclass(frozen=True)
class ExportedTrial:
    """A finished trial, joined with its campaign's results, its arm and its task."""

    results: CampaignResults
    trial: TrialResult
    arm: ArmInfo
    task: TaskInfo

    @property
    def id(self) -> uuid.UUID:
        return _derive_uuid(self.results.uid, self.task.name, self.arm.name, self.trial.repeat)

    @property
    def name(self) -> str:
        """The directory name. The suffix is longer than Harbor's random one, as a collision could not be retried."""
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', self.task.name)[:_MAX_NAME_CHARACTERS]}__{self.id.hex[:12]}"

    @property
    def agent_attempt(self) -> AttemptResult:
        return self.trial.attempts[-1]

    @property
    def verifier_attempt(self) -> AttemptResult:
        """The attempt that produced the score or, without a score, the last attempt."""
        return get_scored_attempts(self.trial)[1] or (self.trial.attempts + self.trial.gradings)[-1]


def build_trial_config(exported: ExportedTrial) -> Json:
    return {
        "task": {"path": exported.task.name, "source": exported.results.name},
        "trial_name": exported.name,
        "job_id": str(_derive_uuid(exported.results.uid)),
        "agent": _build_agent_config(exported.arm),
    }


def build_trial_result(exported: ExportedTrial, uri: str) -> Json:
    attempt, grading, arm, trial = exported.agent_attempt, exported.verifier_attempt, exported.arm, exported.trial
    start, seconds = grading.record.verifier_started_at, grading.record.verifier_seconds
    metadata: Json = {"arm": arm.name, "repeat": trial.repeat, "verdict": trial.verdict.value}
    metadata["attempts"] = [entry.name for entry in trial.attempts + trial.gradings]
    return {
        "id": str(exported.id),
        "task_name": exported.task.package or exported.task.name,
        "trial_name": exported.name,
        "trial_uri": uri,
        "task_id": {"path": exported.task.name},
        "source": exported.results.name,
        "task_checksum": exported.task.digest,
        "config": build_trial_config(exported),
        "agent_info": {
            "name": arm.harness,
            "version": attempt.cli_version or UNKNOWN_VERSION,
            "model_info": {"name": model} if (model := get_model_label(arm)) else None,
        },
        "agent_result": _sum_usage([CostAggregator(arm, [attempt])]) | {"metadata": {"dradar": metadata}},
        "verifier_result": {"rewards": rewards} if (rewards := _get_rewards(exported)) else None,
        "verifier_environment_mode": "separate" if exported.task.separate_verifier else "shared",
        "exception_info": build_exception_info(exported),
        **_build_timing(attempt.created_at, grading.ended_at),
        "agent_execution": _build_timing(attempt.agent.started_at, attempt.agent.ended_at) if attempt.agent else None,
        "verifier": _build_timing(start, start + timedelta(seconds=seconds)) if start and seconds else None,
    }


def build_exception_info(exported: ExportedTrial) -> Json | None:
    """Return the trial's exception, or None. As in Harbor, a trial whose agent failed can also have a reward."""
    agent, grading = exported.agent_attempt.agent, exported.verifier_attempt
    if exported.trial.verdict == TrialVerdict.INVALID:
        type_name, message = _EXCEPTION_TYPES.get(grading.reason, grading.reason), grading.message
    elif agent and agent.outcome == AgentOutcome.TIMED_OUT:
        type_name, message = "AgentTimeoutError", f"The agent timed out after {exported.task.agent_seconds} s."
    elif agent and agent.exit_code:
        type_name, message = "NonZeroAgentExitCodeError", f"The agent exited with code {agent.exit_code}."
    else:
        return None
    return {
        "exception_type": type_name,
        "exception_message": message,
        "exception_traceback": "",
        "occurred_at": grading.ended_at or grading.created_at or _get_start_time(exported.results),
    }


def build_job_config(results: CampaignResults) -> Json:
    return {
        "job_name": results.name,
        "n_attempts": max((trial.repeat for trial in results.trials), default=1),
        "agents": [_build_agent_config(arm) for arm in results.arms],
        "tasks": [{"path": task.name, "source": results.name} for task in results.tasks],
    }


def build_job_result(results: CampaignResults, exported_trials: Sequence[ExportedTrial]) -> Json:
    groups: dict[str, list[ExportedTrial]] = {}
    for exported in exported_trials:
        eval_key = "__".join(filter(None, (exported.arm.harness, get_model_label(exported.arm), results.name)))
        groups.setdefault(eval_key, []).append(exported)
    evals = {eval_key: _build_eval_statistics(group) for eval_key, group in groups.items()}
    end_time = max(filter(None, (exported.verifier_attempt.ended_at for exported in exported_trials)), default=None)
    # Only a trial's last attempt is exported, but the totals include every attempt that was billed.
    costs = [
        CostAggregator(exported.arm, exported.trial.attempts) for exported in exported_trials if exported.arm.model
    ]
    return {
        "id": str(_derive_uuid(results.uid)),
        **_build_timing(_get_start_time(results), end_time if results.complete else None),
        "n_total_trials": len(results.trials),
        "stats": {
            "n_completed_trials": len(exported_trials),
            "n_errored_trials": sum(statistics["n_errors"] for statistics in evals.values()),
            "n_pending_trials": len(results.trials) - len(exported_trials),
            "n_retries": sum(len(exported.trial.attempts) - 1 for exported in exported_trials),
            "evals": evals,
            **_sum_usage(costs),
        },
    }


def _build_eval_statistics(exported_trials: Iterable[ExportedTrial]) -> Json:
    names_by_reward: dict[str, dict[float, list[str]]] = {}
    names_by_exception: dict[str, list[str]] = {}
    scores = []
    for exported in exported_trials:
        if rewards := _get_rewards(exported):
            scores.append(exported.verifier_attempt.score or 0)
            for key, value in rewards.items():
                names_by_reward.setdefault(key, {}).setdefault(value, []).append(exported.name)
        if exception := build_exception_info(exported):
            names_by_exception.setdefault(exception["exception_type"], []).append(exported.name)
    return {
        "n_trials": len(scores),
        "n_errors": sum(map(len, names_by_exception.values())),
        "metrics": [{"mean": fmean(scores)}] if scores else [],
        "reward_stats": names_by_reward,
        "exception_stats": names_by_exception,
    }


def _get_rewards(exported: ExportedTrial) -> dict[str, float] | None:
    _, grading = get_scored_attempts(exported.trial)
    if grading is None or grading.score is None:
        return None
    return grading.record.rewards or {"reward": grading.score}


def _sum_usage(costs: Sequence[CostAggregator]) -> Json:
    """Return the token and cost totals. Harbor cannot mark a lower bound, so an incomplete total is None."""
    terms = {key: [cost.sum_tokens(field) for cost in costs] for key, field in _TOKEN_FIELDS.items()}
    terms["cost_usd"] = [cost.sum_billed_cost() for cost in costs]
    totals: Json = {}
    for key, amounts in terms.items():
        is_complete = amounts and all(amount.value is not None and not amount.is_lower_bound for amount in amounts)
        totals[key] = sum(amount.value or 0 for amount in amounts) if is_complete else None
    return totals


def _build_agent_config(arm: ArmInfo) -> Json:
    return {
        "name": arm.harness,
        "model_name": arm.model,
        "kwargs": {"reasoning_effort": arm.effort} if arm.effort else {},
    }


def _get_start_time(results: CampaignResults) -> datetime:
    assert results.created_at, "export_job rejects results without createdAt"
    return results.created_at


def _build_timing(start: datetime | None, end: datetime | None) -> Json:
    return {"started_at": start, "finished_at": end}


def _derive_uuid(*parts: object) -> uuid.UUID:
    """Return a deterministic UUID, so that repeated exports of a campaign have the same IDs."""
    return uuid.UUID(bytes=hashlib.sha256(repr(parts).encode()).digest()[:16], version=4)
