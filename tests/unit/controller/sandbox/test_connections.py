"""Tests of sidecar authentication and RPC multiplexing, over loopback connections."""

import asyncio
import contextlib
import struct

import pytest

from dradar_operator.controller.sandbox import connections
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.sandbox.connections import POD_UID_CLAIM, SidecarError, SidecarRegistry
from dradar_operator.controller.task.pod_builder import TOKEN_AUDIENCE
from dradar_operator.kube.client import KubeError
from dradar_operator.protocol import rpc

VALID_REVIEW = {"authenticated": True, "audiences": [TOKEN_AUDIENCE], "user": {"extra": {POD_UID_CLAIM: ["pod"]}}}
REVIEWS_BY_TOKEN = {
    "valid": VALID_REVIEW,
    "expired": VALID_REVIEW | {"authenticated": False},
    "for-the-api-server": VALID_REVIEW | {"audiences": ["kubernetes"]},
    "unbound": VALID_REVIEW | {"user": {}},
}


class StubTokenReviewClient:
    async def request_json(self, _method, _path, review):
        if review["spec"]["token"] not in REVIEWS_BY_TOKEN:
            raise KubeError(0, "no response")
        return {"status": REVIEWS_BY_TOKEN[review["spec"]["token"]]}


def encode_handshake(**changes):
    return rpc.encode_frame({"protocol": rpc.PROTOCOL_VERSION, "token": "valid", "container": "first", **changes})


def encode_raw_frame(header):
    return struct.pack("!II", len(header), 0) + header


@pytest.fixture
def registry():
    return SidecarRegistry(StubTokenReviewClient())


@pytest.fixture
async def connect(registry):
    async def connect(first_bytes):
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        stack.callback(writer.close)
        writer.write(first_bytes)
        return reader, writer

    async with await asyncio.start_server(registry.serve, "127.0.0.1", 0) as server:
        with contextlib.ExitStack() as stack:
            yield connect
            registry.close()


async def is_disconnected(reader):
    with contextlib.suppress(ConnectionResetError):
        return await asyncio.wait_for(reader.read(1), 5) == b""
    return True


INVALID_HANDSHAKES = {
    **{token: encode_handshake(token=token) for token in ("expired", "for-the-api-server", "unbound", "unreviewed")},
    "wrong protocol version": encode_handshake(protocol=0),
    "malformed capabilities": encode_handshake(capabilities="run"),
    "non-string token": encode_handshake(token=["valid"]),
    "oversize": encode_handshake(padding="x" * rpc.MAX_HANDSHAKE_BYTES),
    "HTTP": b"GET / HTTP/1.1\r\n\r\n",
    "not JSON": encode_raw_frame(b"\xff{"),
    "not an object": encode_raw_frame(b"[]"),
    "nested": encode_raw_frame(b"[" * 50_000),
}


@pytest.mark.parametrize("case", INVALID_HANDSHAKES)
async def test_registry_rejects_invalid_handshake(registry, connect, case):
    reader, _ = await connect(INVALID_HANDSHAKES[case])
    assert await is_disconnected(reader)
    assert registry.get("pod") is None


async def test_registry_disconnects_after_handshake_timeout(connect, monkeypatch):
    monkeypatch.setattr(connections, "HANDSHAKE_TIMEOUT_SECONDS", 0.01)
    reader, _ = await connect(encode_handshake()[:-1])
    assert await is_disconnected(reader)


async def test_registry_identifies_pod_by_token_only(registry, connect):
    await connect(encode_handshake(pod="another"))
    assert (await registry.wait_for_connection("pod")).container_id == "first"
    assert registry.get("another") is None


async def test_replies_are_matched_by_id_in_any_order(registry, connect):
    reader, writer = await connect(encode_handshake())
    connection = await registry.wait_for_connection("pod")
    calls = asyncio.gather(connection.call({"op": "records"}), connection.call({"op": "meter"}), return_exceptions=True)
    (first, _), (second, _) = await rpc.read_frame(reader), await rpc.read_frame(reader)
    writer.write(rpc.encode_frame({"id": 99, "result": "stray"}))
    writer.write(
        rpc.encode_frame({"id": second["id"], "error": "no"}) + rpc.encode_frame({"id": first["id"], "result": 1}, b"x")
    )
    reply, error = await calls
    assert (reply, type(error)) == ((1, b"x"), SidecarError)


async def test_call_rejects_op_missing_from_capabilities(registry, connect):
    reader, _ = await connect(encode_handshake(capabilities=["records"]))
    connection = await registry.wait_for_connection("pod")
    with pytest.raises(SidecarError, match="op 'meter' is not among the capabilities"):
        await Sandbox(registry, "pod", "/").call({"op": "meter"})
    supported_call = asyncio.create_task(connection.call({"op": "records"}))
    assert (await rpc.read_frame(reader))[0]["op"] == "records"
    supported_call.cancel()


async def test_handshake_without_capabilities_gets_baseline(registry, connect):
    await connect(encode_handshake())
    assert (await registry.wait_for_connection("pod")).capabilities == rpc.BASELINE_CAPABILITIES


@pytest.mark.parametrize("final_bytes", [b"", encode_raw_frame(b"{}"), encode_raw_frame(b'{"id": []}'), b"\xff" * 8])
async def test_request_is_repeated_after_reconnect(registry, connect, final_bytes):
    old_reader, old_writer = await connect(encode_handshake())
    read_task = asyncio.create_task(Sandbox(registry, "pod", "/").read_chunk("path", 0))
    request, _ = await rpc.read_frame(old_reader)
    old_writer.write(final_bytes)
    reader, writer = await connect(encode_handshake())
    assert await rpc.read_frame(reader) == (request, b"")
    writer.write(rpc.encode_frame({"id": request["id"], "result": None}, b"content"))
    assert await read_task == b"content"
    assert await is_disconnected(old_reader)


async def test_failed_token_reviews_are_rate_limited_per_address(connect, monkeypatch):
    reviews = []

    async def reject_token(_self, _method, _path, review):
        reviews.append(review)
        return {"status": {}}

    monkeypatch.setattr(StubTokenReviewClient, "request_json", reject_token)
    monkeypatch.setattr(connections, "HANDSHAKE_TIMEOUT_SECONDS", 0.05)
    streams = [await connect(encode_handshake()) for _ in range(3 * connections.MAX_CONCURRENT_REVIEWS)]
    assert all([await is_disconnected(reader) for reader, _ in streams])
    assert len(reviews) == connections.MAX_CONCURRENT_REVIEWS


async def test_large_requests_respect_backpressure_and_arrive_intact(registry, connect):
    reader, _ = await connect(encode_handshake())
    connection = await registry.wait_for_connection("pod")
    payloads = [bytes([number]) * (8 << 20) for number in range(2)]
    calls = [asyncio.create_task(connection.call({"op": "put"}, payload)) for payload in payloads]
    await asyncio.sleep(0.05)
    assert 0 < connection._writer.transport.get_write_buffer_size() <= 3 * connections.TLS_RECORD_BYTES
    assert [(await rpc.read_frame(reader))[1] for _ in payloads] == payloads
    for call in calls:
        call.cancel()


async def test_cancelling_partially_sent_request_closes_connection(registry, connect):
    reader, _ = await connect(encode_handshake())
    connection = await registry.wait_for_connection("pod")
    large, small = (asyncio.create_task(connection.call({"op": "put"}, bytes(size))) for size in (16 << 20, 1))
    await asyncio.sleep(0.05)
    large.cancel()
    for awaitable in (small, rpc.read_frame(reader)):
        with pytest.raises(ConnectionError):
            await awaitable
