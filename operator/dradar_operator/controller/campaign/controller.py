"""The campaign controller: a work queue that runs one CampaignReconciler per dequeued campaign."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.handler import CampaignHandler
from dradar_operator.controller.campaign.reconciler import CampaignReconciler
from dradar_operator.controller.campaign.reference import get_campaign_evidence
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.errors import RequeueError
from dradar_operator.controller.runtime.event_recorder import EventRecorder
from dradar_operator.controller.runtime.log_setup import log_context
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.runtime.status_writer import StatusWriter
from dradar_operator.controller.runtime.work_queue import WorkQueue
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeClient


class CampaignKey(NamedTuple):
    kind: str
    namespace: str
    name: str


class CampaignQueue(WorkQueue[CampaignKey]):
    """The campaigns to reconcile. `main.py` constructs it before the handlers, which enqueue campaigns too."""

    def enqueue_campaign(self, campaign: Campaign) -> None:
        self.enqueue(CampaignKey(campaign.get_kind(), campaign.namespace, campaign.name))


class CampaignController:
    """Reconciles the campaigns of every kind in `handlers`."""

    def __init__(
        self,
        *,
        queue: CampaignQueue,
        handlers: Mapping[str, CampaignHandler[Any]],
        caches: ResourceCaches,
        kube: KubeClient,
        clock: Clock,
        events: EventRecorder,
        store: EvidenceStore,
        scheduler: SlotScheduler,
        evidence_service: str,
    ) -> None:
        self._queue = queue
        self._handlers = handlers
        self._caches = caches
        self._kube = kube
        self._clock = clock
        self._events = events
        self._store = store
        self._scheduler = scheduler
        self._evidence_service = evidence_service

    def start(self) -> None:
        self._queue.start(self._reconcile)

    async def stop(self) -> None:
        await self._queue.close()

    async def close_handlers(self) -> None:
        """Close the handlers. Call it after both controllers have stopped."""
        for handler in self._handlers.values():
            await handler.close()

    def enqueue(self, campaign: Campaign) -> None:
        self._queue.enqueue_campaign(campaign)

    def enqueue_all(self) -> None:
        for campaign in self._caches.list_campaigns():
            self.enqueue(campaign)

    def cleanup(self, campaign: Campaign) -> None:
        self._handlers[campaign.get_kind()].cleanup(campaign)

    async def get_results(self, campaign: Campaign) -> bytes | None:
        return await self._handlers[campaign.get_kind()].get_results(campaign)

    async def _reconcile(self, key: CampaignKey) -> float | None:
        campaign = self._caches.get_campaign(*key)
        if campaign is None:
            return None
        log_context.set({"namespace": key.namespace, "campaign": key.name})
        handler = self._handlers[key.kind]
        scope = CampaignScope(
            StatusWriter(campaign, self._caches.campaigns[key.kind], self._kube, self._events),
            task_index=self._caches.get_task_index(campaign),
            task_cache=self._caches.tasks,
            evidence=get_campaign_evidence(self._store, campaign),
            evidence_service=self._evidence_service,
            kube=self._kube,
            clock=self._clock,
            scheduler=self._scheduler,
            get_completion=handler.get_completion,
        )
        try:
            return await CampaignReconciler(scope, handler, self._kube, self._clock, self._scheduler).reconcile()
        except RequeueError:
            return 0
