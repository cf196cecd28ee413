"""Forwards requests to the egress proxy with one phase's egress token, which the task container never receives."""

import asyncio
import contextlib
import re
import ssl
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

import h11

from dradar_operator.protocol.messages import EgressRequest
from dradar_operator.sidecar.http1.connection import (
    CONNECTION_ERRORS,
    Downstream,
    Headers,
    HttpConnection,
    Upstream,
    get_header,
)
from dradar_operator.sidecar.http1.sockets import Socket
from dradar_operator.sidecar.relay.traffic_log import TrafficLog

CONNECT_TIMEOUT_SECONDS = 10
TLS_HANDSHAKE_TIMEOUT_SECONDS = 30
# How long the client may continue to send through a tunnel after the server has closed its direction.
HALF_CLOSE_TIMEOUT_SECONDS = 5

_HOST_PATTERN = r"(?P<host>[-\w.]{1,254}|\[[0-9a-f:.]{2,45}\])"
_CONNECT_TARGET_PATTERN = re.compile(rf"{_HOST_PATTERN}:(?P<port>\d{{1,5}})", re.IGNORECASE)
_URL_PATTERN = re.compile(
    rf"https?://(?P<authority>{_HOST_PATTERN}(:\d{{1,5}})?)(?P<path>/[^?]*)?(\?.*)?", re.IGNORECASE
)
_HOP_BY_HOP_HEADER_PATTERN = re.compile(rb"connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|host")


class PhaseProxy:
    def __init__(self, request: EgressRequest, traffic_log: TrafficLog) -> None:
        self.phase = request["phase"]
        self.intercepted_hosts = sorted({_normalize_host(host) for host in request.get("intercept") or []})
        self.tls_context: ssl.SSLContext | None = None
        self._traffic_log = traffic_log
        proxy = urlsplit(f"//{request['proxy']}")
        if not proxy.hostname or not proxy.port:
            raise ValueError(f"proxy: expected HOST:PORT, got {request['proxy']!r}")
        if not re.fullmatch(r"[!-~]+", request["pass"]):
            raise ValueError("the egress token must be printable ASCII without spaces")
        self._proxy_address = proxy.hostname, proxy.port
        self._authorization_header = (b"Proxy-Authorization", f"Bearer {request['pass']}".encode())

    async def handle_request(self, downstream: Downstream, request: h11.Request) -> None:
        if request.method != b"CONNECT":
            return await self._forward_request(downstream, request, request.target.decode())
        if not (target := _CONNECT_TARGET_PATTERN.fullmatch(request.target.decode())):
            return await downstream.send_response(400, b"CONNECT needs a host and a port.\n")
        await downstream.discard_body()
        host = _normalize_host(target["host"])
        if self.tls_context and host in self.intercepted_hosts and int(target["port"]) == 443:
            return await self._intercept_tls(downstream, host, self.tls_context)
        async with self._connect_upstream(downstream) as upstream:
            if upstream:
                await self._relay_tunnel(downstream, upstream, request.target, host)
        return None

    async def _relay_tunnel(self, downstream: Downstream, upstream: Upstream, authority: bytes, host: str) -> None:
        try:
            response = await upstream.request_tunnel(authority, [self._authorization_header])
        except CONNECTION_ERRORS:
            return await self._report_proxy_failure(downstream)
        if response.status_code >= 300:
            return await self._report_rejection(downstream, response, host)
        self._traffic_log.record_destination(self.phase, "reached", host)
        await downstream.send_response_head(200, [])
        async with asyncio.TaskGroup() as group:
            upload_task = group.create_task(_copy_stream(downstream, upstream))
            await _copy_stream(upstream, downstream)
            await asyncio.wait([upload_task], timeout=HALF_CLOSE_TIMEOUT_SECONDS)
            upload_task.cancel()
        return None

    async def _intercept_tls(self, downstream: Downstream, host: str, tls_context: ssl.SSLContext) -> None:
        async def handle_decrypted_request(connection: Downstream, request: h11.Request) -> None:
            path = request.target.decode()
            await self._forward_request(connection, request, f"https://{host}{path}" if path.startswith("/") else "")

        await downstream.send_response_head(200, [])
        async with asyncio.timeout(TLS_HANDSHAKE_TIMEOUT_SECONDS):
            await downstream.socket.start_tls(tls_context)
        await Downstream(downstream.socket).serve_requests(handle_decrypted_request)

    async def _forward_request(self, downstream: Downstream, request: h11.Request, target: str) -> None:
        # The response to TRACE echoes the request, which would include the egress token.
        if not (url := _URL_PATTERN.fullmatch(target)) or request.method.upper() in (b"TRACE", b"CONNECT"):
            message = b"This is a proxy: it needs an http or https URL, and takes no TRACE.\n"
            return await downstream.send_response(400, message)
        headers = [(b"Host", url["authority"].encode()), *_get_end_to_end_headers(request), self._authorization_header]
        async with self._connect_upstream(downstream) as upstream:
            if not upstream:
                return None
            head = h11.Request(method=request.method, target=target, headers=headers)
            await _send_request(upstream, head, downstream.iterate_body())
            try:
                response = await upstream.read_response_head()
            except CONNECTION_ERRORS:
                return await self._report_proxy_failure(downstream)
            host = _normalize_host(url["host"])
            if get_header(response, b"x-squid-error") or response.status_code == 407:
                return await self._report_rejection(downstream, response, host + (url["path"] or "/"))
            self._traffic_log.record_destination(self.phase, "reached", host)
            await downstream.send_response_head(response.status_code, _get_end_to_end_headers(response))
            async for chunk in upstream.iterate_body():
                await downstream.send_events(h11.Data(chunk))
            return await downstream.send_events(h11.EndOfMessage())

    @contextlib.asynccontextmanager
    async def _connect_upstream(self, downstream: Downstream) -> AsyncIterator[Upstream | None]:
        """Yield a connection to the egress proxy for one request, or None after reporting the failure to connect."""
        try:
            socket = await Socket.connect(*self._proxy_address, CONNECT_TIMEOUT_SECONDS)
        except OSError:
            await self._report_proxy_failure(downstream)
            yield None
        else:
            with contextlib.closing(socket):
                yield Upstream(socket)

    async def _report_rejection(self, downstream: Downstream, response: h11.Response, destination: str) -> None:
        """Send a new body, because the egress proxy's error page may quote the request and its egress token."""
        if response.status_code == 407:
            return await self._report_proxy_failure(downstream)
        squid_error = get_header(response, b"x-squid-error")
        if response.status_code == 403 and squid_error.startswith(b"ERR_ACCESS_DENIED"):
            self._traffic_log.record_destination(self.phase, "refused", destination)
            message = f"This task's network policy does not allow {destination}.\n"
        else:
            self._traffic_log.record_destination(self.phase, "refused", f"{destination} (unreachable)")
            message = f"The egress proxy could not reach {destination}.\n"
        headers = [(b"Content-Type", b"text/plain"), *([(b"X-Squid-Error", squid_error)] if squid_error else [])]
        return await downstream.send_response(response.status_code, message.encode(), headers)

    async def _report_proxy_failure(self, downstream: Downstream) -> None:
        self._traffic_log.record_proxy_failure(self.phase)
        await downstream.send_response(502, b"The egress proxy is not available.\n")


def _normalize_host(host: str) -> str:
    return host.lower().strip("[]").removesuffix(".")


def _get_end_to_end_headers(message: h11.Request | h11.Response) -> Headers:
    # With both Content-Length and Transfer-Encoding, two parsers could disagree on where the message ends.
    superseded_name = b"content-length" if get_header(message, b"transfer-encoding") else b""
    return [
        (name, value)
        for name, value in message.headers.raw_items()
        if name.lower() != superseded_name and not _HOP_BY_HOP_HEADER_PATTERN.fullmatch(name.lower())
    ]


async def _send_request(upstream: Upstream, head: h11.Request, body: AsyncIterator[bytes]) -> None:
    """Ignore write errors: the egress proxy may send a rejection and stop reading before the request is complete."""

    async def try_send_event(event: h11.Event) -> None:
        with contextlib.suppress(*CONNECTION_ERRORS):
            await upstream.send_events(event)

    await try_send_event(head)
    async for chunk in body:
        await try_send_event(h11.Data(chunk))
    await try_send_event(h11.EndOfMessage())


async def _copy_stream(source: HttpConnection, target: HttpConnection) -> None:
    with contextlib.suppress(OSError):
        await target.socket.write(source.trailing_data)
        while chunk := await source.socket.read():
            await target.socket.write(chunk)
    with contextlib.suppress(OSError):
        target.socket.write_eof()
