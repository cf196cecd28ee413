"""RHO's rule for accepting a round's best candidate."""

from statistics import fmean

from dradar_operator.api.records.lineage import CandidateRecord, RoundRecord


def decide_round(record: RoundRecord, task_count: int) -> None:
    """Sort `record`, drop duplicate candidates, and set its `decision` and `accepted`.

    The candidate with the highest mean score is accepted if that mean is above 0. The lowest sample number wins a tie.
    """
    record.diagnoses.sort(key=lambda diagnosis: (-(diagnosis.severity or 0), diagnosis.task))
    record.candidates.sort(key=lambda candidate: candidate.sample)
    candidates_by_id: dict[str | None, CandidateRecord] = {}
    for candidate in record.candidates:
        if candidate.dropped:
            continue
        if (original := candidates_by_id.setdefault(candidate.id, candidate)) is not candidate:
            candidate.dropped, candidate.verdicts = f"It is the same as candidate {original.sample}.", []
    # Without this quorum, a candidate could win by chance on a single task.
    eligible = [candidate for candidate in candidates_by_id.values() if 2 * len(candidate.task_scores) >= task_count]
    winner = max(eligible, key=_compute_mean_score, default=None)
    if winner is None:
        record.decision = "No candidate has valid verdicts on half of the tasks, so the guidance stays."
    elif (mean := _compute_mean_score(winner)) > 0:
        record.decision, record.accepted = f"Candidate {winner.sample} is accepted, with {mean:+.2f}.", winner.id
    else:
        record.decision = f"The best, candidate {winner.sample}, has only {mean:+.2f}, so the guidance stays."


def _compute_mean_score(candidate: CandidateRecord) -> float:
    # Rounded, because floating-point error can leave a positive sum of scores that cancel exactly.
    return round(fmean(candidate.task_scores.values()), 9)
