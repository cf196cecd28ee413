"""TCP connectivity check from the Pod's network namespace, which the sidecar and the task container share."""

import asyncio
import socket

CONNECT_TIMEOUT_SECONDS = 1.0


async def can_connect(host: str, port: int) -> bool:
    """Return whether a connection succeeds. Raise OSError if `host` does not resolve, which proves no isolation."""
    loop = asyncio.get_running_loop()
    family, socket_type, protocol, _, address = (await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM))[0]
    with socket.socket(family, socket_type, protocol) as connection:
        connection.setblocking(False)
        try:
            await asyncio.wait_for(loop.sock_connect(connection, address), CONNECT_TIMEOUT_SECONDS)
        except OSError:
            return False
    return True
