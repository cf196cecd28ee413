"""The HTTP routes that need no ticket. None takes an address, and each response is cached for a minute."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any, NamedTuple, Protocol

from aiohttp import web

from dradar_operator.api.http.discovery import CheckResult, HarnessInfo, OperatorInfo, RadarOptions
from dradar_operator.api.meta import Model
from dradar_operator.api.v1alpha1.harness import DRadarHarness
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore, StoreError
from dradar_operator.kube.client import KubeClient

CACHE_TTL = timedelta(minutes=1)
# Shorter than the CLI's own timeout, so that the user sees the cause.
REQUEST_TIMEOUT_SECONDS = 20
_TIMEOUT_MESSAGE = f"DRadar did not respond within {REQUEST_TIMEOUT_SECONDS} s."


class RadarDiscovery(Protocol):
    """The anonymous requests to DRadar that the discovery API makes."""

    async def fetch_options(self) -> RadarOptions:
        """Return the harnesses and libraries that DRadar offers."""

    async def check_contract(self, library: str) -> CheckResult:
        """Check that the operator can execute a task of `library`, without starting one."""


class _CachedResponse(NamedTuple):
    expires_at: datetime
    future: asyncio.Future[Any]


class DiscoveryApi:
    """Serves `kubectl dradar options` and `doctor`, which must work before any campaign exists."""

    def __init__(
        self, settings: OperatorSettings, kube: KubeClient, clock: Clock, store: EvidenceStore, radar: RadarDiscovery
    ) -> None:
        self._settings = settings
        self._kube = kube
        self._clock = clock
        self._store = store
        self._radar = radar
        # Failed and pending computations are cached too, so that unauthenticated callers cannot multiply the work.
        self._responses: dict[str, _CachedResponse] = {}

    def build_routes(self) -> list[web.RouteDef]:
        return [
            _build_route("about", lambda _request: self._get_cached("about", self._build_operator_info)),
            _build_route("offer", lambda _request: self._get_options()),
            _build_route("store", lambda _request: self._get_cached("store", self._check_store)),
            _build_route("contract", lambda request: self._check_contract(request.query.get("library", ""))),
        ]

    async def _get_cached[M: Model](self, key: str, compute: Callable[[], Awaitable[M]]) -> M:
        now = self._clock.now()
        if key not in self._responses or self._responses[key].expires_at <= now:
            self._responses[key] = _CachedResponse(now + CACHE_TTL, asyncio.ensure_future(compute()))
        response: M = await asyncio.shield(self._responses[key].future)
        return response

    async def _build_operator_info(self) -> OperatorInfo:
        settings = self._settings
        harnesses = await self._kube.list_all(DRadarHarness, settings.namespace)
        return OperatorInfo(
            version=version("dradar-operator"),
            harnesses=[HarnessInfo.from_harness(harness) for harness in harnesses],
            toolbox_image=settings.toolbox_image,
            task_resources=settings.task_pods.resources,
            isolates=settings.network is not None,
        )

    async def _get_options(self) -> RadarOptions:
        on_timeout = RadarOptions(problem=f"{_TIMEOUT_MESSAGE} Check the operator's network.")
        return await self._get_cached("offer", lambda: _await_with_timeout(self._radar.fetch_options(), on_timeout))

    async def _check_contract(self, library: str) -> CheckResult:
        """Accept only a library that DRadar offers, so that a caller can neither fill nor bypass the cache."""
        options = await self._get_options()
        if library not in options.libraries:
            message = f"DRadar has no such library. It offers: {', '.join(options.libraries) or 'none'}."
            return CheckResult(passed=False, message=options.problem or message)
        on_timeout = CheckResult(message=_TIMEOUT_MESSAGE)
        return await self._get_cached(
            f"contract/{library}", lambda: _await_with_timeout(self._radar.check_contract(library), on_timeout)
        )

    async def _check_store(self) -> CheckResult:
        directory, content = self._store / layout.CHECKS_DIRECTORY, uuid.uuid4().hex.encode()
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT_SECONDS):
                await directory.write("probe", content)
                if await directory.read("probe") != content:
                    raise StoreError("the content that was read differs from the content that was written")
        except (StoreError, TimeoutError) as error:
            cause = str(error) or f"no response within {REQUEST_TIMEOUT_SECONDS} s"
            return CheckResult(passed=False, message=f"The evidence store failed: {cause}.")
        return CheckResult(passed=True, message="A file was written and read back.")


def _build_route(name: str, get_response: Callable[[web.Request], Awaitable[Model]]) -> web.RouteDef:
    async def handle_request(request: web.Request) -> web.Response:
        return web.json_response((await get_response(request)).to_json())

    return web.get(f"/v1/{name}", handle_request)


async def _await_with_timeout[M: Model](awaitable: Awaitable[M], on_timeout: M) -> M:
    try:
        return await asyncio.wait_for(awaitable, REQUEST_TIMEOUT_SECONDS)
    except TimeoutError:
        return on_timeout
