"""RadarClient, over real sockets to a server with a scripted response."""

import asyncio
import contextlib
import json
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from dradar_operator.campaigns.run.responses.json_fields import ContractError
from dradar_operator.campaigns.run.service import client as client_module
from dradar_operator.campaigns.run.service.client import resolve_api_url
from dradar_operator.campaigns.run.service.identity import ScoringIdentity

IDENTITY = ScoringIdentity("42", "the-scoring-key")
AUTHORITY = trustme.CA()
TLS_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
AUTHORITY.issue_cert("127.0.0.1").configure_cert(TLS_CONTEXT)


def build_response(status=200, *headers, body="", length=None):
    head = [f"HTTP/1.1 {status} -", f"Content-Length: {length or len(body)}", "Connection: close", *headers]
    return "\r\n".join([*head, "", body]).encode()


@pytest.fixture
async def scripted_server(client_factory):
    """A function that starts a server with a fixed response, and returns its client and request heads."""
    async with contextlib.AsyncExitStack() as stack:

        async def start_server(raw_response, *, is_trusted=True):
            async def handle_connection(reader, writer):
                with contextlib.closing(writer):
                    request_heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
                    writer.write(raw_response)

            request_heads = []
            server = await stack.enter_async_context(
                await asyncio.start_server(handle_connection, "127.0.0.1", ssl=TLS_CONTEXT)
            )
            url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            return client_factory(url, AUTHORITY.cert_pem.bytes().decode() if is_trusted else ""), request_heads

        yield start_server


@pytest.mark.parametrize(
    "url",
    [
        "http://dradar.invalid/a",
        "//other.invalid/a",
        "https://dradar.invalid:8/a",
        "https://me@dradar.invalid/a",
        "https://[x",
    ],
)
def test_resolve_api_url_rejects_other_origin(url):
    api_url = "https://dradar.invalid"
    assert resolve_api_url(api_url, "/a") == resolve_api_url(api_url, "https://dradar.invalid/a")
    with pytest.raises(ContractError, match=r"not HTTPS on dradar\.invalid"):
        resolve_api_url(api_url, url)


@pytest.mark.parametrize("raw_response", [b"", b"nonsense\r\n\r\n", build_response(body="{", length=99)])
async def test_malformed_response_has_no_status_and_is_not_retried(scripted_server, raw_response):
    client, request_heads = await scripted_server(raw_response)
    assert ((await client.fetch_from_api("/")).status, len(request_heads)) == (0, 1)


async def test_refused_connection_has_no_status(client_factory):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        response = await client_factory(f"https://127.0.0.1:{unlistening_socket.getsockname()[1]}").fetch_from_api("/")
    assert response.format_summary().startswith("no response (127.0.0.1")


async def test_untrusted_server_receives_no_request(scripted_server):
    client, request_heads = await scripted_server(build_response(), is_trusted=False)
    assert "CERTIFICATE_VERIFY_FAILED" in (await client.look_up_execution("id", IDENTITY, 30)).transport_error
    assert request_heads == []


async def test_oversized_response_is_transport_error(scripted_server, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_RESPONSE_BYTES", 10)
    client, _ = await scripted_server(build_response(body="x" * 11))
    assert "larger than 10 bytes" in (await client.fetch_from_api("/")).transport_error


async def test_redirect_is_not_followed(scripted_server):
    client, request_heads = await scripted_server(build_response(307, "Location: /elsewhere"))
    assert ((await client.look_up_execution("id", IDENTITY, 30)).status, len(request_heads)) == (307, 1)


async def test_authorization_and_cookies_do_not_carry_over(scripted_server):
    client, request_heads = await scripted_server(build_response(200, "Set-Cookie: session=mine; Path=/"))
    await client.look_up_execution("id", IDENTITY, 30)
    await client.fetch_from_api("/")
    assert "Authorization: DRadar-Scoring 42:the-scoring-key\r\n" in request_heads[0]
    assert [name for name in ("authorization", "cookie") if name in request_heads[1].lower()] == []


@pytest.mark.parametrize(
    ("header", "body", "seconds"),
    [
        ("120", "", 120),
        ("-5", "", 0),
        ("9" * 400, "", 3650 * 86_400),
        ("10", '{"retry_after_seconds": 30}', 30),
        ("nan", "", None),
        ("soon", "", None),
    ],
    ids=lambda value: str(value)[:12],
)
async def test_retry_at_is_latest_of_header_and_body(scripted_server, header, body, seconds):
    client, _ = await scripted_server(build_response(429, f"Retry-After: {header}", body=body))
    response = await client.fetch_from_api("/")
    assert response.retry_at == (None if seconds is None else response.received_at + timedelta(seconds=seconds))


@pytest.mark.parametrize(
    "date", ["Tue, 01 Jan 2030 12:00:00 GMT", "Tuesday, 01-Jan-30 12:00:00 GMT", "Tue Jan  1 12:00:00 2030"]
)
async def test_retry_after_accepts_every_http_date_format(scripted_server, date):
    client, _ = await scripted_server(build_response(503, f"Retry-After: {date}"))
    assert (await client.fetch_from_api("/")).retry_at == datetime(2030, 1, 1, 12, tzinfo=UTC)


async def test_fetch_from_api_keeps_query_of_url(client):
    response = await client.fetch_from_api("/api/v2/agent/recommendation?library=tb4", {"harness": "codex"})
    assert json.loads(response.content)["library"] == "tb4"
