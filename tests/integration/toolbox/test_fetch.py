"""The `fetch` program with real Git, against repositories that the tests serve."""

import base64
import json
import os
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

PASSWORD = 'it\'s $a \\ "secret"'
ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
FILES = {
    "tasks/one/.gitattributes": b"hidden export-ignore\nstamp export-subst\nstamp eol=crlf\n",
    "tasks/one/hidden": b"kept",
    "tasks/one/stamp": b"$Format:%H$\n",
    "tasks/one/run é.sh": b"#!/bin/sh\n",
    "tasks/two/large": bytes(range(256)) * 1000,
    "tasks/two/empty": b"",
    "tasks/notes": b"a file beside the directories",
    "heavy/model.bin": b"version https://lfs.example/spec/v1\noid sha256:" + b"a" * 64 + b"\nsize 12\n",
}


class GitHttpHandler(SimpleHTTPRequestHandler):
    """The first segment of the URL's path selects the server type."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        _, server_type, target = self.path.split("/", 2)
        authorization = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if server_type == "dumb":
            self.path = f"/{target}"
            super().do_GET()
        elif server_type == "moved":
            self.send_reply(302, {"Location": f"http://localhost:{self.server.server_port}/private/{target}"})
        elif server_type == "private" and self.headers["Authorization"] != authorization:
            self.send_reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
        else:
            self.run_http_backend(target, protocol="" if server_type == "refs-only" else self.headers["Git-Protocol"])

    def do_POST(self):
        self.do_GET()

    def run_http_backend(self, target, protocol):
        path, _, query = target.partition("?")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.bodies.append(body)
        env = {**ENV, "GIT_PROJECT_ROOT": self.directory, "GIT_HTTP_EXPORT_ALL": "1", "GIT_PROTOCOL": protocol}
        env |= {"PATH_INFO": f"/{path}", "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        env["CONTENT_TYPE"] = self.headers["Content-Type"] or ""
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_reply(int(headers.pop("Status", "200")[:3]), headers, content)

    def send_reply(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    worktree = tmp_path_factory.mktemp("work")

    def run_git(*arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
        return subprocess.run(command, cwd=worktree, env=ENV, check=True, capture_output=True, text=True).stdout.strip()

    for path, content in FILES.items():
        (worktree / path).parent.mkdir(parents=True, exist_ok=True)
        (worktree / path).write_bytes(content)
    (worktree / "tasks/one/run é.sh").chmod(0o755)
    (worktree / "tasks/one/link").symlink_to("../two/large")
    run_git("init")
    run_git("add", ".")
    run_git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/library")
    run_git("commit", "-m", "pinned")
    commit = run_git("rev-parse", "HEAD")
    run_git("rm", "-rf", "tasks/two")
    run_git("commit", "-m", "later")
    run_git("clone", "--bare", ".", "repo.git")
    run_git("-C", "repo.git", "update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(GitHttpHandler, directory=str(worktree))) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", commit=commit, bodies=server.bodies)
        server.shutdown()


@pytest.fixture
def fetch(remote, tmp_path):
    def run_fetch(server_type="smart", path="tasks", patterns=(), password=None, url=None, commit=remote.commit):
        output = tmp_path / "tree.tar.gz"
        output.unlink(missing_ok=True)
        secrets = json.dumps({"git": {"username": "me", "password": password}} if password is not None else {})
        arguments = [url or f"{remote.url}/{server_type}/repo.git", commit, path, output, *patterns]
        command = [sys.executable, "-m", "dradar_operator.toolbox.fetch", *arguments]
        result = subprocess.run(command, input=secrets, env=ENV, capture_output=True, text=True, timeout=60)
        assert (result.returncode, output.exists(), len(result.stderr.splitlines())) in ((0, True, 0), (1, False, 1))
        return SimpleNamespace(output=output, error=result.stderr)

    return run_fetch


def test_fetch_archives_tree_as_committed_without_history(fetch, remote):
    remote.bodies.clear()
    with tarfile.open(fetch(path="./tasks/").output) as tar:
        files = {f"tasks/{member.name}": tar.extractfile(member).read() for member in tar if member.isfile()}
        assert files == {path: content for path, content in FILES.items() if path.startswith("tasks/")}
        assert [tar.getmember(name).mode for name in ("one", "one/run é.sh", "one/stamp")] == [0o755, 0o755, 0o644]
        assert tar.getmember("one/link").linkname == "../two/large"
    assert all(b"deepen 1" in body for body in remote.bodies if b"want " in body)


@pytest.mark.parametrize(
    "options",
    [{"server_type": "dumb"}, {"server_type": "refs-only"}, {"server_type": "private", "password": PASSWORD + "\r\n"}],
)
def test_fetch_writes_identical_archive_for_every_server_type(fetch, options):
    expected = fetch().output.read_bytes()
    assert fetch(**options).output.read_bytes() == expected


def test_fetch_selects_top_level_directories_and_ignores_unsupported_entries_elsewhere(fetch):
    with tarfile.open(fetch(patterns=["t?o", "notes"]).output) as tar:
        assert tar.getnames() == ["two", "two/empty", "two/large"]
    with tarfile.open(fetch(path="", patterns=["tasks"]).output) as tar:
        assert "tasks/notes" in tar.getnames()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"path": "heavy"}, "Git LFS files are not fetched: model.bin"),
        ({"path": ""}, "Submodules are not fetched: vendor/library"),
        ({"path": "vendor/library"}, "cannot be inside a submodule"),
        ({"path": "tasks/notes"}, "has no directory tasks/notes"),
        ({"path": "../tasks"}, "has no directory ../tasks"),
        ({"patterns": ["three"]}, "No directory matches three"),
        ({"commit": "main"}, "not a full commit ID"),
        ({"commit": "2" * 40}, "has no commit 2222"),
        ({"server_type": "smart/absent"}, "not found"),
        ({"server_type": "private"}, "name a Secret"),
        ({"server_type": "private", "password": "wrong-secret"}, "rejects the Secret's"),
        ({"server_type": "private", "password": ""}, "Secret git needs the keys"),
        ({"server_type": "moved", "password": PASSWORD}, "redirects to another host"),
        ({"url": "file:///repo.git"}, "must be http(s)"),
        ({"url": "http://me:wrong-secret@127.0.0.1/repo.git"}, "Put credentials in a Secret"),
    ],
)
def test_fetch_reports_failure_cause_in_one_line(fetch, options, expected_message):
    error = fetch(**options).error
    assert expected_message in error
    assert "secret" not in error
