"""A fake node. It starts a `FakeSidecar` for each Pod, and connects that sidecar to each operator process."""

import asyncio
import contextlib
import shutil
import socket
from abc import ABC, abstractmethod
from dataclasses import dataclass

from dradar_operator.controller.task.pod_builder import SIDECAR_CONTAINER, TASK_CONTAINER
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.protocol import rpc
from fakes.service import derive_config_digest
from fakes.sidecar import FakeContainer, FakeNetwork, FakeSidecar

POD_START_SECONDS = 2
POD_START_INTERVAL_SECONDS = 0.1
RECONNECT_DELAY_SECONDS = 1
_READ_ONLY_OPERATIONS = {"read", "records", "running", "probe", "throttled", "traffic"}


@dataclass
class JobStart:
    pod_name: str
    name: str
    argv: list
    cwd: str
    is_gated: bool
    """Whether the task's stored start gate named this Pod when the job started."""


class FakeNode(ABC):
    def __init__(self, api, clock, directory, create_task):
        self.api, self.clock, self.directory, self.create_task = api, clock, directory, create_task
        self.command_results = {}
        """Maps the name of a job or sidecar command to the (exit code, stdout) that it returns instead of running.

        A key of the form (Pod name, command name) applies to one Pod.
        """
        self.image_files = {}
        """Maps a path to the content that it has in each new task container."""
        self.jobs = []
        self.pods = {}
        """Maps a name to the latest `FakePod` with that name, even after the Pod is deleted."""
        self.inputs_directory = directory / "inputs"
        self._start_lock = asyncio.Lock()
        self._operators = []
        create_task(self._watch_pods(api.start_watch()))

    @property
    def agent_starts(self):
        return [job for job in self.jobs if job.name == AGENT_JOB]

    @abstractmethod
    def create_container(self, manifest):
        """Return the `SimulatedContainer` for a Pod."""

    def build_image_status(self, container):
        """Return the image fields of a container status, as containerd reports an image that is pulled by digest."""
        return {"image": derive_config_digest(container.image_id.partition("@")[2]), "imageID": container.image_id}

    def connect_operator(self, operator):
        self._operators.append(operator)
        for pod in self.pods.values():
            pod.connect_operator(operator)

    def restart_containers(self, pod_name):
        """Replace the Pod's containers and volumes. The Pod retains its UID."""
        old_container = self.pods[pod_name].container
        self.pods[pod_name].terminate_sidecar()
        shutil.rmtree(old_container.root)
        container = self.create_container(old_container.manifest)
        container.container_id = "restarted"
        self._run_pod(container)

    async def _watch_pods(self, changes):
        seen_uids = set()
        while True:
            plural, manifest, is_deleted = await changes.get()
            if plural != "pods":
                continue
            metadata = manifest["metadata"]
            if metadata["uid"] not in seen_uids:
                seen_uids.add(metadata["uid"])
                self.create_task(self._start_pod(metadata))
            elif is_deleted or "deletionTimestamp" in metadata:
                if (pod := self.pods.get(metadata["name"])) and pod.uid == metadata["uid"]:
                    pod.terminate_sidecar()
                if not is_deleted:
                    self.api.remove_object(plural, manifest)

    async def _start_pod(self, metadata):
        # Timers with equal deadlines fire in any order, so Pods that are created together start at intervals.
        async with self._start_lock:
            await asyncio.sleep(POD_START_INTERVAL_SECONDS)
        await asyncio.sleep(POD_START_SECONDS - POD_START_INTERVAL_SECONDS)
        namespace, name = metadata["namespace"], metadata["name"]
        manifest = self.api.get_object("pods", namespace, name)
        if manifest is None or manifest["metadata"]["uid"] != metadata["uid"]:
            return
        container, running = self.create_container(manifest), {"state": {"running": {}}}
        status = {
            "phase": "Running",
            "initContainerStatuses": [{"name": SIDECAR_CONTAINER, **running}],
            "containerStatuses": [{"name": TASK_CONTAINER, **self.build_image_status(container), **running}],
        }
        self.api.handle_request("PUT", f"/api/v1/namespaces/{namespace}/pods/{name}/status", {"status": status})
        self._run_pod(container)

    def _run_pod(self, container):
        self.pods[container.pod_name] = pod = FakePod(self, container)
        for operator in self._operators:
            pod.connect_operator(operator)


class SimulatedContainer(FakeContainer):
    """A task container that records its jobs on the node, and applies the node's `command_results`."""

    def __init__(self, node, manifest):
        super().__init__(node.directory / manifest["metadata"]["uid"])
        self.manifest, self.pod_name = manifest, manifest["metadata"]["name"]
        (self.spec,) = manifest["spec"]["containers"]
        self.image_id = self.spec["image"]
        self.network = FakeNetwork()
        self._node = node
        for path, content in node.image_files.items():
            self.write_file(path, content)

    @abstractmethod
    async def simulate_command(self, name, argv, stdin):
        """Return the exit code and standard output of a command that has no entry in `command_results`."""

    async def run_command(self, name, argv, stdin):
        results = self._node.command_results
        return results.get((self.pod_name, name)) or results.get(name) or await self.simulate_command(name, argv, stdin)

    def begin_job(self, name, spec):
        super().begin_job(name, spec)
        gate = self.get_task().get("status", {}).get("gate", {})
        is_gated = gate.get("podUid") == self.manifest["metadata"]["uid"]
        self._node.jobs.append(JobStart(self.pod_name, name, spec["argv"], spec["cwd"], is_gated))

    def get_task(self):
        return self._node.api.get_object("dradartasks", self.manifest["metadata"]["namespace"], self.pod_name)

    def read_text(self, container_path):
        """Return the file's text, or an empty string if the file does not exist."""
        path = self.resolve_path(container_path)
        return path.read_text() if path.exists() else ""

    def copy_paths(self, sources, target):
        """Create the directory `target`, and copy each of `sources` that exists into it."""
        (target_directory := self.resolve_path(target)).mkdir()
        for source in map(self.resolve_path, sources):
            if source.exists():
                (shutil.copytree if source.is_dir() else shutil.copy)(source, target_directory / source.name)


class FakePod:
    """Serves a Pod's `FakeSidecar` over socket pairs, through the fault interceptor of each operator process."""

    def __init__(self, node, container):
        self.container = container
        self.uid = container.manifest["metadata"]["uid"]
        self._create_task = node.create_task
        self._sidecar = FakeSidecar(container, container.network, node.clock, node.create_task, node.inputs_directory)
        self._connection_tasks = []
        self._is_terminated = False

    def connect_operator(self, operator):
        if not (self._is_terminated or operator.interceptor.crashed.is_set()):
            self._connection_tasks.append(self._create_task(self._serve_operator(operator)))

    def terminate_sidecar(self):
        self._is_terminated = True
        for task in self._connection_tasks:
            task.cancel()

    async def _serve_operator(self, operator):
        while not operator.interceptor.crashed.is_set():
            sidecar_socket, operator_socket = socket.socketpair()
            sidecar_socket.bind("")  # the operator reads its peer's address
            self._create_task(operator.accept_connection(operator_socket))
            reader, writer = await asyncio.open_connection(sock=sidecar_socket)
            with contextlib.closing(writer), contextlib.suppress(ConnectionError):
                writer.write(rpc.encode_frame(rpc.build_handshake(self.uid, self.container.container_id)))
                while True:
                    self._create_task(self._serve_request(operator.interceptor, writer, *await rpc.read_frame(reader)))
            await asyncio.sleep(RECONNECT_DELAY_SECONDS)

    async def _serve_request(self, interceptor, writer, request, payload):
        is_read_only = request["op"] in _READ_ONLY_OPERATIONS or (request["op"] == "note" and request["value"] is None)
        label = f"{request['op']} {request.get('name') or request.get('path', '')} in {self.container.pod_name}"
        try:
            with contextlib.nullcontext() if is_read_only else interceptor.intercept_effect("sidecar", label):
                result, reply_payload = await self._sidecar.handle_request(request, payload)
            frame = rpc.encode_frame({"id": request["id"], "result": result}, reply_payload)
        except ConnectionError:
            writer.close()
        except OSError as error:
            frame = rpc.encode_frame({"id": request["id"], "error": error.strerror})
        if not writer.is_closing():
            writer.write(frame)
