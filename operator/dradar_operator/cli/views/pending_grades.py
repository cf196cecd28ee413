"""Presents a task as waiting if DRadar has its upload and the polling budget ended before the grade.

The operator gives such a task the state `Waiting:GradePending`. Release 0.1.0 stored it as halted, with that reason.
"""

from collections.abc import Sequence

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import Condition, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import GRADE_PENDING_STATE, WAITING_STATE

_LEGACY_STATE = f"{ConditionType.HALTED}:{Reason.GRADE_PENDING}"


def relabel_pending_grades[C: Campaign](campaign: C, tasks: Sequence[TaskRow]) -> tuple[C, list[TaskRow]]:
    """Return copies for display, in which no task with a pending grade is labeled or counted as halted."""
    legacy_count = sum(task.state == _LEGACY_STATE for task in tasks)
    status = campaign.status.model_copy(update={"halted": max(0, campaign.status.halted - legacy_count)})
    return campaign.model_copy(update={"status": status}), [
        task.model_copy(update={"state": GRADE_PENDING_STATE}) if task.state == _LEGACY_STATE else task
        for task in tasks
    ]


def count_pending_grades(tasks: Sequence[TaskRow]) -> int:
    """Count the pending grades among tasks that `relabel_pending_grades` returned."""
    return sum(task.state == GRADE_PENDING_STATE for task in tasks)


def get_condition_label(condition: Condition) -> str:
    return WAITING_STATE if condition.reason == Reason.GRADE_PENDING else condition.type


def format_refresh_hint(name: str) -> str:
    return f"To query DRadar again for pending grades: `kubectl dradar refresh {name}`."
