"""The egress proxy with real Squid, pip and npm, in a network namespace that contains only the tests' servers."""

import ctypes
import http.client
import io
import json
import os
import random
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme

import dradar_operator
from dradar_operator.protocol.egress.policy import EgressPolicy, IndexRule
from dradar_operator.protocol.egress.tokens import MAX_TOKEN_BYTES, derive_signing_key, issue_token
from testbed import packages

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="a network namespace needs root")

CLONE_NEWNET = 0x40000000
POD_USER = 65532
ORIGIN_ADDRESS, LINK_LOCAL_ADDRESS = "203.0.113.7", "169.254.7.7"
DNS_RECORDS = {"loopback.test": "127.0.0.1", "link-local.test": LINK_LOCAL_ADDRESS}
TLS_KEY = b"the operator's TLS key"
OPEN_POLICY = EgressPolicy(hosts=("*",))
INDEX_POLICY = EgressPolicy(
    indexes=(IndexRule("https://index.test/py", "pypi"), IndexRule("https://index.test/js/", "npm")),
    blocked_packages=("Target_Project", "@team/target"),
)


def issue_test_token(policy, lifetime_seconds=600, tls_key=TLS_KEY):
    return issue_token(derive_signing_key(tls_key), policy, time.time() + lifetime_seconds)


def build_wheel(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        info = f"{name}-1.0.dist-info"
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return buffer.getvalue()


def generate_index_files():
    for name in ("helper_lib", "target_project"):
        file = f"{name}-1.0-py3-none-any.whl"
        yield f"/py/simple/{name.replace('_', '-')}/", f'<a href="/py/packages/ab/{file}">{file}</a>'.encode()
        yield f"/py/packages/ab/{file}", build_wheel(name)
    for base in ("helper", "target"):
        manifest = {"name": f"@team/{base}", "version": "1.0.0"}
        path = f"/js/@team/{base}/-/{base}-1.0.0.tgz"
        versions = {"1.0.0": {**manifest, "dist": {"tarball": f"https://index.test{path}"}}}
        yield f"/js/@team%2f{base}", json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions}).encode()
        buffer, content = io.BytesIO(), json.dumps(manifest).encode()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            member = tarfile.TarInfo("package/package.json")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        yield path, buffer.getvalue()


class QuietHttpHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_reply(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class OriginHandler(QuietHttpHandler):
    files = dict(generate_index_files())

    def do_GET(self):
        self.server.received.append(SimpleNamespace(path=self.path, headers=self.headers))
        if self.path == "/py/simple/moved/":
            self.send_reply(302, b"", {"Location": "https://index.test/py/simple/target-project/"})
        else:
            self.send_reply(200, self.files.get(self.path, b"hello"), {"Content-Type": "text/html"})


class FakeDnsHandler(socketserver.BaseRequestHandler):
    def handle(self):
        query, udp_socket = self.request
        end, labels = 12, []
        while length := query[end]:
            labels.append(query[end + 1 : end + 1 + length].decode())
            end += 1 + length
        name = ".".join(labels)
        self.server.received.append(name)
        is_ipv4_query = query[end + 1 : end + 3] == b"\0\1"
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, is_ipv4_query, 0, 0, 0, 0])
        record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + socket.inet_aton(DNS_RECORDS.get(name, ORIGIN_ADDRESS))
        udp_socket.sendto(header + query[12 : end + 5] + record * is_ipv4_query, self.client_address)


class FakeRelayHandler(QuietHttpHandler):
    """Terminates a client's TLS, and forwards its requests to Squid with an egress token."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tls_socket:
            FakeRelayHandler(tls_socket, self.client_address, self.server)

    def do_GET(self):
        response = send_proxy_request(
            f"https://{self.headers['Host']}{self.path}", issue_test_token(INDEX_POLICY), headers=dict(self.headers)
        )
        self.send_reply(response.status, response.body, {"Content-Type": response.headers["Content-Type"]})


def send_proxy_request(target, token, method="GET", headers=None, body=None):
    authorization = {"Proxy-Authorization": f"Bearer {token}"} if token else {}
    with closing(http.client.HTTPConnection("127.0.0.1", 3128, timeout=20)) as connection:
        connection.request(method, target, body, {**(headers or {}), **authorization})
        response = connection.getresponse()
        content = b"" if (method, response.status) == ("CONNECT", 200) else response.read()
        response.close()
    error = response.headers.get("X-Squid-Error", "").partition(" ")[0]
    return SimpleNamespace(status=response.status, headers=response.headers, body=content, error=error)


def is_denial(response):
    return (response.status, response.error) == (403, "ERR_ACCESS_DENIED") and response.body.startswith(b"Refused by")


@contextmanager
def enter_network_namespace():
    """Move this thread, and the threads and processes that it starts, into a new network namespace."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as original:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            script = f"link set lo up\naddress add {ORIGIN_ADDRESS} dev lo\naddress add {LINK_LOCAL_ADDRESS} dev lo\n"
            subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)
            yield
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


@contextmanager
def serve_in_thread(server, received, tls=None):
    server.received = received
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def create_server_context(authority, name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


@contextmanager
def run_squid(directory, authority):
    """Run the init container's program and then Squid, as the chart does."""
    package = Path(dradar_operator.__file__).parent
    for name in ("egress", "protocol"):
        shutil.copytree(package / name, directory / "dradar_operator" / name)
    (directory / "tls.key").write_bytes(TLS_KEY)
    (directory / "extra.conf").write_text("dns_nameservers 127.0.0.1\nshutdown_lifetime 0 seconds\n")
    authority.cert_pem.write_to_path(directory / "extra-ca.pem")
    (directory / "log").touch()
    for path in (directory, *directory.iterdir()):
        os.chown(path, POD_USER, POD_USER)
    process_options = {"user": POD_USER, "group": POD_USER, "cwd": directory, "env": {"PYTHONPATH": str(directory)}}
    python = directory / "python/bin/python3"
    prepare = [python, "-m", "dradar_operator.egress.prepare", directory / "tls.key", directory, directory]
    subprocess.run(prepare, check=True, **process_options)
    command = ["/usr/sbin/squid", "-N", "-d1", "-f", directory / "squid.conf", "-n", f"test{os.getpid()}"]
    with (
        (directory / "log").open("ab") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **process_options) as process,
    ):
        try:
            while "Accepting HTTP" not in (directory / "log").read_text():
                assert process.poll() is None, (directory / "log").read_text()
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def network():
    packages.ensure_debian_packages(["squid-openssl", "iproute2", "python3"])
    authority, requests, lookups = trustme.CA(), [], []
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # The tests' interpreter may be in a home directory that POD_USER cannot read.
        packages.install_conda_packages(directory / "python", [packages.PYTHON_SPEC], "--no-pyc")
        stack.enter_context(enter_network_namespace())
        stack.enter_context(serve_in_thread(socketserver.UDPServer(("127.0.0.1", 53), FakeDnsHandler), lookups))
        certificates = {
            80: None,
            443: create_server_context(authority, "index.test"),
            444: create_server_context(trustme.CA(), "index.test"),
        }
        for port, tls in certificates.items():
            stack.enter_context(serve_in_thread(ThreadingHTTPServer(("", port), OriginHandler), requests, tls))
        relay = stack.enter_context(serve_in_thread(ThreadingHTTPServer(("127.0.0.1", 8080), FakeRelayHandler), []))
        relay.tls = certificates[443]
        stack.enter_context(run_squid(directory, authority))
        yield SimpleNamespace(requests=requests, lookups=lookups, log=directory / "log", ca=directory / "extra-ca.pem")


@pytest.fixture(autouse=True)
def _empty_request_logs(network):
    network.requests.clear()
    network.lookups.clear()


def test_allowed_host_receives_request_without_token(network):
    token = issue_test_token(EgressPolicy(hosts=("*.site.test",)))
    response = send_proxy_request(
        "http://www.site.test/page?q=1", token, headers={"Authorization": "Bearer client", "X-Client": "1"}
    )
    assert (response.status, response.body) == (200, b"hello")
    [request] = network.requests
    assert (request.path, request.headers["Authorization"], request.headers["X-Client"]) == (
        "/page?q=1",
        "Bearer client",
        "1",
    )
    assert token not in str(request.headers)
    assert "www.site.test" in network.lookups


@pytest.mark.parametrize(("host", "pattern"), [("index.test", "INDEX.test"), (ORIGIN_ADDRESS, "203.0.113.0/24")])
def test_connect_tunnel_carries_client_tls(network, host, pattern):
    context = ssl.create_default_context(cafile=network.ca)
    context.check_hostname = False
    with closing(http.client.HTTPSConnection("127.0.0.1", 3128, context=context, timeout=20)) as connection:
        connection.set_tunnel(
            host, 443, {"Proxy-Authorization": f"Bearer {issue_test_token(EgressPolicy(hosts=(pattern,)))}"}
        )
        connection.request("GET", "/")
        assert connection.getresponse().read() == b"hello"


@pytest.mark.parametrize(
    ("create_token", "expected_reason"),
    [
        (lambda: None, b"no valid egress token"),
        (lambda: "not a token \xff", b"no valid egress token"),
        (lambda: issue_test_token(OPEN_POLICY, tls_key=b"another"), b"no valid egress token"),
        (lambda: issue_test_token(OPEN_POLICY, lifetime_seconds=-1), b"expired"),
        (lambda: issue_test_token(EgressPolicy()), b"does not allow this address"),
        (
            lambda: issue_test_token(EgressPolicy(hosts=("*.refused.test", "203.0.113.0/24"))),
            b"does not allow this address",
        ),
        (lambda: issue_test_token(INDEX_POLICY), b"does not allow this address"),
    ],
)
def test_denial_states_reason_and_sends_no_dns_query(network, create_token, expected_reason):
    for method, target in (("CONNECT", "refused.test:443"), ("GET", "http://refused.test/")):
        response = send_proxy_request(target, create_token(), method)
        assert is_denial(response)
        assert expected_reason in response.body
        assert b"<" not in response.body
    assert (network.lookups, network.requests) == ([], [])


def test_host_header_is_neither_routed_nor_resolved(network):
    assert (
        send_proxy_request(
            f"http://{ORIGIN_ADDRESS}/",
            issue_test_token(EgressPolicy(hosts=(ORIGIN_ADDRESS,))),
            headers={"Host": "other.test"},
        ).status
        == 200
    )
    assert (network.requests[0].headers["Host"], network.lookups) == (ORIGIN_ADDRESS, [])


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "0.0.0.0", "2130706433", "[::1]", "[::ffff:127.0.0.1]", LINK_LOCAL_ADDRESS, *DNS_RECORDS]
)
def test_loopback_and_link_local_addresses_are_always_denied(network, host):
    assert is_denial(send_proxy_request(f"http://{host}/", issue_test_token(OPEN_POLICY)))
    assert is_denial(send_proxy_request(f"{host}:80", issue_test_token(OPEN_POLICY), "CONNECT"))
    assert network.requests == []


def test_cache_manager_and_other_schemes_are_always_denied():
    for target in (
        f"http://{ORIGIN_ADDRESS}:3128/squid-internal-mgr/info",
        "cache_object://site.test/info",
        "ftp://site.test/",
    ):
        assert is_denial(send_proxy_request(target, issue_test_token(OPEN_POLICY)))


def test_token_appears_in_no_response_or_log(network):
    token = issue_test_token(OPEN_POLICY)
    responses = [
        send_proxy_request("http://site.test/", token, "TRACE", {"Max-Forwards": "0"}),
        send_proxy_request("http://site.test/", token, headers={"Content-Length": "many"}),
        send_proxy_request("http://site.test/", token, headers={"Expect": "unsupported"}),
        send_proxy_request("http://site.test:9/closed?secret", token),
    ]
    assert [response.status for response in responses] == [403, 411, 417, 503]
    assert all(len(response.body) < 100 for response in responses)
    send_proxy_request("http://site.test/", token)
    log = network.log.read_text()
    assert "site.test:9/closed" in log
    assert "secret" not in log
    assert token.partition(".")[2] not in log


def test_token_near_size_limit_is_enforced_completely():
    names = [random.Random(seed).randbytes(50).hex() for seed in range(600)]
    token = issue_test_token(
        EgressPolicy(tuple(f"{name[:60]}.test" for name in names[500:]), INDEX_POLICY.indexes, tuple(names[:500]))
    )
    assert len(token) > 0.85 * MAX_TOKEN_BYTES
    assert send_proxy_request(f"http://{names[-1][:60]}.test/", token).status == 200
    assert send_proxy_request("https://index.test/py/simple/other/", token).status == 200
    assert b"blocks this package" in send_proxy_request(f"https://index.test/py/simple/{names[499]}/", token).body


@pytest.mark.parametrize("url", ["https://index.test:444/", "https://another-name.test/"])
def test_index_with_invalid_certificate_receives_no_request(network, url):
    response = send_proxy_request(f"{url}file", issue_test_token(EgressPolicy(indexes=(IndexRule(url, "files"),))))
    assert (response.status, response.error, network.requests) == (503, "ERR_SECURE_CONNECT_FAIL", [])


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("index.test:443", {"method": "CONNECT"}),
        ("http://index.test/py/simple/helper-lib/", {}),
        ("https://me:secret@index.test/py/simple/helper-lib/", {}),
        ("https://index.test/py/simple/helper-lib/", {"method": "POST"}),
        ("https://index.test/py/simple/helper-lib/", {"body": b"data"}),
        ("https://index.test/py/simple/helper-lib/", {"body": [b"chunk"]}),
        ("https://index.test/py/simple/helper-lib/", {"headers": {"Authorization": "Basic eDp5"}}),
        ("https://index.test/py/simple/helper-lib/?x=1", {}),
        ("https://index.test/py/simple/helper-lib/../target-project/", {}),
        ("https://index.test/py/simple/%68elper-lib/", {}),
        ("https://index.test/js/@team%252fhelper", {}),
        ("https://index.test/js/@team%2Ftarget", {}),
    ],
)
def test_index_allows_only_plain_downloads(network, target, options):
    assert is_denial(send_proxy_request(target, issue_test_token(INDEX_POLICY), **options))
    assert network.requests == []


def test_index_receives_only_download_headers(network):
    headers = {"Accept": "text/html", "Cookie": "a=b", "X-Original-URL": "/py/simple/target-project/"}
    assert (
        send_proxy_request(
            "https://index.test/py/simple/helper-lib/", issue_test_token(INDEX_POLICY), headers=headers
        ).status
        == 200
    )
    assert set(network.requests[0].headers) == {"Accept", "Accept-Encoding", "Connection", "Host"}


def test_redirect_target_is_authorized_separately():
    redirect = send_proxy_request("https://index.test/py/simple/moved/", issue_test_token(INDEX_POLICY))
    assert redirect.status == 302
    assert is_denial(send_proxy_request(redirect.headers["Location"], issue_test_token(INDEX_POLICY)))


def run_package_manager(command, directory, network):
    env = {"PATH": os.environ["PATH"], "HOME": str(directory), "PIP_CONFIG_FILE": os.devnull}
    env |= {"https_proxy": "http://127.0.0.1:8080", "PIP_CERT": str(network.ca), "npm_config_cafile": str(network.ca)}
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True, timeout=120)


def test_pip_installs_dependency_but_not_blocked_package(network, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--target=.", "--disable-pip-version-check"]
    pip.append("--index-url=https://index.test/py/simple")
    allowed = run_package_manager([*pip, "helper.lib"], tmp_path, network)
    assert (tmp_path / "helper_lib-1.0.dist-info").is_dir(), allowed.stderr
    assert "No matching distribution" in run_package_manager([*pip, "target-project"], tmp_path, network).stderr
    assert is_denial(
        send_proxy_request(
            "https://index.test/py/packages/ab/target_project-1.0-py3-none-any.whl", issue_test_token(INDEX_POLICY)
        )
    )
    assert not any("target" in request.path for request in network.requests)


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_installs_dependency_but_not_blocked_package(network, tmp_path):
    npm = ["npm", "install", "--prefix=.", "--no-audit", "--no-update-notifier", "--registry=https://index.test/js/"]
    allowed = run_package_manager([*npm, "@team/helper"], tmp_path, network)
    assert (tmp_path / "node_modules/@team/helper/package.json").is_file(), allowed.stderr
    assert "E403" in run_package_manager([*npm, "@team/target"], tmp_path, network).stderr
    assert not any("target" in request.path for request in network.requests)
