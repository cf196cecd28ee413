"""The script that reads an image's manifest, run against a fake registry."""

import asyncio
import json
import ssl
import sys

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer as HttpServer

from dradar_operator.campaigns.run.pod.scripts import read_script
from fakes.canonical import compute_sha256

SOURCE = read_script("resolve_manifest")
CONFIG_DIGEST = "sha256:" + "c" * 64


def compute_digest(content):
    return f"sha256:{compute_sha256(content)}"


MANIFEST = json.dumps({"config": {"digest": CONFIG_DIGEST}}).encode()
INDEX = json.dumps(
    {
        "manifests": [
            {"digest": compute_digest(b"arm"), "platform": {"os": "linux", "architecture": "arm64"}},
            {"digest": compute_digest(MANIFEST), "platform": {"os": "linux", "architecture": "amd64"}},
        ]
    }
).encode()
MANIFESTS = {compute_digest(MANIFEST): MANIFEST, compute_digest(INDEX): INDEX, compute_digest(b"arm"): MANIFEST}


@pytest.fixture
async def script_runner(tmp_path):
    """Run the script against a registry that requires an anonymous bearer token, as public ones do."""

    async def serve_manifest(request):
        if request.headers.get("Authorization") != "Bearer repository:team/task:pull":
            challenge = f'Bearer realm="{request.url.origin()}/token",scope="repository:team/task:pull"'
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": challenge})
        if content := MANIFESTS.get(request.match_info["digest"]):
            return web.Response(body=content)
        raise web.HTTPNotFound

    async def serve_token(request):
        return web.json_response({"token": request.query["scope"]})

    application = web.Application()
    application.add_routes(
        [web.get("/v2/team/task/manifests/{digest}", serve_manifest), web.get("/token", serve_token)]
    )
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = HttpServer(application)
    await server.start_server(ssl=tls)

    async def run_script(digest, architecture="amd64"):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-c", SOURCE, str(server.make_url("/v2/team/task")), digest, "linux", architecture),
            env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        return process.returncode, output.decode()

    yield run_script
    await server.close()


@pytest.mark.parametrize("documents", [[MANIFEST], [INDEX, MANIFEST]], ids=["manifest", "index"])
async def test_script_prints_digests_from_reference_to_config(script_runner, documents):
    exit_code, output = await script_runner(compute_digest(documents[0]))
    assert (exit_code, json.loads(output)) == (0, [*map(compute_digest, documents), CONFIG_DIGEST])


@pytest.mark.parametrize(
    ("digest", "architecture", "message"),
    [
        (compute_digest(INDEX), "arm64", f"expected manifest {compute_digest(b'arm')}"),
        (compute_digest(INDEX), "s390x", "no manifest for linux/s390x"),
        (compute_digest(b"absent"), "amd64", "404"),
    ],
)
async def test_script_prints_one_line_on_failure(script_runner, digest, architecture, message):
    exit_code, output = await script_runner(digest, architecture)
    assert (exit_code, len(output.splitlines())) == (1, 1)
    assert message in output
