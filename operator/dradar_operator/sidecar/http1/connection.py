"""HTTP/1.1 connections to a downstream client and to an upstream server."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from http import HTTPStatus

import h11

from dradar_operator.sidecar.http1.sockets import Socket

MAX_HEAD_BYTES = 1 << 15
IDLE_TIMEOUT_SECONDS = 120
CONNECTION_ERRORS = (OSError, h11.ProtocolError)

_CHUNKS_PER_YIELD = 16
_REASON_PHRASES = {status.value: status.phrase for status in HTTPStatus}

type Headers = list[tuple[bytes, bytes]]
type RequestHandler = Callable[[Downstream, h11.Request], Awaitable[None]]


def get_header(message: h11.Request | h11.Response, name: bytes) -> bytes:
    """Return the first value of the header with the lower-case `name`, or no bytes."""
    return next((value for header_name, value in message.headers if header_name == name), b"")


def is_compressed(message: h11.Request | h11.Response) -> bool:
    return get_header(message, b"content-encoding").lower() not in (b"", b"identity")


class HttpConnection:
    def __init__(self, socket: Socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket = socket
        self._state_machine = h11.Connection(role, max_incomplete_event_size=MAX_HEAD_BYTES)

    async def send_events(self, *events: h11.Event) -> None:
        await self.socket.write(b"".join(self._state_machine.send(event) or b"" for event in events))

    async def iterate_body(self) -> AsyncIterator[bytes]:
        """Yield the chunks of the peer's message body. Raise one of `CONNECTION_ERRORS` if it is truncated."""
        chunk_count = 0
        while isinstance(event := await self._read_event(), h11.Data):
            yield bytes(event.data)
            # One socket read can contain ten thousand chunks, which must not starve the event loop.
            if (chunk_count := chunk_count + 1) % _CHUNKS_PER_YIELD == 0:
                await asyncio.sleep(0)

    def start_next_cycle(self) -> bool:
        """Prepare for another request. Return False if the connection cannot be reused."""
        if self._state_machine.our_state is h11.DONE and self._state_machine.their_state is h11.DONE:
            self._state_machine.start_next_cycle()
            return True
        return False

    @property
    def trailing_data(self) -> bytes:
        """The bytes that were received after the last message."""
        return self._state_machine.trailing_data[0]

    async def _read_event(self) -> object:
        while (event := self._state_machine.next_event()) is h11.NEED_DATA:
            self._state_machine.receive_data(await self.socket.read())
        return event


class Upstream(HttpConnection):
    """A connection to a server: the model provider or a proxy."""

    def __init__(self, socket: Socket) -> None:
        super().__init__(socket, h11.CLIENT)

    async def read_response_head(self) -> h11.Response:
        """Return the final response's head, skipping informational responses."""
        while isinstance(event := await self._read_event(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("the connection was closed without a response")
        return event

    async def request_tunnel(self, authority: bytes, headers: Headers) -> h11.Response:
        """Send a CONNECT request and return the proxy's response."""
        request = h11.Request(method="CONNECT", target=authority, headers=[(b"Host", authority), *headers])
        await self.send_events(request, h11.EndOfMessage())
        return await self.read_response_head()


class Downstream(HttpConnection):
    """A connection from a client in the task container."""

    def __init__(self, socket: Socket) -> None:
        super().__init__(socket, h11.SERVER)
        self._request_method = b""

    async def serve_requests(self, handle_request: RequestHandler) -> None:
        """Handle requests in order until the connection cannot be reused."""
        while True:
            self._request_method = b""
            try:
                async with asyncio.timeout(IDLE_TIMEOUT_SECONDS):
                    request = await self._read_event()
            except h11.RemoteProtocolError as error:
                return await self.send_response(error.error_status_hint, b"This is not an HTTP/1.1 request.\n")
            if not isinstance(request, h11.Request):
                return None
            self._request_method = request.method
            await handle_request(self, request)
            # Closing a socket with unread data resets the connection, and the client could lose the response.
            if self._state_machine.their_state is h11.SEND_BODY:
                await self.discard_body()
            if not self.start_next_cycle():
                return None
            await asyncio.sleep(0)  # pipelined requests need no socket read, so they would starve the event loop

    async def iterate_body(self) -> AsyncIterator[bytes]:
        if self._state_machine.they_are_waiting_for_100_continue:
            await self.send_events(h11.InformationalResponse(status_code=100, headers=[]))
        async for chunk in super().iterate_body():
            yield chunk

    async def discard_body(self) -> None:
        async with asyncio.timeout(IDLE_TIMEOUT_SECONDS):
            async for _ in self.iterate_body():
                pass

    async def send_response_head(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        reason = _REASON_PHRASES.get(status, "")
        await self.send_events(h11.Response(status_code=status, headers=list(headers), reason=reason))

    async def send_response(self, status: int, body: bytes, headers: Iterable[tuple[bytes, bytes]] = ()) -> None:
        await self.send_response_head(status, [*headers, (b"Content-Length", b"%d" % len(body))])
        await self.send_events(h11.Data(b"" if self._request_method == b"HEAD" else body), h11.EndOfMessage())

    async def wait_for_disconnect(self) -> None:
        """Return when the client disconnects. Never return for a client that has pipelined another request."""
        with contextlib.suppress(OSError):
            if self.trailing_data:
                await asyncio.Future()
            if data := await self.socket.read():
                self._state_machine.receive_data(data)
                await asyncio.Future()
