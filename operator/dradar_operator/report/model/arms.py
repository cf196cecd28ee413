"""Conversion of a campaign's results to per-arm results, with FrontierHarness's definitions of each figure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from dradar_operator.api.records import results as api
from dradar_operator.report.model.conditions import get_trial_conditions
from dradar_operator.report.model.cost import TOKEN_FIELDS, CostAggregator
from dradar_operator.report.model.details import CampaignDetails, TrialOutcome, TrialRow
from dradar_operator.report.model.trial_rows import build_trial_row
from dradar_operator.report.model.trials import ArmResults, TrialConditions, TrialMeasurement


def build_arm_results(
    results: api.CampaignResults, display_names: Mapping[str, str], published_ids: Collection[str] = ()
) -> dict[str, ArmResults]:
    """Return the results of each arm, keyed by the arm's name in the campaign.

    `display_names` maps that name to the arm's name in the report. `published_ids` are the task IDs of a
    FrontierHarness file in the same report.
    """
    task_ids = _resolve_task_ids(results.tasks, published_ids)
    tasks = {task.name: task for task in results.tasks}
    is_finished = results.complete and all(trial.verdict != api.TrialVerdict.PENDING for trial in results.trials)
    trials_by_arm = defaultdict(list)
    for trial in sorted(results.trials, key=lambda trial: (trial.task, trial.repeat)):
        trials_by_arm[trial.arm].append(trial)

    def build_arm(arm: api.ArmInfo) -> ArmResults:
        name, trials = display_names[arm.name], trials_by_arm[arm.name]
        rows = [build_trial_row(trial, arm, name, task_ids[trial.task]) for trial in trials]
        measurements = tuple(
            _build_measurement(row, get_trial_conditions(trial, arm, tasks[trial.task], is_audit=results.audit))
            for trial, row in zip(trials, rows, strict=True)
            if row.verdict != TrialOutcome.PENDING
        )
        costs = CostAggregator(arm, (attempt for trial in trials for attempt in trial.attempts))
        details = CampaignDetails(
            campaign=results.name,
            is_finished=is_finished,
            is_control=arm.model is None,
            guidance=arm.guidance,
            rows=rows,
            totals={"spent_usd": costs.sum_billed_cost()} | {field: costs.sum_tokens(field) for field in TOKEN_FIELDS},
            unknown_cost_reason=costs.get_unknown_cost_reason(),
        )
        return ArmResults(name, get_model_label(arm), measurements, details)

    return {arm.name: build_arm(arm) for arm in results.arms}


def get_model_label(arm: api.ArmInfo) -> str | None:
    """Return the arm's model with its effort, so that trials at different efforts are never pooled."""
    return f"{arm.model} ({arm.effort})" if arm.effort else arm.model


def _resolve_task_ids(tasks: list[api.TaskInfo], published_ids: Collection[str]) -> dict[str, str]:
    """Map each task's name to the one published ID that matches it, or else to the name itself."""
    ids_by_name = defaultdict(list)
    for published_id in published_ids:
        ids_by_name[published_id.rpartition("/")[2]].append(published_id)
    candidates = {task.name: [task.package] if task.package else ids_by_name[task.name] for task in tasks}
    matches = {name: ids[0] for name, ids in candidates.items() if len(ids) == 1 and ids[0] in published_ids}
    # A copy of a task directory retains the package name but is a different task, so a shared ID matches neither.
    match_counts = Counter(matches.values())
    unique_matches = {name: task_id for name, task_id in matches.items() if match_counts[task_id] == 1}
    return {name: unique_matches.get(name, name) for name in candidates}


def _build_measurement(row: TrialRow, conditions: TrialConditions) -> TrialMeasurement:
    return TrialMeasurement(
        row.task,
        row.verdict,
        cost_usd=row.cost_first_cold_usd,
        cache_hit_rate=row.cache_hit_rate_normalized,
        duration_seconds=row.duration_seconds,
        agent_seconds=row.agent_seconds,
        setup_seconds=row.setup_seconds,
        conditions=conditions,
        is_cost_lower_bound=row.cost_is_lower_bound,
        is_suspect=row.suspect,
    )
