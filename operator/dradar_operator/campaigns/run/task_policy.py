"""The task policy of a DRadarRun."""

from typing import override

from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.campaign.task_policy import TaskPolicy


class RunTaskPolicy(TaskPolicy):
    # A run's total bounds model time, which an unstarted task does not use.
    counts_unstarted_tasks = False
    uploads_results = True

    @override
    def get_deduplication_key(self, task: DRadarTask) -> str | None:
        return task.spec.radar.fingerprint if task.spec.radar else None

    @override
    def count_upload_attempts(self, task: DRadarTask) -> int:
        radar = task.status.radar
        return radar.upload.used if radar and radar.upload else 0
