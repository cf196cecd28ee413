"""Tests of the Prometheus metrics."""

from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.campaigns.run.handler import RunHandler
from dradar_operator.controller.runtime.metrics import Metrics
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.scheduler.slots import SlotScheduler
from tests.support.resource_builders import EXITED, NOW, build_run, build_task


async def test_metrics_count_transitions_but_not_initial_state():
    caches, campaign = ResourceCaches({DRadarRun: RunHandler.task_policy}), build_run(concurrency=3)
    caches.campaigns["DRadarRun"].put(campaign)
    metrics = Metrics(caches, SlotScheduler(caches))

    def build_uploading_task(attempt_count, state=None):
        upload = {"openedAt": NOW, "used": attempt_count}
        return build_task(campaign, 1, {**EXITED, "stage": "Uploading", "radar": {"upload": upload}}, state)

    metrics.observe_task(None, build_uploading_task(1))
    metrics.observe_task(build_uploading_task(1), build_uploading_task(3, "Halted:UploadRejected"))
    assert set((await metrics.handle_request(None)).body.decode().splitlines()) >= {
        "dradar_upload_attempts_total 2.0",
        'dradar_stages_reached_total{stage="Uploading"} 0.0',
        'dradar_halts_total{kind="DRadarTask",reason="UploadRejected"} 1.0',
        'dradar_tasks{namespace="team",stage="Uploading",state="Active"} 1.0',
        'dradar_agent_slots{campaign="run",kind="DRadarRun",namespace="team"} 3.0',
    }
