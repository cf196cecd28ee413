"""Builders of an evaluation's results."""

from datetime import UTC, datetime, timedelta
from itertools import count

from dradar_operator.api.records.results import ArmInfo, AttemptResult, CampaignResults, TaskInfo, TrialResult
from dradar_operator.api.v1alpha1.task import AgentRecord
from dradar_operator.api.v1alpha1.trial import TrialRecord
from dradar_operator.api.v1alpha1.usage import Prices, Usage

START_TIME = datetime(2027, 1, 1, tzinfo=UTC)
PRICES = Prices(input=3, cache_read=0.3, cache_write=3, output=15)
# Costs $3.12, or $3.39 with a cold cache on the first request.
USAGE = Usage(
    requests=5,
    answered=5,
    input_tokens=1_000_000,
    cache_read_tokens=400_000,
    cache_write_tokens=0,
    output_tokens=80_000,
    first_cache_read_tokens=100_000,
)
_task_numbers = count(1)


def build_attempt(score=None, reason=None, outcome="Completed", **record_overrides):
    """Return an agent attempt, which is invalid if it has a `reason`."""
    record = {"image": "team/task@sha256:1", "resources": "limits cpu=1", "usage": USAGE}
    record |= {"setup_seconds": 20, "collect_seconds": 1, "verifier_seconds": 9, "verifier_started_at": START_TIME}
    record |= record_overrides
    record.setdefault("cost_usd", PRICES.compute_cost(record["usage"]) if record["usage"] else None)
    agent_end_time = START_TIME + timedelta(seconds=100)
    return AttemptResult(
        name=f"night-{next(_task_numbers)}",
        valid=reason is None,
        reason=reason or "Done",
        message="It ended.",
        created_at=START_TIME,
        ended_at=START_TIME + timedelta(seconds=200),
        cli_version="1.0",
        agent=outcome and AgentRecord(outcome=outcome, started_at=START_TIME, ended_at=agent_end_time),
        score=score,
        record=TrialRecord(**record),
    )


def build_grading(score=None, reason=None, **record_overrides):
    """Return an attempt of a separate verifier."""
    return build_attempt(score, reason, outcome=None, usage=None, **record_overrides)


def build_trial(task, arm, *attempts, repeat=1, gradings=()):
    """Return a trial whose verdict follows from the latest score."""
    scores = [candidate.score for candidate in (*attempts, *gradings) if candidate.score is not None]
    verdict = ("Pass" if scores[-1] >= 1 else "Fail") if scores else "Invalid" if attempts else "Pending"
    return TrialResult(
        task=task, arm=arm, repeat=repeat, verdict=verdict, attempts=list(attempts), gradings=list(gradings)
    )


def build_results(*trials, name="night", arm=None, task=None, **overrides):
    """Return results with the arms and tasks of `trials`. `arm` and `task` override fields of each arm and task."""
    arm_fields = {"model": "m", "prices": PRICES} | (arm or {})
    task_fields = {"digest": "d", "image": "team/task:1", "agent_seconds": 900, "verifier_seconds": 600}
    task_fields |= {"separate_verifier": False, "egress": {"agent": "none"}} | (task or {})
    return CampaignResults(
        **{"name": name, "namespace": "evals", "uid": name, "created_at": START_TIME, "complete": True} | overrides,
        arms=[
            ArmInfo(name=arm_name, harness=arm_name, **({} if arm_name in ("oracle", "nop") else arm_fields))
            for arm_name in dict.fromkeys(entry.arm for entry in trials)
        ],
        tasks=[TaskInfo(name=task_name, **task_fields) for task_name in dict.fromkeys(entry.task for entry in trials)],
        trials=list(trials),
    )
