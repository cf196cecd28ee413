"""The gateway's listener: it checks, counts and forwards the agent's requests."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

import h11

from dradar_operator.protocol.messages import GatewayConfig, MeterReply
from dradar_operator.protocol.mounts import EXCHANGES_FILE, REQUESTS_FILE
from dradar_operator.sidecar.gateway.errors import RequestRejectedError, send_rejection
from dradar_operator.sidecar.gateway.exchange import ModelExchange
from dradar_operator.sidecar.gateway.json_lines import JsonLinesWriter
from dradar_operator.sidecar.gateway.provider_client import ProviderClient
from dradar_operator.sidecar.gateway.request_body import RequestBody
from dradar_operator.sidecar.gateway.request_policy import check_request, enable_stream_usage
from dradar_operator.sidecar.gateway.routes import GatewayRoute, resolve_route
from dradar_operator.sidecar.gateway.settings import GatewaySettings, UpstreamUrl
from dradar_operator.sidecar.gateway.transcript import TranscriptWriter
from dradar_operator.sidecar.gateway.usage_meter import UsageMeter
from dradar_operator.sidecar.http1.connection import Downstream
from dradar_operator.sidecar.http1.listener import HttpListener
from dradar_operator.sidecar.http1.racing import run_until_first_completes
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.output_store import OutputStore
from dradar_operator.sidecar.jobs.runner import JobRunner

MAX_CONNECTIONS = 64
MAX_IN_FLIGHT_REQUESTS = 16
MAX_TOKEN_COUNT_REQUESTS = 1000


class ModelGateway:
    """Call `apply_config` before starting the listener."""

    _settings: GatewaySettings

    def __init__(
        self,
        port: int,
        spool_directory: Path,
        journal: Journal,
        output_store: OutputStore,
        jobs: JobRunner,
        limits: OutputLimits,
    ) -> None:
        self.listener = HttpListener(port, MAX_CONNECTIONS, self._handle_request)
        self._spool_directory = spool_directory
        self._journal = journal
        self._output_store = output_store
        self._jobs = jobs
        self._meter = UsageMeter(
            journal, JsonLinesWriter(output_store.resolve_path(REQUESTS_FILE), limits.max_request_log_bytes)
        )
        self._transcript = TranscriptWriter(
            JsonLinesWriter(output_store.resolve_path(EXCHANGES_FILE), limits.max_transcript_bytes)
        )
        self._providers: dict[UpstreamUrl, ProviderClient] = {}
        self._in_flight_semaphore = asyncio.Semaphore(MAX_IN_FLIGHT_REQUESTS)
        self._parse_lock = asyncio.Lock()  # bounds memory use to one JSON skeleton
        self._completion_events: set[asyncio.Event] = set()
        self._token_count_requests = 0

    async def apply_config(self, config: GatewayConfig) -> None:
        """Journal and use `config`. Raise ValueError, and keep the previous one, if it is invalid."""
        settings = GatewaySettings(config)
        urls = {settings.base_url, settings.messages_url}
        providers = {url: await asyncio.to_thread(ProviderClient, url, settings) for url in urls}
        self._journal.put("gateway", config)
        self._close_providers()
        self._settings, self._providers = settings, providers

    async def get_usage_report(self) -> MeterReply:
        """Wait for the requests in flight, then return the final usage. Raise ValueError while the job is active."""
        if self._jobs.is_active(self._settings.job_name):
            raise ValueError(f"usage is not final, because job {self._settings.job_name!r} is still active")
        for completed in list(self._completion_events):
            await completed.wait()
        files = [
            await asyncio.to_thread(self._output_store.describe_file, path) for path in (REQUESTS_FILE, EXCHANGES_FILE)
        ]
        return {"usage": self._meter.usage, "last": self._meter.last_failure, "files": files}

    async def wait_for_throttling(self, seen_count: int) -> int:
        """Return the number of rate-limited requests, once it exceeds `seen_count` or the job has exited."""
        await run_until_first_completes(self._meter.wait_for_throttling(seen_count), self._wait_for_job_exit())
        return self._meter.throttled_count

    async def close(self) -> None:
        await self.listener.close()
        self._close_providers()

    async def _handle_request(self, downstream: Downstream, head: h11.Request) -> None:
        path = head.target.decode().partition("?")[0]
        try:
            self._require_active_job()
            route = resolve_route(head, path)
            async with self._in_flight_semaphore:
                await self._forward_request(downstream, head, path, route)
        except RequestRejectedError as rejection:
            if self._jobs.is_active(self._settings.job_name):
                self._meter.record_rejection(path, rejection)
            await send_rejection(downstream, rejection)

    async def _forward_request(self, downstream: Downstream, head: h11.Request, path: str, route: GatewayRoute) -> None:
        async with contextlib.AsyncExitStack() as stack:
            body = upstream_body = stack.enter_context(contextlib.closing(RequestBody(self._spool_directory)))
            await body.write_chunks(downstream.iterate_body())
            async with self._parse_lock:
                request = await body.parse_skeleton()
                check_request(request, body, self._settings)
                if route.api == "chat" and enable_stream_usage(request):
                    upstream_body = stack.enter_context(contextlib.closing(RequestBody(self._spool_directory)))
                    await upstream_body.write_chunks(body.stream_json(request))
                settings = self._settings
                provider = self._providers[settings.messages_url if route.api == "messages" else settings.base_url]
                upstream_head = provider.build_request_head(head, route.api, upstream_body.size)
                exchange = ModelExchange(downstream, route.api, settings.api_key)
                if number := self._admit_request(path, route):
                    stack.enter_context(self._track_exchange(number, exchange))
                group = await stack.enter_async_context(asyncio.TaskGroup())
                group.create_task(exchange.run(provider, upstream_head, upstream_body, self._wait_for_job_exit))
                if number and route.api != "embeddings":
                    await self._transcript.write_request(number, path, request, body)
                del request  # frees the skeleton, since the response may take minutes

    @contextlib.contextmanager
    def _track_exchange(self, number: int, exchange: ModelExchange) -> Iterator[None]:
        """Record the exchange's outcome on exit, including on cancellation."""
        completed = asyncio.Event()
        self._completion_events.add(completed)
        try:
            yield
        finally:
            self._completion_events.remove(completed)
            completed.set()
            self._meter.finish_request(number, exchange)
            self._transcript.write_response(number, exchange)

    def _admit_request(self, path: str, route: GatewayRoute) -> int | None:
        """Check the budget and return the request's number, or None for a route that is not metered.

        This method must stay synchronous, so that no other request runs between the check and the increment.
        """
        self._require_active_job()
        settings = self._settings
        if not route.is_metered:
            self._token_count_requests += 1
            if self._token_count_requests > MAX_TOKEN_COUNT_REQUESTS:
                message = f"A task may count tokens only {MAX_TOKEN_COUNT_REQUESTS} times."
                raise RequestRejectedError(404, "not_found_error", message)
            return None
        if settings.request_budget is not None and self._meter.request_count >= settings.request_budget:
            self._meter.record_over_budget()
            message = f"This task's budget of {settings.request_budget} model requests is used up."
            raise RequestRejectedError(settings.budget_status, settings.budget_error_type, message)
        try:
            return self._meter.start_request(path)
        except OSError as error:
            message = f"The request could not be counted: {error.strerror}."
            raise RequestRejectedError(503, "api_error", message) from None

    def _require_active_job(self) -> None:
        if not self._jobs.is_active(self._settings.job_name):
            raise RequestRejectedError(403, "permission_error", "The model can be reached only while the agent runs.")

    async def _wait_for_job_exit(self) -> None:
        await self._jobs.wait_for_exit(self._settings.job_name)

    def _close_providers(self) -> None:
        for provider in self._providers.values():
            provider.close()
