"""Prometheus metrics, derived from changes in the informer caches."""

import collections
from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.process_collector import ProcessCollector

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import DRadarTask, Stage
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.scheduler.slots import SlotScheduler

QUEUE_BUCKETS_SECONDS = (1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 14400)


class Metrics:
    """Counters follow transitions, so the initial list after a restart increments none of them."""

    def __init__(self, caches: ResourceCaches, scheduler: SlotScheduler) -> None:
        self._caches = caches
        self._scheduler = scheduler
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        self._stages = Counter("dradar_stages_reached", "Stages that tasks reached.", ["stage"], registry=registry)
        self._upload_attempts = Counter("dradar_upload_attempts", "Attempts to upload a result.", registry=registry)
        self._halts = Counter("dradar_halts", "Tasks and campaigns that halted.", ["kind", "reason"], registry=registry)
        self._queue_seconds = Histogram(
            "dradar_queue_seconds",
            "Time from a task's creation until it passes the start gate.",
            buckets=QUEUE_BUCKETS_SECONDS,
            registry=registry,
        )
        # By namespace, stage and state.
        self._task_counts: collections.Counter[tuple[str, str, str]] = collections.Counter()
        for stage in Stage:
            self._stages.labels(stage)

    def observe_campaign(self, old: Campaign | None, new: Campaign | None) -> None:
        if old and new:
            self._count_halt(old, new)

    def observe_task(self, old: DRadarTask | None, new: DRadarTask | None) -> None:
        if old:
            self._adjust_task_count(old, -1)
        if new:
            self._adjust_task_count(new, 1)
        if old and new:
            self._count_halt(old, new)
            self._count_task_progress(old, new)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        tasks = GaugeMetricFamily("dradar_tasks", "Tasks that exist.", labels=["namespace", "stage", "state"])
        for task_labels, count in self._task_counts.items():
            tasks.add_metric(task_labels, count)
        label_names = ["namespace", "kind", "campaign"]
        running = GaugeMetricFamily("dradar_agents_running", "Slots in use.", labels=label_names)
        slots = GaugeMetricFamily("dradar_agent_slots", "Slots that a campaign could use now.", labels=label_names)
        for campaign in self._caches.list_campaigns():
            if not campaign.status.get_true_condition(ConditionType.COMPLETE):
                labels = (campaign.namespace, campaign.get_kind(), campaign.name)
                running.add_metric(labels, len(self._caches.get_task_index(campaign).running))
                slots.add_metric(labels, self._count_usable_slots(campaign))
        yield from (tasks, running, slots)

    async def handle_request(self, _request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    def _count_usable_slots(self, campaign: Campaign) -> float:
        task_index = self._caches.get_task_index(campaign)
        startable_count = 0 if task_index.get_pause_reason(campaign) else task_index.get_remaining_count(campaign)
        return min(self._scheduler.get_slot_count(campaign), len(task_index.running) + max(0, startable_count))

    def _adjust_task_count(self, task: DRadarTask, delta: int) -> None:
        labels = (task.namespace, task.status.stage, task.status.state or "Active")
        self._task_counts[labels] += delta
        if not self._task_counts[labels]:
            del self._task_counts[labels]

    def _count_halt(self, old: Campaign | DRadarTask, new: Campaign | DRadarTask) -> None:
        halted = new.status.get_true_condition(ConditionType.HALTED)
        if halted and not old.status.get_true_condition(ConditionType.HALTED):
            self._halts.labels(new.get_kind(), halted.reason).inc()

    def _count_task_progress(self, old: DRadarTask, new: DRadarTask) -> None:
        if new.status.stage != old.status.stage:
            self._stages.labels(new.status.stage).inc()
        gate, created_at = new.status.gate, new.metadata.creation_timestamp
        if gate and created_at and not old.status.gate:
            self._queue_seconds.observe((gate.passed_at - created_at).total_seconds())
        policy = self._caches.get_task_policy(new.spec.campaign.kind)
        self._upload_attempts.inc(max(0, policy.count_upload_attempts(new) - policy.count_upload_attempts(old)))
