"""RPC framing and capability negotiation."""

import asyncio
from typing import get_args

import pytest

from dradar_operator.protocol import messages, rpc


async def decode_frame(data, **options):
    reader = asyncio.StreamReader()
    reader.feed_data(data)
    reader.feed_eof()
    return await rpc.read_frame(reader, **options)


async def test_frame_is_two_lengths_json_header_and_payload():
    frame = rpc.encode_frame({"id": 1}, b"abc")
    assert frame == b'\0\0\0\x09\0\0\0\x03{"id": 1}abc'
    assert await decode_frame(frame) == ({"id": 1}, b"abc")


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b"\0\0\0\x02\0\0\0\0[]", "expected a JSON object, got list"),
        (b"\0\0\0\x02\0\0\0\x09{}", "11 bytes is larger than the limit of 10 bytes"),
        (b"\0\0\0\x02\0\0\0\x01{}", "0 bytes read"),
    ],
)
async def test_read_frame_raises_connection_error_for_invalid_frame(data, expected_message):
    with pytest.raises(ConnectionError, match=expected_message):
        await decode_frame(data, max_bytes=10)


def test_every_request_type_is_a_capability():
    operations = {get_args(request.__annotations__["op"])[0] for request in get_args(messages.RpcRequest.__value__)}
    assert operations == rpc.CAPABILITIES


def test_handshake_without_capabilities_implies_baseline():
    assert rpc.parse_capabilities({"protocol": 1, "token": "t", "container": "c"}) == rpc.BASELINE_CAPABILITIES


def test_parse_capabilities_returns_exactly_the_listed_names():
    assert rpc.parse_capabilities(rpc.build_handshake("t", "c")) == rpc.CAPABILITIES
    assert rpc.parse_capabilities({"capabilities": ["run", "future"]}) == {"run", "future"}


@pytest.mark.parametrize("capabilities", [None, "run", [["run"]], {"run": True}])
def test_parse_capabilities_rejects_malformed_list(capabilities):
    with pytest.raises(ConnectionError, match="expected a list of strings"):
        rpc.parse_capabilities({"capabilities": capabilities})
