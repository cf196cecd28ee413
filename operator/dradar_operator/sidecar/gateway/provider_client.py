"""Pooled connections to the model provider, and the head of each request to it."""

import asyncio
import base64
import os
import re
import ssl
import time
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11

from dradar_operator.protocol.tls import create_client_context
from dradar_operator.sidecar.gateway.routes import ProviderApi
from dradar_operator.sidecar.gateway.settings import GatewaySettings, UpstreamUrl
from dradar_operator.sidecar.http1.connection import Headers, Upstream
from dradar_operator.sidecar.http1.sockets import Socket

CONNECT_TIMEOUT_SECONDS = 10
TLS_HANDSHAKE_TIMEOUT_SECONDS = 20
# Common servers close a connection after 5 idle seconds. The gateway never retries, so it must not race with that.
MAX_IDLE_SECONDS = 4

_FORWARDED_REQUEST_HEADER_PATTERN = re.compile(
    rb"accept|user-agent|originator|x-app|anthropic-(version|beta)|openai-beta"
    rb"|(x-)?(session|conversation|thread)[-_](id|affinity)|x-client-request-id"
    rb"|x-(codex|claude-code|stainless)-.*|x-openai-(subagent|internal-codex-.*)"
)


class _UpstreamProxy(NamedTuple):
    host: str
    port: int
    headers: Headers


class ProviderClient:
    """The constructor loads the system's CA certificates, so call it in a worker thread."""

    def __init__(self, url: UpstreamUrl, settings: GatewaySettings) -> None:
        self._url = url
        self._api_key = settings.api_key.encode()
        self._proxy = _select_proxy(url, settings)
        self._idle_connections: list[tuple[float, Upstream]] = []
        self._tls_context = create_client_context() if url.is_tls else None
        if self._tls_context and settings.ca_pem:
            self._tls_context.load_verify_locations(cadata=settings.ca_pem.encode("ascii", "ignore").decode())

    def build_request_head(self, client_head: h11.Request, api: ProviderApi, body_size: int) -> h11.Request:
        """Return the head for the provider, with the real API key and only the client's allow-listed headers."""
        url = self._url
        path, _, query = client_head.target.decode().removeprefix("/v1").partition("?")
        query = "&".join(filter(None, (url.query, query if api == "messages" else "")))
        target = url.path + path + (f"?{query}" if query else "")
        headers = [
            (b"Host", url.authority.encode()),
            (b"Content-Type", b"application/json"),
            (b"Content-Length", b"%d" % body_size),
            (b"Accept-Encoding", b"identity"),
            *(header for header in client_head.headers if _FORWARDED_REQUEST_HEADER_PATTERN.fullmatch(header[0])),
        ]
        if self._api_key:
            # Anthropic reads x-api-key, but many other servers of the Messages API read only Authorization.
            headers += [(b"Authorization", b"Bearer " + self._api_key)]
            headers += [(b"x-api-key", self._api_key)] if api == "messages" else []
        if self._proxy and not url.is_tls:
            target = f"http://{url.authority}{target}"
            headers += self._proxy.headers
        return h11.Request(method="POST", target=target, headers=headers)

    async def acquire_connection(self) -> Upstream:
        """Return an idle connection or open a new one. Pass it to `release_connection` afterwards."""
        while self._idle_connections:
            release_time, upstream = self._idle_connections.pop()
            if time.monotonic() - release_time < MAX_IDLE_SECONDS and upstream.socket.is_idle():
                return upstream
            upstream.socket.close()
        first_hop = self._proxy or self._url
        socket = await Socket.connect(first_hop.host, first_hop.port, CONNECT_TIMEOUT_SECONDS)
        try:
            if self._tls_context:
                async with asyncio.timeout(TLS_HANDSHAKE_TIMEOUT_SECONDS):
                    await self._establish_tls(socket, self._tls_context)
        except BaseException:
            socket.close()
            raise
        return Upstream(socket)

    def release_connection(self, upstream: Upstream) -> None:
        if upstream.start_next_cycle() and not upstream.trailing_data:
            self._idle_connections.append((time.monotonic(), upstream))
        else:
            upstream.socket.close()

    def close(self) -> None:
        while self._idle_connections:
            self._idle_connections.pop()[1].socket.close()

    async def _establish_tls(self, socket: Socket, tls_context: ssl.SSLContext) -> None:
        host, port = self._url.host, self._url.port
        if self._proxy:
            authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            response = await Upstream(socket).request_tunnel(authority.encode(), self._proxy.headers)
            if response.status_code >= 300:
                raise ConnectionError(f"the proxy returned status {response.status_code} for CONNECT {authority}")
        await socket.start_tls(tls_context, host)


def _select_proxy(url: UpstreamUrl, settings: GatewaySettings) -> _UpstreamProxy | None:
    """Return the egress proxy of a confined Pod, or else the proxy that the environment sets for `url`."""
    if settings.proxy:
        proxy = UpstreamUrl.parse(f"http://{settings.proxy['address']}", "proxy.address")
        authorization = f"Bearer {settings.proxy['pass']}".encode()
        return _UpstreamProxy(proxy.host, proxy.port, [(b"Proxy-Authorization", authorization)])
    proxy_url = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
    if not proxy_url or not url.is_tls:
        return None
    from urllib.request import proxy_bypass  # costs megabytes of memory, so it is imported only if a proxy is set

    if proxy_bypass(url.authority):
        return None
    parts = urlsplit(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
    if parts.scheme != "http" or not parts.hostname:
        raise ValueError("HTTPS_PROXY must be an http:// URL with a host")
    credentials = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
    headers = [(b"Proxy-Authorization", b"Basic " + credentials)] if parts.username else []
    return _UpstreamProxy(parts.hostname, parts.port or 80, headers)
