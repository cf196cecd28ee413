"""Selects the tasks of a DRadarRun that `refresh` or `retry-upload` applies to. The operator validates them again."""

from collections import Counter
from collections.abc import Sequence

from dradar_operator.api.v1alpha1.conditions import Action, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask, Stage
from dradar_operator.cli.errors import CommandError

RUN_RECOVERY_ACTIONS = (Action.REFRESH, Action.RETRY_UPLOAD)


def select_eligible_tasks(action: Action, run_name: str, tasks: Sequence[DRadarTask]) -> list[DRadarTask]:
    """Return the `tasks` that `action` applies to. If there are none, raise CommandError with a count per reason."""
    skip_reasons = [_get_skip_reason(action, task) for task in tasks]
    if eligible_tasks := [task for task, reason in zip(tasks, skip_reasons, strict=True) if reason is None]:
        return eligible_tasks
    summary = ", ".join(f"{count} {reason}" for reason, count in Counter(skip_reasons).most_common())
    raise CommandError(f"no task of {run_name} is eligible for {action}: {summary or 'the run has no tasks'}")


def _get_skip_reason(action: Action, task: DRadarTask) -> str | None:
    status = task.status
    if task.is_deleting:
        return "being deleted"
    if not status.has_ended:
        return "still in progress"
    if status.stage == Stage.GRADED:
        return "already graded"
    if status.stage.is_before(Stage.STORED):
        return "without a stored result"
    if action == Action.REFRESH:
        return None if status.stage == Stage.SUBMITTED else "not uploaded (use retry-upload)"
    return _get_upload_skip_reason(task)


def _get_upload_skip_reason(task: DRadarTask) -> str | None:
    halted = task.status.get_true_condition(ConditionType.HALTED)
    halt_reason = halted.reason if halted else None
    if halt_reason == Reason.PROGRESS_MISMATCH:
        return "in conflict with the reported progress"
    # After adapter_unavailable, DRadar's contract allows a second upload of a result that it has received.
    if halt_reason == Reason.ADAPTER_UNAVAILABLE or (halted and task.status.stage.is_before(Stage.SUBMITTED)):
        return None
    return "already uploaded (use refresh)"
