"""The statistics of an evolution: the held-out gain, the candidates' scores and the judge's order bias."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from dradar_operator.api.records.lineage import CandidateRecord, Lineage
from dradar_operator.api.records.results import CampaignResults
from dradar_operator.report.model.evolution import BASELINE_ARM, FINAL_ARM, MAX_JUDGE_SCORE
from dradar_operator.report.model.trials import ArmResults
from dradar_operator.report.statistics.inference import (
    ALPHA,
    IntervalEstimate,
    compute_sign_test_p_value,
    count_wins_and_losses,
    estimate_mean,
    estimate_paired_difference,
)


@dataclass(frozen=True)
class HeldOutGain:
    """The change in pass rate on the held-out tasks that have a valid trial in both arms.

    The field names are keys of `-o json` and `-o csv`.
    """

    estimate: IntervalEstimate
    baseline_pass_rate: float
    final_pass_rate: float
    wins: int
    losses: int
    p_value: float
    significant: bool
    unpaired_tasks: int


@dataclass(frozen=True)
class JudgeOrderBias:
    """The score that a candidate gains when the judge sees it first, relative to the mean of both orders.

    The field names are keys of `-o json` and `-o csv`.
    """

    estimate: IntervalEstimate
    comparisons: int
    reversals: int
    """The number of comparisons whose two orders have opposite winners."""


@dataclass(frozen=True)
class EvolutionAnalysis:
    name: str
    is_finished: bool
    lineage: Lineage
    held_out_task_count: int
    gain: HeldOutGain | None
    order_bias: JudgeOrderBias | None


def analyze_evolution(results: CampaignResults, lineage: Lineage, arms: Mapping[str, ArmResults]) -> EvolutionAnalysis:
    """Return the statistics of an evolution. `arms` is keyed by the arm names in `results`."""
    task_count = len({trial.task for trial in results.trials})
    gain = (
        _compute_gain(arms[BASELINE_ARM], arms[FINAL_ARM], task_count)
        if {BASELINE_ARM, FINAL_ARM} <= arms.keys()
        else None
    )
    return EvolutionAnalysis(results.name, results.complete, lineage, task_count, gain, _compute_order_bias(lineage))


def estimate_candidate_score(candidate: CandidateRecord) -> IntervalEstimate | None:
    """Return the mean of the candidate's per-task scores, or None if no task has only valid verdicts."""
    scores = list(candidate.task_scores.values())
    return estimate_mean(scores, MAX_JUDGE_SCORE) if scores else None


def _compute_gain(baseline: ArmResults, final: ArmResults, held_out_task_count: int) -> HeldOutGain | None:
    if not (paired_tasks := sorted(baseline.pass_counts.keys() & final.pass_counts.keys())):
        return None
    baseline_rates, final_rates = ([arm.pass_counts[task].rate for task in paired_tasks] for arm in (baseline, final))
    differences = [after - before for before, after in zip(baseline_rates, final_rates, strict=True)]
    wins, losses = count_wins_and_losses(differences)
    p_value = compute_sign_test_p_value(wins, losses)
    return HeldOutGain(
        estimate=estimate_paired_difference(differences),
        baseline_pass_rate=sum(baseline_rates) / len(paired_tasks),
        final_pass_rate=sum(final_rates) / len(paired_tasks),
        wins=wins,
        losses=losses,
        p_value=p_value,
        significant=p_value <= ALPHA,
        unpaired_tasks=held_out_task_count - len(paired_tasks),
    )


def _compute_order_bias(lineage: Lineage) -> JudgeOrderBias | None:
    # The key uses the candidate's ID, because candidates with identical content share their verdicts.
    scores_by_comparison: dict[tuple[str, int, str | None, int], dict[bool, int]] = defaultdict(dict)
    for round_record in lineage.rounds:
        for candidate in round_record.candidates:
            for verdict in candidate.verdicts:
                if verdict.score is not None:
                    key = verdict.task, round_record.number, candidate.id, verdict.rollout
                    scores_by_comparison[key][verdict.candidate_first] = verdict.score
    comparisons = [
        (task, scores[True], scores[False]) for (task, *_), scores in scores_by_comparison.items() if len(scores) == 2
    ]
    if not comparisons:
        return None
    biases_by_task = defaultdict(list)
    for task, first_score, second_score in comparisons:
        biases_by_task[task].append((first_score - second_score) / 2)
    estimate = estimate_mean([sum(biases) / len(biases) for biases in biases_by_task.values()], MAX_JUDGE_SCORE)
    reversal_count = sum(first_score * second_score < 0 for _, first_score, second_score in comparisons)
    return JudgeOrderBias(estimate, len(comparisons), reversal_count)
