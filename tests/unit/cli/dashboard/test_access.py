"""The dashboard's access control and startup."""

import asyncio
import queue
import re
import signal
import webbrowser
from pathlib import Path

import aiohttp
import pytest

from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.dashboard.launcher import serve_dashboard
from dradar_operator.cli.errors import CommandError


async def test_request_without_valid_token_or_cookie_is_forbidden(client):
    invalid_logins = [client.login_url.with_query(token=token) for token in ("", "guess", "é")]
    async with aiohttp.ClientSession() as anonymous_session:
        for url in (client.base_url, client.base_url / "style.css", client.login_url.with_query(None), *invalid_logins):
            async with anonymous_session.get(url, headers={"Cookie": "dradar=guess"}) as response:
                assert (response.status, response.cookies) == (403, {})


async def test_cookie_is_http_only_same_site_and_scoped_to_random_path(client):
    assert client.login_url.host == "127.0.0.1"
    assert (client.cookie["httponly"], client.cookie["samesite"]) == (True, "Strict")
    assert re.fullmatch(r"/[-\w]{16}/", client.cookie["path"])


async def test_only_loopback_host_header_is_accepted(client):
    for host, expected_status in (("localhost:9", 200), ("rebound.test", 403), ("localhost.rebound.test", 403)):
        for url in (client.login_url, client.base_url):
            async with client.session.get(url, headers={"Host": host}) as response:
                assert response.status == expected_status
                assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")


async def test_only_get_method_is_accepted(client):
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        async with client.session.request(method, client.base_url) as response:
            assert response.status == 405


async def test_browser_receives_token_through_private_file(evidence_api, monkeypatch, capsys):
    browser_arguments = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", browser_arguments.put)
    server_task = asyncio.create_task(serve_dashboard(ClusterSession(evidence_api.kube, "team"), 0, True))
    argument = await asyncio.to_thread(browser_arguments.get, timeout=10)
    [login_url] = re.findall(r"http://\S+", capsys.readouterr().out)
    redirect_file = Path(argument.removeprefix("file://"))
    assert login_url.partition("token=")[2] not in argument
    assert login_url in await asyncio.to_thread(redirect_file.read_text)
    assert redirect_file.parent.stat().st_mode & 0o077 == 0
    signal.raise_signal(signal.SIGINT)
    await server_task
    assert not redirect_file.parent.exists()


async def test_listen_error_names_port_and_cause(evidence_api):
    for port, cause in ((evidence_api.api_server.port, "Address already in use"), (70000, "no such port")):
        with pytest.raises(CommandError, match=f"port {port}: {cause}"):
            await serve_dashboard(ClusterSession(evidence_api.kube, "team"), port, False)
