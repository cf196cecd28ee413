"""A scripted HTTP server and a raw HTTP client on asyncio streams, independent of the sidecar's HTTP code."""

import asyncio
import contextlib
import json
from dataclasses import dataclass


@dataclass
class ReceivedRequest:
    method: str
    target: str
    headers: dict
    body: bytes
    connection_index: int


@dataclass
class ReceivedResponse:
    status: int
    headers: dict
    body: bytes


def _encode_message_head(start_line, headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{start_line}\r\n{lines}\r\n".encode()


def encode_request(method, target, body=b"", **headers):
    headers = {"host": "localhost", **({"content_length": len(body)} if body else {}), **headers}
    return _encode_message_head(f"{method} {target} HTTP/1.1", headers) + body


def encode_head(status, **headers):
    return _encode_message_head(f"HTTP/1.1 {status} X", headers)


def encode_response(status, body, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return encode_head(status, content_type="application/json", content_length=len(body), **headers) + body


def encode_events(*documents):
    values = (document if isinstance(document, str) else json.dumps(document) for document in documents)
    return "".join(f"data: {value}\n\n" for value in values).encode()


def encode_chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


STREAM_HEAD = encode_head(200, content_type="text/event-stream", transfer_encoding="chunked")
LAST_CHUNK = encode_chunk(b"")


def encode_stream(*documents):
    return STREAM_HEAD + encode_chunk(encode_events(*documents)) + LAST_CHUNK


async def read_head(reader):
    start_line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
    return start_line.split(" ", 2), {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}


async def read_body(reader, headers):
    if "transfer-encoding" not in headers:
        return await reader.readexactly(int(headers.get("content-length", 0)))
    body = b""
    while size := int(await reader.readuntil(b"\r\n"), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readexactly(2)
    return body


async def read_response(reader):
    (_, status, _), headers = await read_head(reader)
    return ReceivedResponse(int(status), headers, await read_body(reader, headers))


@contextlib.asynccontextmanager
async def connect_and_send(port, data):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(data)
        yield reader, writer
    finally:
        writer.transport.abort()
        await asyncio.sleep(0)


async def fetch_response(port, data):
    async with connect_and_send(port, data) as (reader, _):
        return await read_response(reader)


async def _copy_stream(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


class FakeUpstream:
    """Responds to each request by running the steps that `get_steps` returns for it.

    A step is bytes to send, an event to wait for, a port to tunnel to, or None to close the connection.
    """

    def __init__(self, get_steps, tls_context=None):
        self.get_steps, self.requests, self.disconnect_count = get_steps, [], 0
        self._tls_context, self._tasks = tls_context, []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept_connection, "127.0.0.1", 0, ssl=self._tls_context)
        self.port = self._server.sockets[0].getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.sleep(0)

    def set_steps(self, *steps):
        self.get_steps = lambda _: steps

    def _accept_connection(self, reader, writer):
        self._tasks.append(asyncio.create_task(self._serve_connection(reader, writer, len(self._tasks))))
        self._tasks[-1].add_done_callback(lambda _: writer.transport.abort())

    async def _serve_connection(self, reader, writer, connection_index):
        writer.transport.set_write_buffer_limits(0)
        with contextlib.suppress(OSError, EOFError):
            while True:
                (method, target, _), headers = await read_head(reader)
                request = ReceivedRequest(method, target, headers, await read_body(reader, headers), connection_index)
                self.requests.append(request)
                for step in self.get_steps(request):
                    if step is None:
                        return
                    await self._run_step(step, reader, writer)
        self.disconnect_count += 1

    async def _run_step(self, step, reader, writer):
        if isinstance(step, bytes):
            writer.write(step)
            await writer.drain()
        elif isinstance(step, int):
            target_reader, target_writer = await asyncio.open_connection("127.0.0.1", step)
            await asyncio.gather(_copy_stream(reader, target_writer), _copy_stream(target_reader, writer))
        else:
            await step.wait()
