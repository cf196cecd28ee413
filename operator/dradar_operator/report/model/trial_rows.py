"""Reduction of a trial's attempts and gradings to one row."""

from dradar_operator.api.records.results import ArmInfo, AttemptResult, TrialResult, TrialVerdict
from dradar_operator.api.v1alpha1.task import AgentOutcome
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.report.model.cost import CostAggregator, compute_cache_hit_rate
from dradar_operator.report.model.details import AgentLimit, AttemptFault, TrialOutcome, TrialRow

_LIMITS_BY_OUTCOME = {AgentOutcome.TIMED_OUT: AgentLimit.TIME, AgentOutcome.OUTPUT_LIMIT: AgentLimit.OUTPUT}


def get_scored_attempts(trial: TrialResult) -> tuple[AttemptResult, AttemptResult] | tuple[None, None]:
    """Return the valid agent attempt and the attempt or grading with the latest score, or None twice if unscored."""
    graded_attempt = trial.scored_attempt if trial.verdict in (TrialVerdict.PASS, TrialVerdict.FAIL) else None
    return (trial.attempts[-1], graded_attempt) if graded_attempt else (None, None)


def build_trial_row(trial: TrialResult, arm: ArmInfo, arm_name: str, task_id: str) -> TrialRow:
    """Return the row of `trial`. `arm_name` and `task_id` are the names that the report displays."""
    agent_attempt, graded_attempt = get_scored_attempts(trial)
    all_attempts = trial.attempts + trial.gradings
    costs = CostAggregator(arm, trial.attempts)
    cold_cache_cost = costs.sum_cold_cache_cost()
    first_score = next((attempt.score for attempt in all_attempts if attempt.score is not None), None)
    denied_hosts = _collect_denied_hosts(trial, graded_attempt)
    return TrialRow(
        harness=arm_name,
        task=task_id,
        repeat=trial.repeat,
        verdict=TrialOutcome(trial.verdict.lower()),
        score=graded_attempt.score if graded_attempt else None,
        score_before_regrade=first_score if graded_attempt and first_score != graded_attempt.score else None,
        attempts=[attempt.name for attempt in all_attempts],
        retries=sum(not attempt.valid for attempt in all_attempts[:-1]),
        faults=[
            AttemptFault(attempt.name, attempt.reason, attempt.message) for attempt in all_attempts if not attempt.valid
        ],
        stopped_by=_get_exceeded_limit(agent_attempt) if agent_attempt else None,
        refused_hosts=denied_hosts,
        suspect=trial.verdict == TrialVerdict.FAIL and TrialPhase.VERIFIER in denied_hosts,
        cli_version=trial.attempts[-1].cli_version if trial.attempts else None,
        cost_first_cold_usd=cold_cache_cost.value,
        spent_usd=costs.sum_billed_cost().value,
        cost_is_lower_bound=cold_cache_cost.is_lower_bound,
        cache_hit_rate_normalized=compute_cache_hit_rate(agent_attempt.record.usage) if agent_attempt else None,
        duration_seconds=_sum_phases(agent_attempt, graded_attempt) if agent_attempt and graded_attempt else None,
        agent_seconds=_get_agent_seconds(agent_attempt) if agent_attempt else None,
        setup_seconds=agent_attempt.record.setup_seconds if agent_attempt else None,
    )


def _get_exceeded_limit(attempt: AttemptResult) -> AgentLimit | None:
    # The request budget takes precedence: a CLI that ignores the gateway's rejections runs until its time limit.
    if attempt.record.usage and attempt.record.usage.over_budget:
        return AgentLimit.REQUESTS
    return _LIMITS_BY_OUTCOME.get(attempt.agent.outcome) if attempt.agent else None


def _collect_denied_hosts(trial: TrialResult, graded_attempt: AttemptResult | None) -> dict[str, list[str]]:
    """Return the denied hosts by phase. For the verifier phase, only the grading with the latest score counts."""
    attempts_by_phase = {
        TrialPhase.SETUP: trial.attempts,
        TrialPhase.AGENT: trial.attempts,
        TrialPhase.VERIFIER: [graded_attempt] if graded_attempt else trial.attempts + trial.gradings,
    }
    denied_hosts = {}
    for phase, attempts in attempts_by_phase.items():
        records = [attempt.record.traffic[phase] for attempt in attempts if phase in attempt.record.traffic]
        if hosts := {host for traffic in records for host in traffic.refused}:
            denied_hosts[phase.value] = sorted(hosts)
    return denied_hosts


def _get_agent_seconds(attempt: AttemptResult) -> float | None:
    if attempt.agent is None:  # the nop arm starts no agent
        return 0
    start, end = attempt.agent.started_at, attempt.agent.ended_at
    return max(0, end.timestamp() - start.timestamp()) if start and end else None


def _sum_phases(agent_attempt: AttemptResult, graded_attempt: AttemptResult) -> float | None:
    """Return the trial's duration in seconds, or None if the duration of a phase is unknown."""
    agent_record, verifier_record = agent_attempt.record, graded_attempt.record
    phase_seconds = [
        agent_record.setup_seconds,
        _get_agent_seconds(agent_attempt),
        agent_record.collect_seconds,
        verifier_record.verifier_seconds,
    ]
    if graded_attempt is not agent_attempt:
        phase_seconds += filter(None, (verifier_record.setup_seconds, verifier_record.collect_seconds))
    return None if None in phase_seconds else sum(filter(None, phase_seconds))
