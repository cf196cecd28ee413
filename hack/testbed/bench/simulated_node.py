"""A Kubernetes node that runs no containers. Each Pod gets a `FakeSidecar`, which connects to the real operator.

This program runs in a Pod of the operator's image. `POST /hold?from=N` prevents the agents of the tasks numbered N and
higher from exiting. `GET /held?since=T` counts the held agents that the operator requested after the Unix time T.
"""

import asyncio
import contextlib
import json
import math
import ssl
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

from dradar_operator.concurrency.clock import Clock
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.protocol import mounts
from dradar_operator.protocol.messages import RpcRequest
from dradar_operator.sidecar.rpc.connection import ControllerConnection
from fakes.sidecar import AgentExit, FakeContainer, FakeNetwork, FakeSidecar

NAME = "simulated"
PORT = 8080
AGENT_SECONDS = 1
HEARTBEAT_SECONDS = 10

_SERVICE_ACCOUNT_DIRECTORY = Path("/var/run/secrets/kubernetes.io/serviceaccount")

type Json = dict[str, Any]


class AgentHold:
    """Prevents the agents of the tasks numbered `first_task_number` and higher from exiting."""

    def __init__(self) -> None:
        self.first_task_number = math.inf
        self.released = asyncio.Event()
        self.request_times: dict[int, float] = {}
        """Maps a held task's number to the time of the operator's latest request to run its agent."""

    async def handle_hold(self, request: web.Request) -> web.Response:
        self.released.set()
        self.first_task_number, self.released, self.request_times = float(request.query["from"]), asyncio.Event(), {}
        return web.json_response({})

    async def handle_held(self, request: web.Request) -> web.Response:
        since = float(request.query["since"])
        request_times = [request_time for request_time in self.request_times.values() if request_time > since]
        return web.json_response({"count": len(request_times), "last": max(request_times, default=0)})


class BenchmarkContainer(FakeContainer):
    """A task container in which every job succeeds and the trial passes."""

    def __init__(self, root: Path, hold: AgentHold, task_number: int) -> None:
        super().__init__(root)
        self._hold = hold
        self._task_number = task_number
        self.write_file(f"{mounts.OUTBOX_DIR}/verifier/verifier/reward.txt", b"1\n")

    @property
    def _is_held(self) -> bool:
        return self._task_number >= self._hold.first_task_number

    def observe_request(self, request: RpcRequest) -> None:
        if request["op"] == "run" and request["name"] == AGENT_JOB and self._is_held:
            self._hold.request_times[self._task_number] = time.time()

    async def start_agent(self, argv: list[str], prompt: bytes) -> tuple[AgentExit, str]:
        if self._is_held:
            await self._hold.released.wait()
        return AgentExit(seconds=AGENT_SECONDS), "work\n" * 400

    async def run_command(self, name: str, argv: list[str], stdin: bytes) -> tuple[int, str]:
        return 0, "0\n0\n/root\n/app\n" if name == "enter" else ""


class SimulatedKubelet:
    """Reports the node as ready, and each Pod that is scheduled to it as running."""

    def __init__(self, api: aiohttp.ClientSession, hold: AgentHold, pods_directory: Path) -> None:
        self._api = api
        self._hold = hold
        self._pods_directory = pods_directory
        self._pod_tasks: dict[str, asyncio.Task[None]] = {}

    async def send_heartbeats(self) -> None:
        capacity = {"cpu": "100000", "memory": "1000Ti", "ephemeral-storage": "1000Ti", "pods": "100000"}
        while True:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now}
            status = {"capacity": capacity, "allocatable": capacity, "conditions": [ready]}
            await self._patch_status(f"/api/v1/nodes/{NAME}", status)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def watch_pods(self) -> None:
        query = {"watch": "true", "fieldSelector": f"spec.nodeName={NAME}"}
        async with asyncio.TaskGroup() as group:
            while True:
                async with self._api.get("/api/v1/pods", params=query) as watch:
                    async for line in watch.content:
                        event = json.loads(line)
                        pod, metadata = event["object"], event["object"].get("metadata", {})
                        if "deletionTimestamp" in metadata:
                            if pod_task := self._pod_tasks.pop(metadata["uid"], None):
                                pod_task.cancel()
                                group.create_task(self._delete_pod(metadata))
                        elif event["type"] == "ADDED" and metadata["uid"] not in self._pod_tasks:
                            self._pod_tasks[metadata["uid"]] = group.create_task(self._run_pod(pod))

    async def _run_pod(self, pod: Json) -> None:
        metadata, sidecar_spec = pod["metadata"], pod["spec"]["initContainers"][0]
        status = {
            "phase": "Running",
            "initContainerStatuses": [_build_running_status(sidecar_spec)],
            "containerStatuses": [_build_running_status(pod["spec"]["containers"][0])],
        }
        await self._patch_status(_get_pod_path(metadata), status)
        env = {variable["name"]: variable["value"] for variable in sidecar_spec["env"]}
        with tempfile.TemporaryDirectory(dir=self._pods_directory) as root:
            (token_file := Path(root, "token")).write_text(await self._request_token(pod))
            container = BenchmarkContainer(Path(root), self._hold, int(metadata["name"].rpartition("-")[2]))
            sidecar = FakeSidecar(container, FakeNetwork(), Clock())
            connection = ControllerConnection(sidecar, env["OPERATOR_ADDRESS"], env["OPERATOR_CA"], token_file)
            try:
                await connection.serve_forever()
            finally:
                await sidecar.close()

    async def _request_token(self, pod: Json) -> str:
        """Return the token that a kubelet would project into the Pod's last volume."""
        metadata = pod["metadata"]
        audience = pod["spec"]["volumes"][-1]["projected"]["sources"][0]["serviceAccountToken"]["audience"]
        pod_reference = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]}
        token_request = {"spec": {"audiences": [audience], "boundObjectRef": pod_reference}}
        path = f"/api/v1/namespaces/{metadata['namespace']}/serviceaccounts/default/token"
        async with self._api.post(path, json=token_request) as response:
            return str((await response.json())["status"]["token"])

    async def _delete_pod(self, metadata: Json) -> None:
        with contextlib.suppress(aiohttp.ClientResponseError):
            (await self._api.delete(_get_pod_path(metadata), json={"gracePeriodSeconds": 0})).release()

    async def _patch_status(self, path: str, status: Json) -> None:
        headers = {"Content-Type": "application/merge-patch+json"}
        (await self._api.patch(f"{path}/status", json={"status": status}, headers=headers)).release()


def _get_pod_path(metadata: Json) -> str:
    return f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"


def _build_running_status(container: Json) -> Json:
    identity = {"name": container["name"], "image": container["image"], "imageID": container["image"]}
    return identity | {"restartCount": 0, "ready": True, "state": {"running": {}}}


async def main(pods_directory: Path) -> None:
    headers = {"Authorization": f"Bearer {(_SERVICE_ACCOUNT_DIRECTORY / 'token').read_text()}"}
    tls_context = ssl.create_default_context(cafile=_SERVICE_ACCOUNT_DIRECTORY / "ca.crt")
    connector = aiohttp.TCPConnector(ssl=tls_context, limit=20)
    options: Json = {"headers": headers, "raise_for_status": True, "timeout": aiohttp.ClientTimeout()}
    async with aiohttp.ClientSession("https://kubernetes.default.svc", connector=connector, **options) as api:
        hold, control_app = AgentHold(), web.Application()
        control_app.add_routes([web.post("/hold", hold.handle_hold), web.get("/held", hold.handle_held)])
        await (runner := web.AppRunner(control_app)).setup()
        await web.TCPSite(runner, port=PORT).start()
        kubelet = SimulatedKubelet(api, hold, pods_directory)
        await asyncio.gather(kubelet.send_heartbeats(), kubelet.watch_pods())


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
