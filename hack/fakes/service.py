"""Starts the fakes: DRadar on an HTTPS port, and all other services on an HTTP port."""

import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import trustme
from aiohttp import web

from fakes import control, indexes, mirrors
from fakes.api import FakeRadarApi
from fakes.canonical import compute_sha256
from fakes.catalog import RadarCatalog
from fakes.model import FakeCodexModel
from fakes.provider.server import FakeProvider
from fakes.state import RadarState
from fakes.tenants import TenantRegistry

_LOOPBACK = "127.0.0.1"
_UNPULLABLE_IMAGES = {
    name: f"fake.invalid/task@sha256:{compute_sha256(name.encode())}" for name in ("full", "no-node", "no-roots")
}


def derive_config_digest(manifest_digest: str) -> str:
    """Return the config digest of an image that exists only in a simulation."""
    return f"sha256:{compute_sha256(manifest_digest.encode())}"


@dataclass(frozen=True)
class LocalFakeServices:
    """The URLs and the default tenant's state of fakes that run in this process."""

    url: str
    """The base URL of both the API and the site."""
    http_url: str
    ca_pem: str
    state: RadarState

    @property
    def model_url(self) -> str:
        return f"{self.http_url}/v1"

    @property
    def provider_url(self) -> str:
        return f"{self.http_url}/provider/v1"

    def create_client_tls_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.ca_pem)


@asynccontextmanager
async def serve_fakes(task_images: Mapping[str, str] = _UNPULLABLE_IMAGES) -> AsyncIterator[LocalFakeServices]:
    """Serve all fakes except the mirrors on free loopback ports."""
    ca_pem, tls_context = _create_loopback_certificate()
    with socket.create_server((_LOOPBACK, 0)) as https_socket, socket.create_server((_LOOPBACK, 0)) as http_socket:
        url = f"https://{_LOOPBACK}:{https_socket.getsockname()[1]}"
        digests = [image.partition("@")[2] for image in task_images.values()]
        catalog = RadarCatalog(
            RadarState(), url, ca_pem, task_images, {digest: derive_config_digest(digest) for digest in digests}
        )
        async with serve_on_sockets(catalog, tls_context, https_socket, http_socket):
            yield LocalFakeServices(url, f"http://{_LOOPBACK}:{http_socket.getsockname()[1]}", ca_pem, catalog.state)


@asynccontextmanager
async def serve_on_sockets(
    catalog: RadarCatalog,
    tls_context: ssl.SSLContext,
    https_socket: socket.socket,
    http_socket: socket.socket,
    mirror_directory: Path | None = None,
) -> AsyncIterator[None]:
    """Serve the fakes on bound sockets. The mirrors are served only if `mirror_directory` is given."""
    http_app = web.Application(client_max_size=16 * 2**20)
    provider, tenants = FakeProvider(), TenantRegistry(catalog)
    http_app.add_subapp("/control", control.create_application(tenants, provider))
    http_app.add_subapp("/provider/v1", provider.create_application())
    http_app.add_subapp("/v1", FakeCodexModel(tenants).create_application())
    indexes.add_routes(http_app)
    if mirror_directory:
        mirrors.add_routes(http_app, mirror_directory)

    async with AsyncExitStack() as stack:
        for app, sock, context in (
            (FakeRadarApi(tenants).create_application(), https_socket, tls_context),
            (http_app, http_socket, None),
        ):
            # Cancel a stalled or held request when its client disconnects, and do not wait for it at shutdown.
            runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.SockSite(runner, sock, ssl_context=context).start()
        yield


@cache
def _create_loopback_certificate() -> tuple[str, ssl.SSLContext]:
    authority = trustme.CA()
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(_LOOPBACK, "localhost").configure_cert(tls_context)
    return authority.cert_pem.bytes().decode(), tls_context
