"""Writes the status of a campaign or task with optimistic concurrency. No other module writes a status."""

import asyncio
from collections.abc import Callable
from typing import cast

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.errors import RequeueError
from dradar_operator.controller.runtime.event_recorder import EventRecorder
from dradar_operator.controller.runtime.informer_cache import InformerCache
from dradar_operator.kube.client import KubeClient, KubeConflictError, KubeNotFoundError


class OutdatedCrdError(Exception):
    """The API server pruned status fields, because the installed CRD is from an earlier release."""


class StatusWriter[R: Campaign | DRadarTask]:
    """Each write is a compare-and-swap against the status that this writer last read or wrote.

    If two operators decide on the same action, at most one of them can record it, and only that one performs it.
    """

    def __init__(
        self,
        resource: R,
        cache: InformerCache[R],
        kube: KubeClient,
        events: EventRecorder,
        *,
        emits_normal_events: bool = True,
    ) -> None:
        self.resource = resource
        self._cache = cache
        self._kube = kube
        self._events = events
        self._report_progress = events.emit if emits_normal_events else events.log
        self._lock = asyncio.Lock()

    @property
    def is_superseded(self) -> bool:
        """Whether the cache shows a status that another writer stored."""
        cached = self._cache.get(self.resource.namespace, self.resource.name)
        # During a write, the watch can deliver the new status before the response does.
        return not self._lock.locked() and cached is not None and cached.status != self.resource.status

    def copy_resource(self) -> R:
        """Return a copy of the resource in which only the status may be modified."""
        return cast("R", self.resource.model_copy(update={"status": self.resource.status.model_copy(deep=True)}))

    async def write(self, mutate: Callable[[R], None]) -> None:
        """Apply `mutate` to a copy of the resource, and store the status if it changed.

        Raise RequeueError if the stored spec or status is no longer the one that the change is based on.
        """
        async with self._lock:
            old, desired = self.resource, self.copy_resource()
            mutate(desired)
            if desired.status == old.status:
                return
            self.resource = await self._replace_status(desired)
            self._cache.put(self.resource)
            if self.resource.status != desired.status:
                raise OutdatedCrdError(
                    f"the API server dropped fields of a {old.get_kind()}: apply this release's CRDs"
                )
            self._report_transitions(old, self.resource)

    async def _replace_status(self, desired: R) -> R:
        """Retry a conflict only if nothing but the metadata has changed."""
        expected = (desired.uid, desired.spec, self.resource.status)
        while True:
            try:
                return await self._kube.replace_status(desired)
            except KubeConflictError, KubeNotFoundError:
                latest = await self._cache.fetch(self._kube, desired.namespace, desired.name)
            if latest is None or (latest.uid, latest.spec, latest.status) != expected:
                raise RequeueError
            desired.metadata = latest.metadata

    def _report_transitions(self, old: R, new: R) -> None:
        if isinstance(old, DRadarTask) and isinstance(new, DRadarTask) and new.status.stage != old.status.stage:
            self._report_progress(new, new.status.stage, f"Reached stage {new.status.stage}.")
        for condition_type in ConditionType:
            previous = old.status.get_true_condition(condition_type)
            condition = new.status.get_true_condition(condition_type)
            if condition is None or (previous and previous.reason == condition.reason):
                continue
            if condition_type == ConditionType.COMPLETE:
                self._report_progress(new, condition.reason, condition.message)
            else:
                self._events.emit(new, condition.reason, condition.message, warning=True)
