"""An HTTP server on the Pod's loopback interface."""

import asyncio
import contextlib
import socket

from dradar_operator.sidecar.http1.connection import Downstream, RequestHandler
from dradar_operator.sidecar.http1.sockets import Socket

BACKLOG = 1024
ACCEPT_RETRY_DELAY_SECONDS = 0.1


class HttpListener:
    """Serves at most `max_connections` at a time. Further connections wait in the kernel's backlog."""

    def __init__(self, port: int, max_connections: int, handle_request: RequestHandler) -> None:
        self._port = port
        self._handle_request = handle_request
        self._connection_semaphore = asyncio.Semaphore(max_connections)
        self._connection_tasks: set[asyncio.Task[None]] = set()
        self._accept_task: asyncio.Task[None] | None = None

    def start_listening(self) -> int:
        """Bind the port unless it is bound already, and return it. Raise OSError if another process has bound it."""
        if self._accept_task is None:
            server_socket = socket.create_server(("127.0.0.1", self._port), backlog=BACKLOG)
            server_socket.setblocking(False)
            self._port = server_socket.getsockname()[1]
            self._accept_task = asyncio.create_task(self._accept_connections(server_socket))
            self._accept_task.add_done_callback(lambda _: server_socket.close())
        return self._port

    async def close_connections(self) -> None:
        await _cancel_tasks(set(self._connection_tasks))

    async def close(self) -> None:
        await _cancel_tasks({self._accept_task} if self._accept_task else set())
        await self.close_connections()

    async def _accept_connections(self, server_socket: socket.socket) -> None:
        while True:
            await self._connection_semaphore.acquire()
            try:
                raw_socket, _ = await asyncio.get_running_loop().sock_accept(server_socket)
                self._start_connection_task(Socket(raw_socket))
            except OSError:
                self._connection_semaphore.release()
                await asyncio.sleep(ACCEPT_RETRY_DELAY_SECONDS)

    def _start_connection_task(self, client_socket: Socket) -> None:
        def release_connection(task: asyncio.Task[None]) -> None:
            client_socket.close()
            self._connection_tasks.remove(task)
            self._connection_semaphore.release()

        task = asyncio.create_task(self._serve_connection(client_socket))
        self._connection_tasks.add(task)
        task.add_done_callback(release_connection)

    async def _serve_connection(self, client_socket: Socket) -> None:
        # An error caused by the agent's input closes only this connection, and must not fill the sidecar's log.
        with contextlib.suppress(Exception):
            await Downstream(client_socket).serve_requests(self._handle_request)


async def _cancel_tasks(tasks: set[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)
