"""The relay, between a raw HTTP client and a scripted egress proxy."""

import ssl

import pytest

from dradar_operator.protocol.mounts import EGRESS_CA_FILE
from dradar_operator.sidecar.relay import traffic_log
from tests.support.fake_upstream import (
    FakeUpstream,
    connect_and_send,
    encode_head,
    encode_request,
    encode_response,
    fetch_response,
    read_head,
    read_response,
)


def get_proxy_steps(request):
    if "denied" in request.target:
        return [encode_response(403, str(request.headers).encode(), x_squid_error="ERR_ACCESS_DENIED 0")]
    if "down" in request.target:
        return [encode_response(503, b"", x_squid_error="ERR_CONNECT_FAIL 111")]
    if request.method == "CONNECT":
        return [encode_head(200) + b"hello"]
    return [encode_response(403 if "private" in request.target else 200, request.target.encode() + request.body)]


@pytest.fixture
async def proxy():
    async with FakeUpstream(get_proxy_steps) as proxy:
        yield proxy


async def enter_phase(pod, proxy, phase, *intercept):
    fields = {"phase": phase, "proxy": proxy.address, "pass": f"token-{phase}", "intercept": intercept}
    return await pod.start_listener("relay", "egress", **fields)


async def test_relay_forwards_with_token_and_never_reveals_it(pod, proxy):
    assert await pod.send_request("traffic") == {}
    port = await enter_phase(pod, proxy, "agent")
    cases = [
        (200, encode_request("POST", "http://B.test/x?y", b"body", proxy_authorization="Bearer client-token")),
        (200, encode_request("CONNECT", "a.test:443")),
        (403, encode_request("GET", "http://private.test/")),
        (403, encode_request("CONNECT", "denied.test:443")),
        (403, encode_request("GET", "http://b.test/denied?token=1")),
        (503, encode_request("CONNECT", "down.test:443")),
        (400, encode_request("TRACE", "http://b.test/")),
        (400, encode_request("GET", "/not-a-url")),
    ]
    responses = [await fetch_response(port, data) for _, data in cases]
    assert [response.status for response in responses] == [status for status, _ in cases]
    assert (responses[0].body, proxy.requests[0].headers["host"]) == (b"http://B.test/x?ybody", "B.test")
    assert [request.headers["proxy-authorization"] for request in proxy.requests] == ["Bearer token-agent"] * 6
    assert "token-agent" not in str(responses)
    assert await pod.send_request("traffic") == {
        "agent": {
            "reached": ["b.test", "a.test", "private.test"],
            "refused": ["denied.test", "b.test/denied", "down.test (unreachable)"],
        }
    }


async def test_phase_change_closes_tunnels_and_replayed_phase_is_ignored(pod, proxy):
    port = await enter_phase(pod, proxy, "install")
    async with connect_and_send(port, encode_request("CONNECT", "a.test:443")) as (reader, writer):
        await reader.readuntil(b"hello")
        await enter_phase(pod, proxy, "install")
        writer.write(encode_request("GET", "/through"))
        assert (await read_response(reader)).body == b"/through"
        await enter_phase(pod, proxy, "agent")
        assert await reader.read() == b""
    await pod.restart_sidecar()
    await enter_phase(pod, proxy, "install")
    await fetch_response(port, encode_request("GET", "http://b.test/"))
    assert proxy.requests[-1].headers["proxy-authorization"] == "Bearer token-agent"
    assert [phase["reached"] for phase in (await pod.send_request("traffic")).values()] == [["a.test"], ["b.test"]]


async def test_pipelined_requests_are_ordered_and_traffic_log_is_bounded(pod, proxy, monkeypatch):
    monkeypatch.setattr(traffic_log, "MAX_DESTINATIONS", 3)
    urls = [f"http://{number}.test/" for number in range(5)]
    async with connect_and_send(
        await enter_phase(pod, proxy, "agent"), b"".join(encode_request("GET", url) for url in urls)
    ) as (reader, _):
        assert [(await read_response(reader)).body.decode() for _ in urls] == urls
    assert (await pod.send_request("traffic"))["agent"]["reached"] == ["0.test", "1.test", "2.test"]


async def test_proxy_failure_is_not_recorded_as_refusal(pod):
    async with FakeUpstream(lambda _: [None]) as proxy:
        port = await enter_phase(pod, proxy, "agent")
        assert (await fetch_response(port, encode_request("CONNECT", "a.test:443"))).status == 502
        proxy.set_steps(encode_response(407, b""))
        assert (await fetch_response(port, encode_request("GET", "http://a.test/"))).status == 502
    assert (await fetch_response(port, encode_request("GET", "http://a.test/"))).status == 502
    assert await pod.send_request("traffic") == {"agent": {"reached": [], "refused": [], "proxyFailures": 3}}


async def test_intercepted_host_exposes_paths_to_proxy_and_reuses_ca(pod, proxy):
    await enter_phase(pod, proxy, "install", "other.test")
    tls_context = ssl.create_default_context(cafile=pod.directories.tools / EGRESS_CA_FILE)
    tls_context.verify_flags |= ssl.VERIFY_X509_STRICT
    assert len(tls_context.get_ca_certs()) > 1
    port = await enter_phase(pod, proxy, "agent", "Index.test")
    await pod.restart_sidecar()
    async with connect_and_send(port, encode_request("CONNECT", "index.test:443")) as (reader, writer):
        await read_head(reader)
        await writer.start_tls(tls_context, server_hostname="index.test")
        writer.write(
            encode_request("GET", "/simple/a/", host="elsewhere.test") + encode_request("GET", "/simple/denied/")
        )
        assert (await read_response(reader)).body == b"https://index.test/simple/a/"
        assert (await read_response(reader)).status == 403
    assert proxy.requests[0].headers["host"] == "index.test"
    assert (await pod.send_request("traffic"))["agent"] == {
        "reached": ["index.test"],
        "refused": ["index.test/simple/denied/"],
    }


async def test_invalid_phase_keeps_current_phase(pod, proxy):
    await enter_phase(pod, proxy, "install")
    with pytest.raises(ValueError, match="intercept: expected a host name"):
        await enter_phase(pod, proxy, "agent", "a.test,DNS:b.test")
    assert list(await pod.send_request("traffic")) == ["install"]
