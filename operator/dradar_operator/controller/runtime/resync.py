"""The periodic full list of the watched resources."""

import logging
from typing import NoReturn

from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.kube.client import KubeClient, KubeError

logger = logging.getLogger(__name__)

RESYNC_INTERVAL_SECONDS = 120


class Resyncer:
    """Lists every watched resource into its cache, which repairs any event that a watch missed."""

    def __init__(self, caches: ResourceCaches, kube: KubeClient, clock: Clock, settings: OperatorSettings) -> None:
        self._caches = caches
        self._kube = kube
        self._clock = clock
        self._settings = settings
        self.last_success_at = clock.now()

    @property
    def accessible_namespaces(self) -> list[str]:
        """The configured namespaces for which the last list was authorized."""
        forbidden = {namespace for cache in self._caches for namespace in cache.forbidden_namespaces}
        return [namespace for namespace in self._settings.watch_namespaces if namespace not in forbidden]

    async def resync(self) -> None:
        for cache in self._caches:
            await cache.resync(self._kube, self._settings.list_scopes)
        self.last_success_at = self._clock.now()

    async def resync_forever(self) -> NoReturn:
        while True:
            await self._clock.sleep(RESYNC_INTERVAL_SECONDS)
            try:
                await self.resync()
            except KubeError as error:
                logger.warning("resync failed: %s", error)
