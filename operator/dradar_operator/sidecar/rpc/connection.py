"""The sidecar's RPC connection to the controller."""

import asyncio
import contextlib
import socket
import sys
from pathlib import Path
from typing import cast

from dradar_operator.protocol import rpc
from dradar_operator.protocol.messages import RpcRequest
from dradar_operator.protocol.tls import create_client_context
from dradar_operator.sidecar.rpc.handler import RpcHandler

CONNECT_TIMEOUT_SECONDS = 5
MIN_BACKOFF_SECONDS = 0.05
MAX_BACKOFF_SECONDS = 2.0


class ControllerConnection:
    """Passes the controller's requests to a handler, and reconnects with exponential backoff."""

    def __init__(self, handler: RpcHandler, address: str, ca_pem: str, token_file: Path) -> None:
        self._handler = handler
        self._host, _, self._port = address.rpartition(":")
        self._tls_context = create_client_context(cadata=ca_pem)
        self._token_file = token_file
        self._request_tasks: set[asyncio.Task[None]] = set()
        self._backoff_seconds = MIN_BACKOFF_SECONDS

    async def serve_forever(self) -> None:
        while True:
            try:
                await self._serve_connection()
            except OSError as error:
                message = f"connection to the controller at {self._host}:{self._port} failed: {error!r}"
                print(message, file=sys.stderr, flush=True)
            await asyncio.sleep(self._backoff_seconds)
            self._backoff_seconds = min(MAX_BACKOFF_SECONDS, self._backoff_seconds * 2)

    async def _serve_connection(self) -> None:
        async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
            reader, writer = await asyncio.open_connection(self._host, self._port, ssl=self._tls_context)
        try:
            _enable_keepalive(writer.get_extra_info("socket"))
            token = await asyncio.to_thread(self._token_file.read_text)
            writer.write(rpc.encode_frame(rpc.build_handshake(token, self._handler.jobs.container_id)))
            while True:
                # A request's task outlives the connection: its result is journaled, and the controller repeats it.
                task = asyncio.create_task(self._serve_request(writer, *await rpc.read_frame(reader)))
                self._request_tasks.add(task)
                task.add_done_callback(self._request_tasks.discard)
                self._backoff_seconds = MIN_BACKOFF_SECONDS
        finally:
            writer.transport.abort()

    async def _serve_request(self, writer: asyncio.StreamWriter, header: rpc.JsonObject, payload: bytes) -> None:
        try:
            # The controller is authenticated, so its requests are not validated. A missing key yields an error reply.
            result, reply_payload = await self._handler.handle_request(cast(RpcRequest, header), payload)
            frame = rpc.encode_frame(rpc.ResultHeader(id=header["id"], result=result), reply_payload)
        except Exception as error:
            message = getattr(error, "strerror", None) or repr(error)
            frame = rpc.encode_frame(rpc.ErrorHeader(id=header["id"], error=message))
        if not writer.is_closing():
            with contextlib.suppress(OSError):
                writer.write(frame)
                await writer.drain()


def _enable_keepalive(connection: socket.socket) -> None:
    """Detect a controller whose node has failed. It closes no connection, so the sidecar would never reconnect."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 15)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 5)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 30_000)
