"""An unbuffered asynchronous TCP socket with optional TLS.

asyncio's streams buffer up to a megabyte per TLS connection, and the agent controls the number of connections.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable

READ_CHUNK_BYTES = 1 << 16


class Socket:
    def __init__(self, raw_socket: socket.socket) -> None:
        raw_socket.setblocking(False)
        raw_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = raw_socket

    @classmethod
    async def connect(cls, host: str, port: int, timeout_seconds: float) -> Socket:
        """Try each address of `host` for `timeout_seconds`. Raise the last OSError if none accepts."""
        loop = asyncio.get_running_loop()
        last_error = OSError(f"{host} has no address")
        for family, socket_type, protocol, _, address in await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM):
            try:
                with socket.socket(family, socket_type, protocol) as raw_socket:
                    raw_socket.setblocking(False)
                    async with asyncio.timeout(timeout_seconds):
                        await loop.sock_connect(raw_socket, address)
                    return cls(raw_socket.dup())
            except OSError as error:
                last_error = error
        raise last_error

    async def start_tls(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        """Perform the handshake as a client of `server_name`, or as the server if it is None."""
        self._socket = context.wrap_socket(
            self._socket, server_side=server_name is None, server_hostname=server_name, do_handshake_on_connect=False
        )
        await self._call_when_ready(self._socket.do_handshake)

    async def read(self) -> bytes:
        """Return the next chunk, or no bytes at end of stream."""
        await asyncio.sleep(0)  # a peer that sends continuously must not starve the event loop
        return await self._call_when_ready(lambda: self._socket.recv(READ_CHUNK_BYTES))

    async def write(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[await self._call_when_ready(self._socket.send, unsent, is_write=True) :]

    def is_idle(self) -> bool:
        """Return whether the peer has neither closed nor sent data. After False, the socket must be discarded."""
        try:
            self._socket.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def write_eof(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._socket.close()

    async def _call_when_ready[T](self, operation: Callable[..., T], *args: object, is_write: bool = False) -> T:
        while True:
            try:
                return operation(*args)
            except BlockingIOError:
                needs_writable = is_write
            except (ssl.SSLWantReadError, ssl.SSLWantWriteError) as error:
                needs_writable = isinstance(error, ssl.SSLWantWriteError)
            loop, ready, fd = asyncio.get_running_loop(), asyncio.Event(), self._socket.fileno()
            (loop.add_writer if needs_writable else loop.add_reader)(fd, ready.set)
            try:
                await ready.wait()
            finally:
                (loop.remove_writer if needs_writable else loop.remove_reader)(fd)
