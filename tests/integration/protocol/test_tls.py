"""TLS clients accept a CA without the key usage extension, which `openssl req` omits and Python requires."""

import asyncio
import contextlib
import json
import os
import ssl
import subprocess
import sys

import pytest
from aiohttp import web

from dradar_operator.cli.client import kubeconfig
from dradar_operator.controller.runtime.kopf_adapter import KopfConnectionInfo
from dradar_operator.kube.client import KubeClient
from dradar_operator.protocol.tls import create_client_context


def issue_certificate(directory, name, *options):
    command = "openssl req -config /dev/null -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    output_options = ("-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem")
    subprocess.run([*command.split(), *output_options, *options], cwd=directory, check=True, capture_output=True)
    return directory / f"{name}.pem"


@pytest.fixture
def ca_file(tmp_path):
    return issue_certificate(tmp_path, "ca", "-addext", "basicConstraints=critical,CA:TRUE")


@pytest.fixture
async def port(tmp_path, ca_file):
    async def handle_request(_request):
        return web.json_response({"reached": True})

    leaf = issue_certificate(
        tmp_path, "leaf", "-CA", ca_file, "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"
    )
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(leaf, tmp_path / "leaf.key")
    await (runner := web.ServerRunner(web.Server(handle_request))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    yield runner.addresses[0][1]
    await runner.cleanup()


async def can_connect(context, port, name="127.0.0.1"):
    with contextlib.suppress(ssl.SSLCertVerificationError):
        _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=context, server_hostname=name)
        writer.close()
        await writer.wait_closed()
        return True
    return False


async def test_client_context_accepts_ca_without_key_usage_and_still_verifies_chain_and_name(ca_file, port):
    assert not await can_connect(ssl.create_default_context(cafile=ca_file), port)
    assert await can_connect(create_client_context(cafile=ca_file), port)
    assert not await can_connect(create_client_context(cafile=ca_file), port, "other.test")
    assert not await can_connect(create_client_context(), port)


async def test_watch_client_accepts_ca_without_key_usage(ca_file, port):
    assert await can_connect(KopfConnectionInfo(server="", ca_path=ca_file).as_ssl_context(), port)


async def test_cli_accepts_ca_without_key_usage(tmp_path, ca_file, port):
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(ca_file)}
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "users": [{"name": "c", "user": {"token": "t"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
    }
    (file := tmp_path / "config").write_text(json.dumps(config))
    client, _ = await kubeconfig.create_api_client(file, None)
    async with client:
        assert await KubeClient(client).request_json("GET", "/") == {"reached": True}


async def test_sidecar_interpreter_accepts_ca_without_key_usage(ca_file, port, pytestconfig):
    code = f"import http.client; http.client.HTTPSConnection('127.0.0.1', {port}).connect()"
    env = os.environ | {"SSL_CERT_FILE": str(ca_file), "PYTHONPATH": str(pytestconfig.rootpath / "images/sidecar")}
    helper = await asyncio.create_subprocess_exec(sys.executable, "-c", code, env=env)
    assert await helper.wait() == 0
