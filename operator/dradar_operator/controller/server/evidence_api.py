"""Serves a campaign's evidence, tasks and live logs to `kubectl dradar`, through the API server's Service proxy.

Every route but `ticket` requires a ticket. The operator writes it to an annotation of the campaign, so Kubernetes RBAC
decides who can read it.
"""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

from aiohttp import web
from pydantic_core import to_json

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.sources import MAX_UPLOAD_BYTES
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.reference import get_campaign_evidence
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.sandbox.connections import SidecarError, SidecarRegistry
from dradar_operator.evidence import batches, layout, tickets
from dradar_operator.evidence.backend import CHUNK_BYTES
from dradar_operator.evidence.store import EvidenceStore, ObjectNotFoundError, StoreError
from dradar_operator.kube.client import KubeClient, KubeNotFoundError

LIVE_READ_TIMEOUT_SECONDS = 5
MAX_LOG_BYTES = 1 << 32
MAX_OFFSET_DIGITS = 18
TASKS_PER_CHUNK = 250
# Neither a browser nor the API server's proxy interprets or rewrites this type.
BINARY_CONTENT_TYPE = "application/octet-stream"


class EvidenceApi:
    """The handlers of the routes under `/v1/{namespace}/{kind}/{name}`."""

    def __init__(
        self,
        *,
        caches: ResourceCaches,
        kube: KubeClient,
        clock: Clock,
        store: EvidenceStore,
        sidecars: SidecarRegistry,
        tls_key: bytes,
        get_results: Callable[[Campaign], Awaitable[bytes | None]],
        enqueue_campaign: Callable[[Campaign], None],
    ) -> None:
        self._caches = caches
        self._kube = kube
        self._clock = clock
        self._store = store
        self._sidecars = sidecars
        self._get_results = get_results
        self._enqueue_campaign = enqueue_campaign
        self._ticket_signer = tickets.TicketSigner(tls_key)
        # Makes a burst of unauthenticated ticket requests cause at most one write.
        self._ticket_lock = asyncio.Lock()

    def build_application(self) -> web.Application:
        application = web.Application(client_max_size=batches.MAX_REQUEST_BYTES)
        prefix = "/v1/{namespace}/{kind}/{name}"
        application.add_routes(
            [
                web.post(f"{prefix}/ticket", self._issue_ticket),
                web.get(f"{prefix}/index", self._serve_index),
                web.get(f"{prefix}/file", self._serve_file),
                web.post(f"{prefix}/files", self._serve_file_batch),
                web.get(f"{prefix}/log", self._serve_log),
                web.get(f"{prefix}/log-size", self._serve_log_size),
                web.get(f"{prefix}/tasks", self._serve_tasks),
                web.get(f"{prefix}/results", self._serve_results),
                web.post(f"{prefix}/upload", self._receive_upload),
            ]
        )
        return application

    async def _issue_ticket(self, request: web.Request) -> web.Response:
        """The caller is unauthenticated, so the response does not reveal whether the campaign exists."""
        async with self._ticket_lock:
            if campaign := self._find_campaign(request):
                ticket = self._ticket_signer.issue_ticket(campaign.uid, self._clock.now())
                if campaign.metadata.annotations.get(tickets.ANNOTATION) != ticket:
                    with contextlib.suppress(KubeNotFoundError):
                        patch = {"annotations": {tickets.ANNOTATION: ticket}}
                        patched = await self._kube.patch_metadata(campaign, patch)
                        self._caches.campaigns[campaign.get_kind()].put(patched)
        return web.json_response({})

    async def _serve_index(self, request: web.Request) -> web.Response:
        with _convert_to_http_errors():
            directory = self._open_evidence(request) / request.query.get("path", "")
            return web.json_response(await directory.list_sizes())

    async def _serve_file(self, request: web.Request) -> web.StreamResponse:
        evidence, response = self._open_evidence(request), _create_stream_response()
        offset = _parse_offset(request.query.get("offset", "0"))
        async with contextlib.aclosing(evidence.stream(request.query.get("path", ""), offset)) as chunks:
            with _convert_to_http_errors():
                first_chunk = await anext(chunks, b"")
            # After the headers, a store error aborts the connection, so that a truncated file never looks complete.
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await response.write(first_chunk)
                async for chunk in chunks:
                    await response.write(chunk)
        return response

    async def _serve_file_batch(self, request: web.Request) -> web.Response:
        with _convert_to_http_errors():
            directory = self._open_evidence(request) / request.query.get("path", "")
            contents = await batches.read_batch(directory, batches.REQUEST_ADAPTER.validate_json(await request.read()))
        return web.Response(body=batches.RESPONSE_ADAPTER.dump_json(contents), content_type=BINARY_CONTENT_TYPE)

    async def _serve_tasks(self, request: web.Request) -> web.StreamResponse:
        """Stream a JSON list of rows or of whole resources, yielding to the event loop after each chunk."""
        campaign, is_whole = self._authorize(request), request.query.get("whole") == "true"
        numbers = sorted(self._caches.get_task_index(campaign).numbers)
        tasks = (self._caches.get_task(campaign, campaign.get_task_name(number)) for number in numbers)
        items = (task.to_json() if is_whole else TaskRow.from_task(task) for task in tasks if task)
        response, separator = _create_stream_response(), b""
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            await response.write(b"[")
            for chunk in itertools.batched(items, TASKS_PER_CHUNK, strict=False):
                await response.write(separator + to_json(chunk, by_alias=True, exclude_none=True)[1:-1])
                separator = b","
                await asyncio.sleep(0)
            await response.write(b"]")
        return response

    async def _serve_results(self, request: web.Request) -> web.Response:
        with _convert_to_http_errors():
            results = await self._get_results(self._authorize(request))
        if results is None:
            raise web.HTTPNotFound(text="it has no results yet")
        return web.Response(body=results, content_type=BINARY_CONTENT_TYPE)

    async def _receive_upload(self, request: web.Request) -> web.Response:
        """Accept only content whose digest is in the spec, so that only who may edit the spec decides what runs."""
        campaign, sha256 = self._authorize(request), request.query.get("sha256", "")
        if sha256 not in campaign.upload_digests:
            raise web.HTTPBadRequest(text="the spec names no upload with that digest")
        with _convert_to_http_errors():
            evidence = get_campaign_evidence(self._store, campaign)
            await evidence.write_verified(layout.get_upload_path(sha256), _iterate_upload(request), sha256)
        self._enqueue_campaign(campaign)
        return web.json_response({})

    async def _serve_log(self, request: web.Request) -> web.Response:
        """Return the next chunk of a job's output from the store, or from the sidecar if it is not stored yet."""
        with _convert_to_http_errors():
            task_evidence, path = self._locate_log(request)
            offset = _parse_offset(request.query["offset"])
            try:
                async with contextlib.aclosing(task_evidence.stream(path, offset)) as chunks:
                    chunk = await anext(chunks, b"")
            except ObjectNotFoundError:
                chunk = await self._read_live_log(request, path, offset, CHUNK_BYTES)
        return web.Response(body=chunk, content_type=BINARY_CONTENT_TYPE)

    async def _serve_log_size(self, request: web.Request) -> web.Response:
        with _convert_to_http_errors():
            task_evidence, path = self._locate_log(request)
            directory, _, name = path.rpartition("/")
            size = (await (task_evidence / directory).list_sizes()).get(name)
        return web.json_response(await self._measure_live_log(request, path) if size is None else size)

    async def _measure_live_log(self, request: web.Request, path: str) -> int:
        """Find the readable size by bisection, because the sidecar withholds a tail that may begin a credential."""
        low, high = 0, MAX_LOG_BYTES
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if await self._read_live_log(request, path, middle, 1) else (low, middle)
        return low

    async def _read_live_log(self, request: web.Request, path: str, offset: int, size: int) -> bytes:
        """Return no bytes unless the campaign owns the task, the task owns a Pod, and its sidecar replies in time."""
        campaign = self._find_campaign(request)
        task = self._caches.get_task(campaign, request.query["task"]) if campaign else None
        pod = self._caches.get_pod(task) if task else None
        if pod and self._sidecars.get(pod.uid):
            with contextlib.suppress(SidecarError, TimeoutError):
                async with asyncio.timeout(LIVE_READ_TIMEOUT_SECONDS):
                    return await Sandbox(self._sidecars, pod.uid, "/").read_chunk(path, offset, size, growing=True)
        return b""

    def _locate_log(self, request: web.Request) -> tuple[EvidenceStore, str]:
        """Return the requested task's evidence, and the path of the requested log in it."""
        evidence, query = self._open_evidence(request), request.query
        job, stream = query["job"], query["stream"]
        if not (job + stream).replace("-", "").isalnum():
            raise ValueError(f"job and stream: expected letters, digits and hyphens, got {job!r} and {stream!r}")
        return evidence / layout.get_task_path(query["task"]), layout.get_stream_path(job, stream)

    def _find_campaign(self, request: web.Request) -> Campaign | None:
        route = request.match_info
        return self._caches.get_campaign(route["kind"], route["namespace"], route["name"])

    def _authorize(self, request: web.Request) -> Campaign:
        """Return the requested campaign. Raise 403 if it does not exist or the ticket is not valid for it."""
        campaign, ticket = self._find_campaign(request), request.headers.get(tickets.HEADER, "")
        if campaign is None or not self._ticket_signer.is_valid_ticket(ticket, campaign.uid, self._clock.now()):
            raise web.HTTPForbidden(text="no valid ticket for this campaign")
        return campaign

    def _open_evidence(self, request: web.Request) -> EvidenceStore:
        return get_campaign_evidence(self._store, self._authorize(request))


def _parse_offset(offset: str) -> int:
    if not offset.isdecimal() or len(offset) > MAX_OFFSET_DIGITS:
        message = f"offset must be a non-negative integer of at most {MAX_OFFSET_DIGITS} digits, got {offset!r}"
        raise web.HTTPBadRequest(text=message)
    return int(offset)


def _create_stream_response() -> web.StreamResponse:
    return web.StreamResponse(headers={"Content-Type": BINARY_CONTENT_TYPE})


async def _iterate_upload(request: web.Request) -> AsyncIterator[bytes]:
    received_bytes = 0
    async for chunk in request.content.iter_chunked(CHUNK_BYTES):
        received_bytes += len(chunk)
        if received_bytes > MAX_UPLOAD_BYTES:
            raise ValueError(f"the upload exceeds the limit of {MAX_UPLOAD_BYTES >> 20} MiB")
        yield chunk


@contextlib.contextmanager
def _convert_to_http_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error
    except ObjectNotFoundError as error:
        raise web.HTTPNotFound(text="no such file in the evidence") from error
    except StoreError as error:
        raise web.HTTPInternalServerError(text=f"the evidence store cannot be read: {error}") from error
