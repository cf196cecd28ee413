"""The sections of an evolution: its held-out gain first, then its lineage, rounds and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum

from dradar_operator.api.records.lineage import CandidateRecord, Lineage, RoundRecord
from dradar_operator.api.text import escape_controls, sanitize_line
from dradar_operator.report.model.evolution import MAX_JUDGE_SCORE
from dradar_operator.report.render.formatting import INTERVAL_TITLE, UNKNOWN_CELL, format_dollars, format_percent
from dradar_operator.report.render.sections import (
    CellType,
    ReportSection,
    SectionColumn,
    build_single_row_columns,
    build_text_column,
)
from dradar_operator.report.statistics.evolution import (
    EvolutionAnalysis,
    HeldOutGain,
    JudgeOrderBias,
    estimate_candidate_score,
)
from dradar_operator.report.statistics.inference import ALPHA, IntervalEstimate

SCORE_CAVEAT = (
    "A candidate is scored on the tasks that it was derived from, so its score is not evidence of a gain. "
    "Only the held-out result measures the gain."
)
_MAX_RATIONALE_LENGTH = 300


class _CandidateOutcome(StrEnum):
    DROPPED = "dropped"
    UNDECIDED = "undecided"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


def summarize_gain(evolution: EvolutionAnalysis) -> str:
    """Return one line with the held-out gain and its significance, or with the reason why there is no gain figure."""
    if (gain := evolution.gain) is None:
        return _explain_missing_gain(evolution)
    interval = _format_interval(gain.estimate, scale=100, digits=1)
    figure = f"{100 * gain.estimate.mean:+.1f} points ({INTERVAL_TITLE} {interval}, p = {gain.p_value:.3g})"
    if not evolution.is_finished:
        return f"Held-out gain so far: {figure}. The evolution is unfinished, so this figure is provisional."
    if not gain.significant:
        return f"Held-out gain: {figure}. The difference is not significant."
    return f"Held-out gain: {figure}. The final guidance performs {'better' if gain.wins > gain.losses else 'worse'}."


def _explain_missing_gain(evolution: EvolutionAnalysis) -> str:
    if evolution.is_finished and evolution.lineage.best_guidance_id == evolution.lineage.initial:
        return "The guidance is unchanged, so there is no gain to measure."
    if not evolution.held_out_task_count:
        return "No task is held out, so the gain is not measured."
    if evolution.is_finished:
        return "No held-out task has a valid trial in both arms, so the gain is unknown."
    return "The gain is not measured yet: no held-out task has a valid trial in both arms."


def build_evolution_sections(evolution: EvolutionAnalysis, *, include_name: bool) -> list[ReportSection]:
    """Return the sections in display order. With `include_name`, each title ends with the campaign's name."""
    return [
        replace(section, title=sanitize_line(f"{section.title} ({evolution.name})")) if include_name else section
        for section in _generate_sections(evolution)
    ]


def _generate_sections(evolution: EvolutionAnalysis) -> Iterator[ReportSection]:
    lineage = evolution.lineage
    if evolution.gain:
        yield _build_gain_section(evolution.gain)
    yield _build_lineage_section(lineage)
    if lineage.coreset:
        yield _build_coreset_section(lineage)
    if lineage.left_out:
        reasons = build_text_column("Reason", lineage.left_out.values(), CellType.PROSE)
        yield ReportSection("Excluded tasks", [build_text_column("Task", lineage.left_out), reasons])
    for round_record in lineage.rounds:
        if round_record.diagnoses:
            yield _build_diagnoses_section(round_record)
        if round_record.candidates:
            yield _build_candidates_section(round_record)
        for candidate in round_record.candidates:
            title = f"Round {round_record.number}, candidate {candidate.sample}"
            yield _build_changes_section(title, candidate, _get_candidate_outcome(round_record, candidate))
            if candidate.verdicts:
                yield _build_verdicts_section(title, candidate)
    yield _build_order_bias_section(evolution.order_bias)
    yield _build_calls_section(lineage)


def _build_gain_section(gain: HeldOutGain) -> ReportSection:
    cells = {
        "Tasks": str(gain.estimate.tasks),
        "Baseline": format_percent(gain.baseline_pass_rate),
        "Final": format_percent(gain.final_pass_rate),
        "Gain": f"{100 * gain.estimate.mean:+.1f}",
        INTERVAL_TITLE: _format_interval(gain.estimate, scale=100, digits=1),
        "Won": str(gain.wins),
        "Lost": str(gain.losses),
        "p": f"{gain.p_value:.3g}",
    }
    notes = [
        "The gain is in percentage points, and its interval is approximate. "
        f"The exact sign test by task determines significance, at p ≤ {ALPHA}."
    ]
    if gain.unpaired_tasks:
        notes.append(f"Tasks excluded because an arm has no valid trial: {gain.unpaired_tasks}.")
    return ReportSection("Held-out gain", build_single_row_columns(cells), notes)


def _build_lineage_section(lineage: Lineage) -> ReportSection:
    rounds = lineage.rounds
    columns = [
        SectionColumn("Round", [str(record.number) for record in rounds]),
        build_text_column("From", (record.base for record in rounds)),
        build_text_column("To", ((record.accepted or record.base) if record.decision else None for record in rounds)),
        build_text_column("Decision", (record.decision or "None yet." for record in rounds), CellType.PROSE),
    ]
    note = sanitize_line(f"Initial guidance: {lineage.initial}. Current guidance: {lineage.best_guidance_id}.")
    return ReportSection("Lineage", columns if rounds else [], [note])


def _build_coreset_section(lineage: Lineage) -> ReportSection:
    ratings_by_task = {rating.task: rating for rating in lineage.ratings}
    ratings = [ratings_by_task.get(task) for task in lineage.coreset]
    columns = [build_text_column("Task", lineage.coreset)]
    if ratings_by_task:
        fingerprints = (rating.fingerprint if rating else None for rating in ratings)
        columns += [
            SectionColumn("Difficulty", [f"{rating.difficulty:g}" if rating else UNKNOWN_CELL for rating in ratings]),
            build_text_column("Fingerprint", fingerprints, CellType.PROSE),
        ]
        note = f"Selected from {len(ratings_by_task)} tasks, whose difficulty the model rated from 0 to 10."
    else:
        note = "The coreset was specified or sampled at random, so no task was rated."
    return ReportSection("Coreset", columns, [note, f"Tasks that passed the leak check: {lineage.preflights}."])


def _build_diagnoses_section(round_record: RoundRecord) -> ReportSection:
    diagnoses = round_record.diagnoses
    severities = ["invalid" if diagnosis.severity is None else f"{diagnosis.severity:.2f}" for diagnosis in diagnoses]
    columns = [
        build_text_column("Task", (diagnosis.task for diagnosis in diagnoses)),
        SectionColumn("Severity", severities),
        build_text_column("Diagnosis", (diagnosis.text for diagnosis in diagnoses), CellType.PROSE),
    ]
    return ReportSection(f"Round {round_record.number}: diagnoses", columns)


def _build_candidates_section(round_record: RoundRecord) -> ReportSection:
    candidates = round_record.candidates
    scores = [estimate_candidate_score(candidate) for candidate in candidates]
    columns = [
        SectionColumn("Candidate", [str(candidate.sample) for candidate in candidates]),
        build_text_column("ID", (candidate.id for candidate in candidates)),
        SectionColumn("Score", [f"{score.mean:+.2f}" if score else UNKNOWN_CELL for score in scores]),
        SectionColumn(INTERVAL_TITLE, [_format_interval(score) if score else UNKNOWN_CELL for score in scores]),
        SectionColumn("Tasks", [str(score.tasks if score else 0) for score in scores]),
        build_text_column("Outcome", (_get_candidate_outcome(round_record, candidate) for candidate in candidates)),
    ]
    notes = [
        f"Score is the mean over tasks, from -{MAX_JUDGE_SCORE} to +{MAX_JUDGE_SCORE}. Above 0, the judge prefers the "
        "candidate. A task with an invalid verdict is excluded, not counted as a tie.",
        *_explain_missing_intervals(scores),
        SCORE_CAVEAT,
    ]
    return ReportSection(f"Round {round_record.number}: candidates", columns, notes)


def _get_candidate_outcome(round_record: RoundRecord, candidate: CandidateRecord) -> _CandidateOutcome:
    if candidate.dropped:
        return _CandidateOutcome.DROPPED
    if round_record.decision is None:
        return _CandidateOutcome.UNDECIDED
    is_accepted = round_record.accepted and candidate.id == round_record.accepted
    return _CandidateOutcome.ACCEPTED if is_accepted else _CandidateOutcome.REJECTED


def _build_changes_section(title: str, candidate: CandidateRecord, outcome: _CandidateOutcome) -> ReportSection:
    texts = {"Dropped": candidate.dropped, "Optimizer's explanation": candidate.explanation}
    return ReportSection(
        f"{title}: changes",
        notes=[sanitize_line(f"{label}: {text}") for label, text in texts.items() if text],
        code=escape_controls(candidate.diff),
        language="diff",
        is_collapsed=outcome != _CandidateOutcome.ACCEPTED,
    )


def _build_verdicts_section(title: str, candidate: CandidateRecord) -> ReportSection:
    verdicts = candidate.verdicts
    rationales = (sanitize_line(verdict.rationale, _MAX_RATIONALE_LENGTH) for verdict in verdicts)
    columns = [
        build_text_column("Task", (verdict.task for verdict in verdicts)),
        SectionColumn("Rollout", [str(verdict.rollout) for verdict in verdicts]),
        SectionColumn("Order", ["first" if verdict.candidate_first else "second" for verdict in verdicts]),
        SectionColumn("Score", ["invalid" if verdict.score is None else f"{verdict.score:+}" for verdict in verdicts]),
        build_text_column("Rationale", rationales, CellType.PROSE),
    ]
    note = "A rationale calls the candidate A if its order is first, and B otherwise. A positive score favors it."
    if any(len(verdict.rationale) > _MAX_RATIONALE_LENGTH for verdict in verdicts):
        note += " Long rationales are truncated; -o json has the full text."
    return ReportSection(f"{title}: verdicts", columns, [note], is_collapsed=True)


def _build_order_bias_section(bias: JudgeOrderBias | None) -> ReportSection:
    title = "Judge order bias"
    if bias is None:
        return ReportSection(title, notes=["Unknown: no comparison has a valid verdict in both orders."])
    cells = {
        "Bias": f"{bias.estimate.mean:+.2f}",
        INTERVAL_TITLE: _format_interval(bias.estimate),
        "Tasks": str(bias.estimate.tasks),
        "Comparisons": str(bias.comparisons),
        "Reversed": str(bias.reversals),
    }
    note = (
        "Bias is the score that an attempt gains when the judge sees it first. It cancels out in a score that "
        "averages both orders. Reversed counts the comparisons whose two orders have opposite winners."
    )
    return ReportSection(title, build_single_row_columns(cells), [note, *_explain_missing_intervals([bias.estimate])])


def _build_calls_section(lineage: Lineage) -> ReportSection:
    columns = [
        build_text_column("Role", lineage.calls),
        SectionColumn("Calls", [f"{count:,}" for count in lineage.calls.values()]),
    ]
    cost = "unknown" if lineage.cost_usd is None else format_dollars(lineage.cost_usd)
    note = f"Finished calls: {sum(lineage.calls.values()):,}. Recorded cost with retries and held-out trials: {cost}."
    return ReportSection("Calls and cost", columns if lineage.calls else [], [note])


def _format_interval(estimate: IntervalEstimate, scale: int = 1, digits: int = 2) -> str:
    if estimate.low is None or estimate.high is None:
        return UNKNOWN_CELL
    return f"{scale * estimate.low:+.{digits}f} to {scale * estimate.high:+.{digits}f}"


def _explain_missing_intervals(estimates: Sequence[IntervalEstimate | None]) -> list[str]:
    if any(estimate and estimate.low is None for estimate in estimates):
        return ["An interval requires at least two tasks with different values."]
    return []
