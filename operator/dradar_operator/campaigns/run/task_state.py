"""Accessors for the parts of a DRadarTask that only a run's tasks have."""

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import DRadarTask, RadarTaskSpec, RadarTaskStatus, TaskStatus
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.task.scope import TaskScope


def require_run(scope: TaskScope) -> DRadarRun:
    """Return the task's run. Raise RetryableError if it no longer exists."""
    campaign = scope.require_campaign()
    assert isinstance(campaign, DRadarRun)
    return campaign


def require_radar_spec(task: DRadarTask) -> RadarTaskSpec:
    if task.spec.radar is None:
        raise TerminalError(Reason.NOT_A_RADAR_TASK, "The task references a DRadarRun, but has no spec.radar.")
    return task.spec.radar


def get_radar_status(status: TaskStatus) -> RadarTaskStatus:
    return status.radar or RadarTaskStatus()


def update_radar_status(status: TaskStatus, **changes: object) -> None:
    """Set fields of `status.radar` in memory."""
    status.radar = get_radar_status(status).model_copy(update=changes)
