"""Posts Kubernetes Events in the background. They are best-effort: a failure neither delays nor fails a reconcile."""

import asyncio
import contextlib
import logging
from typing import NoReturn

from dradar_operator.api.meta import Json, Resource
from dradar_operator.concurrency.clock import Clock
from dradar_operator.kube.client import KubeClient, KubeError

logger = logging.getLogger(__name__)

MAX_QUEUED_EVENTS = 1000


class EventRecorder:
    def __init__(self, kube: KubeClient, clock: Clock) -> None:
        self._kube = kube
        self._clock = clock
        self._queue: asyncio.Queue[Json] = asyncio.Queue(MAX_QUEUED_EVENTS)

    def log(self, resource: Resource, reason: str, message: str) -> None:
        logger.info("%s %s/%s: %s: %s", resource.get_kind(), resource.namespace, resource.name, reason, message)

    def emit(self, resource: Resource, reason: str, message: str, *, warning: bool = False) -> None:
        """Log the Event and queue it. It is dropped if the queue is full."""
        self.log(resource, reason, message)
        now = self._clock.now().isoformat(timespec="seconds")
        reference = {"name": resource.name, "namespace": resource.namespace, "uid": resource.uid}
        event = {
            "metadata": {"generateName": f"{resource.name}-", "namespace": resource.namespace},
            "involvedObject": {"apiVersion": resource.api_version, "kind": resource.get_kind(), **reference},
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": "dradar-operator"},
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        with contextlib.suppress(asyncio.QueueFull):
            self._queue.put_nowait(event)

    async def post_forever(self) -> NoReturn:
        while True:
            event = await self._queue.get()
            path = f"/api/v1/namespaces/{event['metadata']['namespace']}/events"
            try:
                await self._kube.request_json("POST", path, event)
            except KubeError as error:
                logger.warning("cannot post an Event: %s", error)
