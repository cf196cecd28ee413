"""Entry point of the fakes' image. `fakes.manifests` mounts the configuration and TLS files that it reads."""

import asyncio
import json
import logging
import signal
import socket
import ssl
from pathlib import Path

from fakes.catalog import RadarCatalog
from fakes.manifests import CONFIG_DIR, HTTP_PORT, HTTPS_PORT, TLS_DIR
from fakes.service import serve_on_sockets
from fakes.state import RadarState

_MIRROR_DIRECTORY = Path("/srv/mirrors")


async def main() -> None:
    catalog = RadarCatalog(RadarState(), **json.loads((CONFIG_DIR / "catalog.json").read_bytes()))
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain(TLS_DIR / "tls.crt", TLS_DIR / "tls.key")
    terminated = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated.set)
    https_socket, http_socket = (socket.create_server(("", port)) for port in (HTTPS_PORT, HTTP_PORT))
    async with serve_on_sockets(catalog, tls_context, https_socket, http_socket, _MIRROR_DIRECTORY):
        logging.info("The fake DRadar server is listening at %s", catalog.origin)
        await terminated.wait()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("aiohttp.access").addFilter(lambda record: "/control/" not in record.getMessage())
    asyncio.run(main())
