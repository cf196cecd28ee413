"""The actions that continue an ended task of a run: `recapture`, `refresh` and `retry-upload`.

None can start an agent, because the task has passed its start gate and the agent's job is in the journal.
"""

import uuid
from datetime import datetime

from dradar_operator.api.v1alpha1.conditions import Action, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import BudgetStatus, Stage, TaskStatus
from dradar_operator.campaigns.run.delivery.retry_budget import renew_budget
from dradar_operator.campaigns.run.task_state import get_radar_status, update_radar_status


def apply_recovery_action(action: Action, status: TaskStatus, now: datetime) -> str | None:
    """Update `status` so that the task continues, or return why `action` does not apply."""
    if action == Action.RECAPTURE:
        return _apply_recapture(status, now)
    if action == Action.REFRESH:
        return _apply_refresh(status, now)
    return _apply_retry_upload(status, now)


def _apply_recapture(status: TaskStatus, now: datetime) -> str | None:
    if not (status.get_true_condition(ConditionType.HALTED) and status.stage == Stage.CAPTURING):
        return "only a task that halted while capturing can be captured again"
    if status.pod_kept_until is None or status.pod_kept_until <= now:
        return "its Pod is gone"
    update_radar_status(status, captures=get_radar_status(status).captures + 1)
    return None


def _apply_refresh(status: TaskStatus, now: datetime) -> str | None:
    if status.stage != Stage.SUBMITTED:
        return "only an upload that DRadar has received and not graded can be queried"
    budget = get_radar_status(status).grading or BudgetStatus(opened_at=now)
    update_radar_status(status, grading=renew_budget(budget, now))
    return None


def _apply_retry_upload(status: TaskStatus, now: datetime) -> str | None:
    radar, halted = get_radar_status(status), status.get_true_condition(ConditionType.HALTED)
    if halted and halted.reason == Reason.PROGRESS_MISMATCH:
        return "it would still contradict what live progress registered"
    if halted and halted.reason == Reason.ADAPTER_UNAVAILABLE:
        # This is the contract's only exception to resending under the same request ID.
        status.stage = Stage.UPLOADING
        update_radar_status(status, request_id=uuid.uuid4().hex, upload_status=None, grading_state=None)
        update_radar_status(status, grading=renew_budget(radar.grading, now))
    elif not (halted and status.stage in (Stage.STORED, Stage.UPLOADING)):
        return "only a task that halted with a stored bundle that DRadar has not accepted can be uploaded again"
    update_radar_status(status, upload=renew_budget(radar.upload, now))
    return None
