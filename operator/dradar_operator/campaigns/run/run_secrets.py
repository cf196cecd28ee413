"""Reads a run's two Secrets."""

from dradar_operator.api.credentials import ModelLogin
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.campaigns.run.service.identity import ScoringIdentity, read_identity
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.model_credentials import read_login
from dradar_operator.kube.client import KubeClient


class RunSecrets:
    """Nothing is cached, so a corrected Secret takes effect. An unusable Secret raises RetryableError."""

    def __init__(self, kube: KubeClient, clock: Clock) -> None:
        self._kube = kube
        self._clock = clock

    async def read_identity(self, run: DRadarRun) -> ScoringIdentity:
        return await read_identity(self._kube, run)

    async def read_agent_login(self, run: DRadarRun, time_limit_seconds: int) -> ModelLogin:
        """Return a login that outlasts the time limit. The scoring identity is checked too, as delivery needs it."""
        await self.read_identity(run)
        return await read_login(self._kube, run.namespace, run.spec.model_secret, self._clock.now(), time_limit_seconds)
