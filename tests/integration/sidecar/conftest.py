"""A local task Pod: the real launcher as a subprocess, and the real sidecar connected to the controller over TLS."""

import asyncio
import contextlib
import shutil
import ssl
import subprocess
from types import SimpleNamespace

import pytest
import trustme

from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.sandbox.connections import POD_UID_CLAIM, SidecarRegistry
from dradar_operator.controller.task.pod_builder import LAUNCHER, TOKEN_AUDIENCE
from dradar_operator.sidecar.directories import Directories
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.proxy_servers import ListenPorts
from dradar_operator.sidecar.rpc.connection import ControllerConnection
from dradar_operator.sidecar.rpc.handler import RpcHandler

INSTALLED_SHELLS = [shell for shell in ("dash", "bash --posix", "busybox sh") if shutil.which(shell.split()[0])]
TEST_LIMITS = OutputLimits(max_stream_bytes=3 << 20, max_snapshot_bytes=1 << 20, max_snapshot_entries=100)
POD_UID = "pod-uid"


class FakeTokenReviewApi:
    """Authenticates every token, as the Pod whose UID is the token."""

    async def request_json(self, _method, _path, review):
        user = {"extra": {POD_UID_CLAIM: [review["spec"]["token"]]}}
        return {"status": {"authenticated": True, "audiences": [TOKEN_AUDIENCE], "user": user}}


class LocalPod:
    def __init__(self, root, shell, registry: SidecarRegistry, controller_address, ca_pem):
        self.directories = Directories(*(root / name for name in ("tools", "out box", "private", "inputs")))
        self.workdir, self.control_directory = root / "work", self.directories.tools / "control"
        for directory in (*vars(self.directories).values(), self.workdir):
            directory.mkdir()
        token_file = root / "token"
        token_file.write_text(POD_UID)
        self.ports = ListenPorts(0, 0)
        self.registry, self.sandbox = registry, Sandbox(registry, POD_UID, str(self.workdir))
        self._shell, self._connection_arguments = shell, (controller_address, ca_pem, token_file)

    def start_launcher(self):
        command = [*self._shell.split(), "-c", LAUNCHER, "launcher", self.control_directory]
        self.launcher = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def kill_launcher(self):
        self.launcher.kill()
        self.launcher.wait()

    async def start_sidecar(self, **limits):
        self.handler = RpcHandler(self.directories, TEST_LIMITS._replace(**limits), self.ports)
        await self.handler.start()
        self.connection_task = asyncio.create_task(
            ControllerConnection(self.handler, *self._connection_arguments).serve_forever()
        )

    async def crash_sidecar(self):
        self.connection_task.cancel()
        await asyncio.wait([self.connection_task])
        await self.handler.close()
        await self.handler.jobs.wait_for_results()

    async def restart_sidecar(self, **limits):
        await self.crash_sidecar()
        await self.start_sidecar(**limits)

    def drop_connection(self):
        self.registry.disconnect(POD_UID)

    async def send_request(self, op, **fields):
        """Call the handler directly, so that its exceptions propagate."""
        return (await self.handler.handle_request({"op": op, **fields}, b""))[0]

    async def start_listener(self, port_name, op, **fields):
        """Send a request that binds a free port, and make later sidecar processes bind the same port."""
        port = (await self.send_request(op, **fields))["port"]
        self.ports = self.ports._replace(**{port_name: port})
        return port

    def start_shell_job(self, name, script, *args, **options):
        """Return a future of the job's result."""
        return asyncio.ensure_future(self.sandbox.run_job(name, ["/bin/sh", "-c", script, name, *args], **options))

    async def read_stdout(self, result):
        return await self.sandbox.read_file(result.stdout, "TooLarge")

    async def wait_until(self, predicate):
        async with asyncio.timeout(20):
            while not predicate():  # noqa: ASYNC110 (other processes change the predicate's value)
                await asyncio.sleep(0.005)

    async def wait_for_file(self, name):
        await self.wait_until((self.workdir / name).exists)

    async def close(self):
        await self.crash_sidecar()
        if self.launcher.poll() is None:
            container_id = self.handler.jobs.container_id
            with contextlib.suppress(OSError), (self.control_directory / "commands").open("r+b", buffering=0) as fifo:
                fifo.write(f"kill {container_id} -\nquit {container_id} -\n".encode())
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.launcher.wait(0.2)
        self.kill_launcher()


@pytest.fixture(scope="session")
def tls():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return SimpleNamespace(server_context=context, ca_pem=authority.cert_pem.bytes().decode())


@pytest.fixture
def shell():
    return "sh"


def pytest_generate_tests(metafunc):
    if metafunc.module.__name__.endswith("test_launcher"):
        metafunc.parametrize("shell", INSTALLED_SHELLS)


@pytest.fixture
async def pod(tmp_path, shell, tls):
    registry = SidecarRegistry(FakeTokenReviewApi())
    async with await asyncio.start_server(registry.serve, "127.0.0.1", 0, ssl=tls.server_context) as server:
        pod = LocalPod(tmp_path, shell, registry, f"127.0.0.1:{server.sockets[0].getsockname()[1]}", tls.ca_pem)
        pod.start_launcher()
        await pod.start_sidecar()
        await pod.sandbox.get_container_id()
        yield pod
        await pod.close()
        await pod.wait_until(lambda: not pod.sandbox.is_connected)
        registry.close()
