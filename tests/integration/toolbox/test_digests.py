"""The `digests` program, against fake registries behind a fake proxy on the loopback interface."""

import hashlib
import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import trustme

from dradar_operator.protocol.image_references import DOCKER_HUB_HOST

BASIC_AUTHORIZATION = "Basic bWU6c2VjcmV0"
PROGRAM = "from dradar_operator.toolbox import digests as d; d.TIMEOUT_SECONDS = {}; d.run_with_secrets(d.main)"


def compute_digest(name, tag="latest"):
    return "sha256:" + hashlib.sha256(f"/v2/{name}/manifests/{tag}".encode()).hexdigest()


class FakeRegistryHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.hosts.append(self.path)
        if self.path.startswith("unresponsive."):
            self.rfile.read()
            return
        self.send_reply(200)
        try:
            with self.server.tls.wrap_socket(self.connection, server_side=True) as tls_socket:
                FakeRegistryHandler(tls_socket, self.client_address, self.server)
        except OSError:
            self.server.hosts.append("handshake failed")

    def do_GET(self):
        assert self.path.startswith("/token?")
        can_pull = "private" not in self.path or self.headers["Authorization"] == BASIC_AUTHORIZATION
        self.send_reply(200, body=json.dumps({"token": "yes" if can_pull else "no"}).encode())

    def do_HEAD(self):
        host, authorization = self.headers["Host"], self.headers["Authorization"]
        if host == "moved.test":
            self.send_reply(307, {"Location": f"https://bearer.test{self.path}"})
        elif host == "basic.test" and authorization != BASIC_AUTHORIZATION:
            self.send_reply(401, {"WWW-Authenticate": 'Basic realm="registry"'})
        elif host != "basic.test" and authorization != "Bearer yes":
            self.send_reply(401, {"WWW-Authenticate": 'Bearer realm="https://auth.test/token",service="a,b"'})
        elif "absent" in self.path or "image.index" not in self.headers["Accept"]:
            self.send_reply(404)
        else:
            digest = "sha256:" + hashlib.sha256(self.path.encode()).hexdigest()
            self.send_reply(200, {"Docker-Content-Digest": "junk" if "junk" in self.path else digest})

    def send_reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class FakeRegistryServer(ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture
def registries(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with FakeRegistryServer(("127.0.0.1", 0), FakeRegistryHandler) as server:
        server.hosts, server.tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        names = (DOCKER_HUB_HOST, "auth.test", "bearer.test", "basic.test", "moved.test")
        authority.issue_cert(*names).configure_cert(server.tls)
        env = {"https_proxy": f"http://127.0.0.1:{server.server_port}", "SSL_CERT_FILE": str(tmp_path / "ca.pem")}
        env["no_proxy"] = "10.0.0.0/8,fc00::/7,.cluster.local"

        def run_digests(*images, credential_hosts=(), stdin=None, timeout_seconds=60):
            auths = {host: {"username": "me", "password": "secret"} for host in credential_hosts}
            secrets = stdin or json.dumps({"pull": {".dockerconfigjson": json.dumps({"auths": auths})}})
            command = [sys.executable, "-c", PROGRAM.format(timeout_seconds), *images]
            return subprocess.run(command, input=secrets, env=env, capture_output=True, text=True, timeout=90)

        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(run_digests=run_digests, hosts=server.hosts)
        server.shutdown()


def test_digests_prints_digest_or_null_per_image(registries):
    expected = {
        "debian:12": compute_digest("library/debian", "12"),
        "bearer.test/private": compute_digest("private"),
        "basic.test/private": compute_digest("private"),
        "moved.test/public": compute_digest("public"),
        "moved.test/private": None,
        "team/private": None,
        "bearer.test/absent": None,
        "bearer.test/junk": None,
        "wrong-certificate.test/task": None,
        **{f"bearer.test/task:{tag}": compute_digest("task", tag) for tag in range(100)},
    }
    result = registries.run_digests(*expected, credential_hosts=("bearer.test", "basic.test", "moved.test"))
    assert (json.loads(result.stdout), result.stderr) == (expected, "")


def test_digests_skips_loopback_registries_and_pinned_images(registries):
    expected = dict.fromkeys(["localhost:5000/a", "127.0.0.2/a", "[::1]:5000/a", "registry.localhost/a"])
    expected[f"bearer.test/a@{compute_digest('a')}"] = compute_digest("a")
    assert (json.loads(registries.run_digests(*expected).stdout), registries.hosts) == (expected, [])


def test_digests_prints_null_on_timeout(registries):
    assert json.loads(registries.run_digests("unresponsive.test/a", timeout_seconds=0.3).stdout) == {
        "unresponsive.test/a": None
    }


def test_digests_reports_invalid_stdin_in_one_line(registries):
    result = registries.run_digests("debian", stdin="[secret]")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("Standard input must be")
