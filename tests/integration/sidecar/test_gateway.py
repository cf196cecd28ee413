"""The model gateway, between a raw HTTP client and a scripted provider."""

import asyncio
import base64
import json
import socket

import pytest

from dradar_operator.api.v1alpha1.usage import Usage
from dradar_operator.sidecar.gateway.request_body import MAX_BODY_BYTES
from tests.support.fake_upstream import (
    LAST_CHUNK,
    STREAM_HEAD,
    FakeUpstream,
    connect_and_send,
    encode_chunk,
    encode_events,
    encode_head,
    encode_request,
    encode_response,
    encode_stream,
    fetch_response,
)

API_KEY = "sk-real/0123456789"
COMPLETED_EVENT = {"type": "response.completed", "response": {"usage": {"input_tokens": 100, "output_tokens": 20}}}
CREATED_EVENT = {"type": "response.created"}
RESPONSES_PATH, CHAT_PATH = "/v1/responses", "/v1/chat/completions"


def encode_post(path=RESPONSES_PATH, body=None, headers=None, **fields):
    return encode_request("POST", path, body or json.dumps({"model": "m", **fields}).encode(), **headers or {})


class GatewayHarness:
    def __init__(self, pod, provider):
        self.pod, self.provider = pod, provider

    async def apply_config(self, **overrides):
        config = {"job": "agent", "baseUrl": f"http://{self.provider.address}/api/v1/", "key": API_KEY, "model": "m"}
        config |= {"budget": None, "refusal": {"status": 429, "type": "usage_limit_reached"}, "offline": False}
        self.port = await self.pod.start_listener("gateway", "gateway", config=config | overrides)

    async def start_agent(self):
        self.job = self.pod.start_shell_job("agent", "exec sleep 60", interruptible=True)
        await self.pod.wait_until(lambda: self.pod.handler.jobs.is_running("agent"))

    async def send_post(self, *args, **fields):
        return await fetch_response(self.port, encode_post(*args, **fields))

    async def stop_agent(self):
        """Return the usage, and store the whole `meter` reply in `report`."""
        await self.pod.send_request("stop", why="Stopped")
        await self.job
        self.report = await self.pod.send_request("meter")
        return Usage.model_validate(self.report["usage"])

    def read_log(self, name):
        return [
            json.loads(line)
            for line in (self.pod.directories.private / "keep/gateway" / name).read_bytes().splitlines()
        ]


@pytest.fixture
async def gateway(pod):
    async with FakeUpstream(lambda _: [encode_stream(COMPLETED_EVENT)]) as provider:
        gateway = GatewayHarness(pod, provider)
        await gateway.apply_config()
        await gateway.start_agent()
        yield gateway
        await gateway.stop_agent()


async def test_gateway_injects_api_key_reuses_connection_and_meters_usage(gateway):
    await gateway.apply_config(key=f"\ufeff{API_KEY}\r\n", messagesUrl=f"http://{gateway.provider.address}/anthropic")
    client_headers = {"authorization": "Bearer dummy", "x_api_key": "dummy", "cookie": "a", "session_id": "s"}
    for _ in range(2):
        response = await gateway.send_post(f"{RESPONSES_PATH}?a=b", headers=client_headers)
        assert response.body == encode_events(COMPLETED_EVENT)
    gateway.provider.set_steps(encode_response(200, {"input_tokens": 3}))
    await gateway.send_post("/v1/messages/count_tokens?beta=true", headers=client_headers)
    first, second, count_request = gateway.provider.requests
    assert (first.target, first.body) == ("/api/v1/responses", b'{"model": "m"}')
    assert second.connection_index == first.connection_index
    assert {name: first.headers.get(name.replace("_", "-")) for name in (*client_headers, "accept_encoding")} == {
        "authorization": f"Bearer {API_KEY}",
        "x_api_key": None,
        "cookie": None,
        "session_id": "s",
        "accept_encoding": "identity",
    }
    assert count_request.target == "/anthropic/messages/count_tokens?beta=true"
    assert count_request.headers["x-api-key"] == API_KEY
    assert await gateway.stop_agent() == Usage(requests=2, answered=2, input_tokens=200, output_tokens=40)
    assert [(line["request"], line["status"]) for line in gateway.read_log("requests.jsonl")] == [(1, 200), (2, 200)]


async def test_gateway_forwards_only_while_job_is_active(pod):
    assert await pod.send_request("meter") is None
    endless_stream = [STREAM_HEAD, encode_chunk(encode_events(CREATED_EVENT)), asyncio.Event()]
    async with FakeUpstream(lambda _: endless_stream) as provider:
        gateway = GatewayHarness(pod, provider)
        await gateway.apply_config()
        assert (await gateway.send_post()).status == 403
        await gateway.start_agent()
        throttled_task = asyncio.create_task(pod.send_request("throttled", seen=0))
        async with connect_and_send(gateway.port, encode_post()) as (reader, _):
            await reader.readuntil(b"response.created")
            assert await gateway.stop_agent() == Usage(requests=1, unmetered=1)
            assert not (await reader.read()).endswith(LAST_CHUNK)
        assert (await gateway.send_post()).status == 403
        assert (await throttled_task, gateway.report["last"], len(provider.requests)) == (0, None, 1)
        await pod.restart_sidecar()
        assert await pod.send_request("meter") == gateway.report


async def test_budget_holds_across_concurrency_restart_and_key_rotation(gateway):
    await gateway.apply_config(budget=4)
    await gateway.send_post()
    await gateway.pod.restart_sidecar()
    await gateway.send_post()
    await gateway.apply_config(budget=4, key="sk-the-next-one")
    responses = await asyncio.gather(*(gateway.send_post() for _ in range(20)))
    responses.sort(key=lambda response: response.status)
    assert [response.status for response in responses] == [200] * 2 + [429] * 18
    assert json.loads(responses[-1].body)["error"]["type"] == "usage_limit_reached"
    assert (responses[-1].headers["x-should-retry"], "retry-after" in responses[-1].headers) == ("false", False)
    authorizations = [request.headers["authorization"] for request in gateway.provider.requests[2:]]
    assert authorizations == ["Bearer sk-the-next-one"] * 2
    usage = await gateway.stop_agent()
    assert usage == Usage(requests=4, answered=4, over_budget=18, input_tokens=400, output_tokens=80)


async def test_sidecar_restarts_when_gateway_port_is_taken(gateway):
    await gateway.send_post()
    await gateway.pod.crash_sidecar()
    with socket.create_server(("127.0.0.1", gateway.port)):
        await gateway.pod.start_sidecar()
    assert (await gateway.stop_agent()).requests == 1


async def test_rejected_request_is_neither_forwarded_nor_counted(gateway):
    cases = [
        (426, encode_request("GET", RESPONSES_PATH, upgrade="websocket", connection="upgrade")),
        (404, encode_request("GET", "/v1/models")),
        (404, encode_post("/v1/responses/../files")),
        (400, encode_post("/v1/messages?%6dodel=other")),
        (400, encode_post(model="other")),
        (400, encode_post(body=b'{"model": "other", "model": "m"}')),
        (415, encode_post(headers={"content_encoding": "zstd"})),
        (413, encode_post(headers={"content_length": MAX_BODY_BYTES + 1})),
        (400, b"\x16\x03\x01 not HTTP\r\n\r\n"),
    ]
    assert [((await fetch_response(gateway.port, data)).status, data) for _, data in cases] == cases
    assert (await gateway.stop_agent(), gateway.provider.requests) == (Usage(), [])
    assert [line["status"] for line in gateway.read_log("requests.jsonl")] == [status for status, _ in cases[:-1]]


async def test_api_key_is_redacted_from_response(gateway):
    prefix_received, body = asyncio.Event(), f"bad key {API_KEY} or {API_KEY.replace('/', chr(92) + '/')}".encode()
    gateway.provider.set_steps(
        encode_response(401, body, x_request_id=API_KEY, set_cookie="a")[:-30], prefix_received, body[-30:]
    )
    async with connect_and_send(gateway.port, encode_post()) as (reader, _):
        received = await reader.readuntil(b"bad key ")
        prefix_received.set()
        received += await reader.readuntil(LAST_CHUNK)
    assert (b"sk-re" in received, b"6789" in received, b"cookie" in received) == (False, False, False)
    assert await gateway.stop_agent() == Usage(requests=1)
    assert gateway.report["last"] == {"status": 401, "type": "", "message": f"bad key {'*' * 18} or {'*' * 19}"}


async def test_chat_stream_usage_is_requested_and_metered_after_client_disconnect(gateway):
    client_disconnected, text = asyncio.Event(), 'a "long" text\\' * 100
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
    finish_event = encode_events({"choices": [{"finish_reason": "stop"}]})
    gateway.provider.set_steps(
        STREAM_HEAD,
        encode_chunk(finish_event),
        client_disconnected,
        encode_chunk(encode_events(usage, "[DONE]")),
        LAST_CHUNK,
    )
    fields = {"stream": True, "stream_options": {"include_usage": False}, "messages": [{"content": text}]}
    async with connect_and_send(gateway.port, encode_post(CHAT_PATH, **fields)) as (reader, _):
        await reader.readuntil(finish_event)
    await gateway.pod.send_request("stop", why="Stopped")
    await gateway.job
    client_disconnected.set()
    assert await gateway.stop_agent() == Usage(requests=1, answered=1, input_tokens=9, output_tokens=2)
    forwarded_fields = json.loads(gateway.provider.requests[0].body)
    assert forwarded_fields == fields | {"model": "m", "stream_options": {"include_usage": True}}


async def test_client_disconnect_closes_provider_connection(gateway):
    gateway.provider.set_steps(STREAM_HEAD, encode_chunk(encode_events(CREATED_EVENT)))
    async with connect_and_send(gateway.port, encode_post()) as (reader, _):
        await reader.readuntil(b"response.created")
    await gateway.pod.wait_until(lambda: gateway.provider.disconnect_count)
    assert (await gateway.stop_agent(), gateway.report["last"]) == (Usage(requests=1, unmetered=1), None)


async def test_client_disconnect_after_stall_is_recorded_as_provider_failure(gateway, monkeypatch):
    monkeypatch.setattr("dradar_operator.sidecar.gateway.exchange.STALL_THRESHOLD_SECONDS", 0)
    gateway.provider.set_steps(STREAM_HEAD, encode_chunk(encode_events(CREATED_EVENT)))
    async with connect_and_send(gateway.port, encode_post()) as (reader, _):
        await reader.readuntil(b"response.created")
    await gateway.pod.wait_until(lambda: gateway.provider.disconnect_count)
    await gateway.stop_agent()
    assert gateway.report["last"]["type"] == "stalled"


FAILED_EVENT = {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "no"}}}


@pytest.mark.parametrize(
    ("steps", "counts", "expected_failure"),
    [
        ([encode_response(200, {})], {"answered": 1, "unmetered": 1}, None),
        ([STREAM_HEAD, encode_chunk(encode_events(CREATED_EVENT)), None], {"unmetered": 1}, (None, "stream_cut")),
        ([encode_stream(CREATED_EVENT)], {"unmetered": 1}, (None, "stream_cut")),
        ([None], {"unmetered": 1}, (None, "no_connection")),
        ([encode_response(200, b"?", content_encoding="gzip")], {"unmetered": 1}, (None, "no_connection")),
        ([encode_stream(FAILED_EVENT)], {"unmetered": 1}, (200, "server_error")),
        ([encode_response(429, b"truncated")[:-3], None], {"throttled": 1}, (429, "stream_cut")),
        ([encode_response(307, b"", location="/elsewhere")], {}, (307, "")),
        ([encode_response(429, {"error": {"code": "insufficient_quota"}})], {}, (429, "insufficient_quota")),
    ],
)
async def test_provider_failure_is_classified_and_not_retried(gateway, steps, counts, expected_failure):
    gateway.provider.set_steps(*steps)
    async with connect_and_send(gateway.port, encode_post(headers={"connection": "close"})) as (reader, _):
        assert b"elsewhere" not in await reader.read()
    assert (await gateway.stop_agent(), len(gateway.provider.requests)) == (Usage(requests=1, **counts), 1)
    failure = gateway.report["last"]
    assert (failure and (failure["status"], failure["type"])) == expected_failure


async def test_throttled_request_returns_on_rate_limit_and_success_clears_last_failure(gateway):
    throttled_task = asyncio.create_task(gateway.pod.send_request("throttled", seen=0))
    gateway.provider.set_steps(encode_response(429, {"error": {"type": "rate_limit_error"}}, retry_after=3), None)
    assert ((await gateway.send_post()).headers["retry-after"], await throttled_task) == ("3", 1)
    gateway.provider.set_steps(encode_stream(COMPLETED_EVENT))
    assert (await gateway.send_post()).status == 200
    assert ((await gateway.stop_agent()).throttled, gateway.report["last"]) == (1, None)


async def test_retry_after_is_added_for_rate_limit_but_not_for_quota_error(gateway):
    for code, retry_after in (("rate_limit_exceeded", "2"), ("x" * 100_000, "2"), ("insufficient_quota", None)):
        gateway.provider.set_steps(encode_response(429, {"error": {"code": code}}))
        response = await gateway.send_post()
        assert response.headers.get("retry-after") == retry_after
        assert json.loads(response.body) == {"error": {"code": code}}
    assert (await gateway.stop_agent()).throttled == 2


async def test_token_count_missing_from_one_response_is_unknown(gateway):
    for details in ({"cached_tokens": 40, "cache_write_tokens": 1}, {"cache_write_tokens": 2}, {"cached_tokens": 5}):
        usage = {"input_tokens": 50, "output_tokens": 1, "input_tokens_details": {"cache_write_tokens": 0} | details}
        gateway.provider.set_steps(encode_response(200, {"usage": usage}))
        await gateway.send_post()
    usage = await gateway.stop_agent()
    assert (usage.cache_read_tokens, usage.cache_write_tokens, usage.first_cache_read_tokens) == (None, 3, 40)


async def test_gateway_connects_through_egress_or_environment_proxy(gateway, tls, monkeypatch):
    async with (
        FakeUpstream(gateway.provider.get_steps, tls.server_context) as tls_provider,
        FakeUpstream(gateway.provider.get_steps) as proxy,
    ):
        egress_proxy = {"address": proxy.address, "pass": "token"}
        await gateway.apply_config(proxy=egress_proxy)
        assert (await gateway.send_post()).status == 200
        proxy.set_steps(encode_head(200), tls_provider.port)
        await gateway.apply_config(proxy=egress_proxy, baseUrl=f"https://{tls_provider.address}/v1", ca=tls.ca_pem)
        assert (await gateway.send_post()).status == 200
        monkeypatch.setenv("https_proxy", f"http://me:p%40ss@{proxy.address}")
        for no_proxy in ("", "127.0.0.1"):
            monkeypatch.setenv("no_proxy", no_proxy)
            await gateway.apply_config(baseUrl=f"https://{tls_provider.address}/v1", ca=tls.ca_pem)
            assert (await gateway.send_post()).status == 200
        assert [(request.target, request.headers["proxy-authorization"]) for request in proxy.requests] == [
            (f"http://{gateway.provider.address}/api/v1/responses", "Bearer token"),
            (tls_provider.address, "Bearer token"),
            (tls_provider.address, f"Basic {base64.b64encode(b'me:p@ss').decode()}"),
        ]
        assert ["proxy-authorization" in request.headers for request in tls_provider.requests] == [False] * 3


async def test_untrusted_provider_certificate_fails_without_sending_request(gateway, tls, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    async with FakeUpstream(gateway.provider.get_steps, tls.server_context) as tls_provider:
        await gateway.apply_config(baseUrl=f"https://{tls_provider.address}/v1")
        assert (await gateway.send_post()).status == 502
        assert (await gateway.stop_agent(), tls_provider.requests) == (Usage(requests=1), [])
    assert "certificate" in gateway.report["last"]["message"]


async def test_invalid_config_is_rejected_and_previous_config_is_kept(gateway):
    for overrides, expected_message in (({"baseUrl": "example.com/v1"}, "baseUrl"), ({"key": "a\r\nb: c"}, "key")):
        with pytest.raises(ValueError, match=expected_message):
            await gateway.apply_config(**overrides)
    assert (await gateway.send_post()).status == 200
