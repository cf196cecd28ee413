"""An evolution as a JSON object and as CSV records. All keys and record types are a public interface."""

from collections.abc import Iterator
from dataclasses import asdict

from dradar_operator.api.meta import Json
from dradar_operator.api.records.lineage import RoundRecord
from dradar_operator.report.render.evolution_sections import SCORE_CAVEAT, summarize_gain
from dradar_operator.report.statistics.evolution import (
    EvolutionAnalysis,
    HeldOutGain,
    JudgeOrderBias,
    estimate_candidate_score,
)
from dradar_operator.report.statistics.inference import IntervalEstimate

_LEADING_CSV_KEYS = ("campaign", "round", "candidate", "task", "name", "value", "low", "high", "tasks", "text")

type _TypedRecord = tuple[str, Json]


def export_evolution_object(evolution: EvolutionAnalysis) -> Json:
    """Return the evolution's entry in `-o json`: its statistics, then its lineage with each candidate's score."""
    lineage = evolution.lineage
    lineage_object = lineage.model_dump()
    for round_record, round_object in zip(lineage.rounds, lineage_object["rounds"], strict=True):
        for candidate, candidate_object in zip(round_record.candidates, round_object["candidates"], strict=True):
            candidate_object["score"] = estimate_candidate_score(candidate)
    return {
        "name": evolution.name,
        "finished": evolution.is_finished,
        "held_out_tasks": evolution.held_out_task_count,
        "gain": evolution.gain,
        "order_bias": evolution.order_bias,
        "summary": summarize_gain(evolution),
        "caveat": SCORE_CAVEAT,
        "best": lineage.best_guidance_id,
        **lineage_object,
    }


def export_evolution_records(evolution: EvolutionAnalysis) -> Iterator[Json]:
    """Yield the evolution's rows in `-o csv`. The `record` key holds the type of each row."""
    for record_type, fields in _generate_records(evolution):
        yield {"record": record_type} | dict.fromkeys(_LEADING_CSV_KEYS) | {"campaign": evolution.name} | fields


def _generate_records(evolution: EvolutionAnalysis) -> Iterator[_TypedRecord]:
    lineage = evolution.lineage
    yield (
        "gain",
        {"name": lineage.best_guidance_id, "text": summarize_gain(evolution)} | _flatten_statistic(evolution.gain),
    )
    yield "order_bias", _flatten_statistic(evolution.order_bias)
    yield "cost_usd", {"value": lineage.cost_usd}
    yield "note", {"text": SCORE_CAVEAT}
    yield from (("calls", {"name": role, "value": count}) for role, count in lineage.calls.items())
    for rating in lineage.ratings:
        yield "rating", {"task": rating.task, "value": rating.difficulty, "text": rating.fingerprint}
    yield from (("coreset", {"task": task}) for task in lineage.coreset)
    yield from (("left_out", {"task": task, "text": reason}) for task, reason in lineage.left_out.items())
    for round_record in lineage.rounds:
        for record_type, fields in _generate_round_records(round_record):
            yield record_type, {"round": round_record.number} | fields


def _generate_round_records(round_record: RoundRecord) -> Iterator[_TypedRecord]:
    yield "round", {"name": round_record.base, "text": round_record.decision, "accepted": round_record.accepted}
    for diagnosis in round_record.diagnoses:
        yield "diagnosis", {"task": diagnosis.task, "value": diagnosis.severity, "text": diagnosis.text}
    for candidate in round_record.candidates:
        identity: Json = {"candidate": candidate.sample, "name": candidate.id}
        changes = {"text": candidate.explanation, "dropped": candidate.dropped, "diff": candidate.diff}
        yield "candidate", identity | changes | _flatten_estimate(estimate_candidate_score(candidate))
        for verdict in candidate.verdicts:
            comparison = {"task": verdict.task, "rollout": verdict.rollout, "candidate_first": verdict.candidate_first}
            yield "verdict", identity | comparison | {"value": verdict.score, "text": verdict.rationale}


def _flatten_statistic(statistic: HeldOutGain | JudgeOrderBias | None) -> Json:
    if statistic is None:
        return {}
    fields = {key: value for key, value in asdict(statistic).items() if key != "estimate"}
    return _flatten_estimate(statistic.estimate) | fields


def _flatten_estimate(estimate: IntervalEstimate | None) -> Json:
    if estimate is None:
        return {}
    return {"value": estimate.mean, "low": estimate.low, "high": estimate.high, "tasks": estimate.tasks}
