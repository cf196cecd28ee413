"""The liveness check. It replaces Kopf's, which listens on only one address family."""

from datetime import timedelta
from http import HTTPStatus

from aiohttp import web

from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.runtime.resync import Resyncer

MAX_RESYNC_AGE = timedelta(minutes=10)


class LivenessCheck:
    """Fails if only a restart can make the caches current again."""

    def __init__(self, caches: ResourceCaches, resyncer: Resyncer, clock: Clock, watched_namespaces: list[str]) -> None:
        self._caches = caches
        self._resyncer = resyncer
        self._clock = clock
        self._watched_namespaces = watched_namespaces

    def get_health_error(self) -> str | None:
        """Return why the operator must be restarted, or None if it is healthy."""
        if stalled := [cache.resource.plural for cache in self._caches if cache.is_watch_stalled]:
            return f"the watch of {', '.join(stalled)} is stalled"
        if (accessible := self._resyncer.accessible_namespaces) != self._watched_namespaces:
            return f"the watched namespaces are {self._watched_namespaces}, but the accessible ones are {accessible}"
        if self._clock.now() > self._resyncer.last_success_at + MAX_RESYNC_AGE:
            return f"no resync has succeeded since {self._resyncer.last_success_at:%H:%M:%S}"
        return None

    async def handle_request(self, _request: web.Request) -> web.Response:
        error = self.get_health_error()
        return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE if error else HTTPStatus.OK, text=error or "ok")
