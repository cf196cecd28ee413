"""Keeps the scheduler's quotas equal to those in the admin's ConfigMap."""

import logging
from collections.abc import Callable
from typing import NoReturn

from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.scheduler.quotas import ZERO_QUOTAS, read_quotas
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.kube.client import KubeClient

logger = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 3


class QuotaPoller:
    """Polls, because a Kopf watch of one ConfigMap would need permission to read every ConfigMap."""

    def __init__(
        self,
        scheduler: SlotScheduler,
        kube: KubeClient,
        clock: Clock,
        settings: OperatorSettings,
        on_change: Callable[[], None],
    ) -> None:
        self._scheduler = scheduler
        self._kube = kube
        self._clock = clock
        self._settings = settings
        self._on_change = on_change

    async def load_initial_quotas(self) -> None:
        """Read the quotas. If the ConfigMap is unreadable, allow no agent until it is fixed."""
        self._scheduler.quotas = await read_quotas(self._kube, self._settings) or ZERO_QUOTAS

    async def poll_forever(self) -> NoReturn:
        while True:
            await self._clock.sleep(POLL_INTERVAL_SECONDS)
            quotas = await read_quotas(self._kube, self._settings)
            if quotas and quotas != self._scheduler.quotas:
                logger.info("agent quotas changed to %s", quotas.to_json())
                self._scheduler.quotas = quotas
                self._scheduler.schedule()
                self._on_change()
