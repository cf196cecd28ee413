"""The check that arms differ only in their harness and guidance, which is the precondition for ranking them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from dradar_operator.report.model.details import TrialOutcome
from dradar_operator.report.model.trials import ArmResults, TrialConditions
from dradar_operator.report.names import summarize_names

type _ArmNamesByValue = dict[Hashable, set[str]]


@dataclass(frozen=True)
class ConditionDifference:
    """The field names are keys of `-o json`."""

    aspect: str
    detail: str


@dataclass(frozen=True)
class Comparability:
    """The field names are the keys of `comparability` in `-o json`."""

    comparable: bool
    differences: list[ConditionDifference]
    unrecorded: list[str]
    """The aspects that no arm records. An aspect that only some arms record is a difference."""


def check_comparability(arms: Sequence[ArmResults]) -> Comparability:
    """Return every aspect in which `arms` differ, and every aspect that cannot be checked."""
    models = _group_arm_names((arm.model, arm.name) for arm in arms)
    differences = [ConditionDifference("model", _describe_values(models))] if len(models) > 1 else []
    differences += _find_unfinished_campaigns(arms) or _find_missing_tasks(arms)
    differences += _find_mixed_cli_versions(arms)
    unrecorded = [] if any(models) else ["model"]
    conditions_by_task = _collect_conditions_by_task(arms)
    for aspect in TrialConditions._fields:
        values_by_task = {
            task: _group_arm_names((getattr(conditions, aspect), arm_name) for conditions, arm_name in entries)
            for task, entries in conditions_by_task.items()
        }
        if differing_tasks := sorted(task for task, values in values_by_task.items() if len(values) > 1):
            example = f"{differing_tasks[0]}: {_describe_values(values_by_task[differing_tasks[0]])}"
            detail = f"on {len(differing_tasks)} of {len(values_by_task)} tasks, such as {example}"
            differences.append(ConditionDifference(aspect, detail))
        elif not any(any(values) for values in values_by_task.values()):
            unrecorded.append(aspect)
    # A task without a digest is still identified by its name, and a control arm has no model or prices to record.
    optional_aspects = {"content", "model", "prices"} if all(arm.is_control for arm in arms) else {"content"}
    unrecorded = [aspect for aspect in unrecorded if aspect not in optional_aspects]
    return Comparability(not differences, differences, unrecorded)


def _find_unfinished_campaigns(arms: Sequence[ArmResults]) -> list[ConditionDifference]:
    campaigns = {arm.details.campaign for arm in arms if arm.details and not arm.details.is_finished}
    return [ConditionDifference("progress", f"{campaign} is unfinished") for campaign in sorted(campaigns)]


def _find_mixed_cli_versions(arms: Sequence[ArmResults]) -> list[ConditionDifference]:
    return [
        ConditionDifference("versions", f"{arm.name} ran several versions of its CLI: {summarize_names(versions)}")
        for arm in arms
        if arm.details and len(versions := arm.details.cli_versions) > 1
    ]


def _find_missing_tasks(arms: Sequence[ArmResults]) -> list[ConditionDifference]:
    scored_tasks = {task for arm in arms for task in arm.pass_counts}
    if not scored_tasks:
        return [ConditionDifference("tasks", "no trial is valid")]
    return [
        ConditionDifference("tasks", f"{arm.name} has no valid trial of {summarize_names(missing_tasks)}")
        for arm in arms
        if (missing_tasks := scored_tasks - arm.pass_counts.keys())
    ]


def _collect_conditions_by_task(arms: Sequence[ArmResults]) -> dict[str, set[tuple[TrialConditions, str]]]:
    """Return, for each task, the distinct pairs of conditions and arm name among its valid trials."""
    conditions_by_task = defaultdict(set)
    for arm in arms:
        for trial in arm.trials:
            if trial.outcome != TrialOutcome.INVALID:
                conditions_by_task[trial.task].add((trial.conditions, arm.name))
    return conditions_by_task


def _group_arm_names(entries: Iterable[tuple[Hashable, str]]) -> _ArmNamesByValue:
    arm_names = defaultdict(set)
    for value, arm_name in entries:
        arm_names[value].add(arm_name)
    return arm_names


def _describe_values(arm_names: _ArmNamesByValue) -> str:
    return "; ".join(
        sorted(f"{value or 'unrecorded'} for {summarize_names(names)}" for value, names in arm_names.items())
    )
