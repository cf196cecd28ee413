"""Reader of a campaign's results.json. It validates the file, which may have been edited since its download."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import isfinite
from pathlib import Path
from typing import Self

from pydantic import model_validator

from dradar_operator.api.records.lineage import Lineage
from dradar_operator.api.records.results import AttemptResult, CampaignResults, TrialResult, TrialVerdict
from dradar_operator.report.model.evolution import MAX_JUDGE_SCORE
from dradar_operator.report.model.json_file import MAX_AMOUNT, read_json_file

RESULTS_FILE = "results.json"
MAX_FILE_MEBIBYTES = 256


class _ValidatedResults(CampaignResults):
    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if message := next(_find_inconsistencies(self), None):
            raise ValueError(message)
        return self


def read_results(path: Path) -> CampaignResults:
    """Read `path`, which is a results file or an evidence directory that contains one. Raises ReportInputError."""
    file_path = path / RESULTS_FILE if path.is_dir() else path
    results = read_json_file(file_path, _ValidatedResults, f"an evaluation's {RESULTS_FILE}", MAX_FILE_MEBIBYTES)
    return CampaignResults.model_construct(**dict(results))


def _find_inconsistencies(results: CampaignResults) -> Iterator[str]:
    arms, tasks = Counter(arm.name for arm in results.arms), Counter(task.name for task in results.tasks)
    trials = Counter(f"repeat {trial.repeat} of {trial.task} by {trial.arm}" for trial in results.trials)
    for field, counts in (("arms", arms), ("tasks", tasks), ("trials", trials)):
        yield from (f"{field} lists {name} {count} times, expected once" for name, count in counts.items() if count > 1)
    for index, trial in enumerate(results.trials):
        if trial.arm not in arms:
            yield f"trials[{index}].arm is {trial.arm}, which is not in arms"
        if trial.task not in tasks:
            yield f"trials[{index}].task is {trial.task}, which is not in tasks"
        if not _is_verdict_consistent(trial):
            yield f"trials[{index}].verdict is {trial.verdict}, which does not match the score of its attempts"
        if not all(map(_has_valid_numbers, trial.attempts + trial.gradings)):
            yield f"trials[{index}] has a non-finite score, or a cost, count or duration outside 0 to {MAX_AMOUNT:,}"
    if results.lineage and not _is_lineage_in_range(results.lineage):
        yield (
            f"lineage has a score outside -{MAX_JUDGE_SCORE} to {MAX_JUDGE_SCORE}, "
            f"or a cost, count, difficulty or severity outside 0 to {MAX_AMOUNT:,}"
        )


def _is_lineage_in_range(lineage: Lineage) -> bool:
    amounts = [lineage.cost_usd, *lineage.calls.values(), *(rating.difficulty for rating in lineage.ratings)]
    amounts += (diagnosis.severity for round_record in lineage.rounds for diagnosis in round_record.diagnoses)
    candidates = (candidate for round_record in lineage.rounds for candidate in round_record.candidates)
    scores = (verdict.score or 0 for candidate in candidates for verdict in candidate.verdicts)
    return _has_only_valid_amounts(amounts) and all(abs(score) <= MAX_JUDGE_SCORE for score in scores)


def _has_only_valid_amounts(amounts: Iterable[float | None]) -> bool:
    return all(0 <= amount <= MAX_AMOUNT for amount in amounts if amount)


def _is_verdict_consistent(trial: TrialResult) -> bool:
    if trial.verdict in (TrialVerdict.INVALID, TrialVerdict.PENDING):
        return True
    score = trial.scored_attempt.score if trial.attempts and trial.scored_attempt else None
    return score is not None and (score >= 1) == (trial.verdict == TrialVerdict.PASS)


def _has_valid_numbers(attempt: AttemptResult) -> bool:
    record = attempt.record
    amounts = [record.cost_usd, record.setup_seconds, record.collect_seconds, record.verifier_seconds]
    amounts += vars(record.usage).values() if record.usage else ()
    scores = [attempt.score or 0, *(record.rewards or {}).values()]
    return _has_only_valid_amounts(amounts) and all(map(isfinite, scores))
