"""A sidecar that needs no container, for the simulation tests and the scale benchmark.

It has the real RPC handler, journal and output store. A `FakeContainer` replaces the task container's processes, and a
`FakeNetwork` replaces the model gateway and the egress relay. The fakes' image never imports this module.
"""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dradar_operator.concurrency.clock import Clock
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.protocol import messages, mounts
from dradar_operator.protocol.messages import JobEndReason, JobRecord, JobSpec
from dradar_operator.sidecar.directories import Directories
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.output_store import OutputStore
from dradar_operator.sidecar.rpc import handler

SIGTERM_EXIT_CODE = 143

type TaskFactory = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]


@dataclass
class AgentExit:
    """When and how an agent exits, unless a timeout or a stop request terminates it earlier."""

    seconds: float = 30
    exit_code: int = 0
    end_reason: str = JobEndReason.EXITED
    survives_kill: bool = False


class FakeContainer(ABC):
    """A task container whose file system is the directory `root`, and whose commands run in this process."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.container_id = "first"
        self.working_directory = "/"
        for mount in (mounts.TOOLS_DIR, mounts.OUTBOX_DIR, mounts.PRIVATE_DIR):
            self.resolve_path(mount).mkdir(parents=True)

    @abstractmethod
    async def start_agent(self, argv: list[str], prompt: bytes) -> tuple[AgentExit, str]:
        """Write the agent's files. Return how the agent exits, and its standard output."""

    @abstractmethod
    async def run_command(self, name: str, argv: list[str], stdin: bytes) -> tuple[int, str]:
        """Return the exit code and standard output of a sidecar command, or of any job but the agent."""

    def observe_request(self, request: messages.RpcRequest) -> None:  # noqa: B027 (optional hook)
        """Receive each request before the sidecar handles it."""

    def begin_job(self, name: str, spec: JobSpec) -> None:
        self.working_directory = spec["cwd"]

    def resolve_path(self, container_path: str) -> Path:
        return self.root / container_path.lstrip("/")

    def write_file(self, container_path: str, content: bytes) -> None:
        path = self.resolve_path(container_path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


class FakeNetwork:
    """The network of a Pod that reaches no address and sends no model request."""

    def can_connect(self, port: int) -> bool:
        return False

    def configure_gateway(self, config: messages.GatewayConfig) -> None:
        """Accept the configuration, which a Pod without model requests does not need."""

    def get_usage_report(self, output_store: OutputStore) -> messages.MeterReply | None:
        return None

    async def wait_for_throttling(self, seen_count: int) -> int:
        """Wait until more than `seen_count` requests are rate-limited, which never happens here."""
        return await asyncio.Future[int]()

    def get_traffic(self) -> messages.TrafficReply:
        return {}


class FakeJobRunner:
    """Replaces `JobRunner`, which needs a launcher process. Runs each job at most once."""

    def __init__(
        self, container: FakeContainer, output_store: OutputStore, clock: Clock, create_task: TaskFactory
    ) -> None:
        self.container_id = container.container_id
        self._container = container
        self._output_store = output_store
        self._clock = clock
        self._create_task = create_task
        self._jobs: dict[str, asyncio.Task[JobRecord]] = {}
        self._stop_requested = asyncio.Event()

    async def run(self, name: str, spec: JobSpec, stdin: bytes) -> JobRecord:
        if name not in self._jobs:
            self._jobs[name] = self._create_task(self._run_job(name, spec, stdin))
        return await asyncio.shield(self._jobs[name])

    def is_running(self, name: str) -> bool:
        return name in self._jobs and not self._jobs[name].done()

    async def wait_for_results(self) -> dict[str, JobRecord]:
        return {name: await asyncio.shield(job) for name, job in list(self._jobs.items())}

    def stop_interruptible_jobs(self, _reason: str) -> None:
        self._stop_requested.set()

    def stop_launcher(self) -> None:
        self._stop_requested.set()

    def close(self) -> None:
        for job in self._jobs.values():
            job.cancel()

    async def _run_job(self, name: str, spec: JobSpec, stdin: bytes) -> JobRecord:
        self._container.begin_job(name, spec)
        start_time = self._clock.now().timestamp()
        if name == AGENT_JOB:
            agent_exit, stdout = await self._container.start_agent(spec["argv"], stdin)
            end_reason, exit_code = await self._wait_for_agent(agent_exit, spec["timeout"])
        else:
            exit_code, stdout = await self._container.run_command(name, spec["argv"], stdin)
            end_reason = JobEndReason.EXITED
        record = JobRecord(
            argv=spec["argv"],
            timeout=spec["timeout"],
            interruptible=spec["interruptible"],
            sweep=spec["sweep"],
            startedAt=start_time,
            ending=end_reason,
            exitCode=exit_code,
            stdout=self._store_stream(f"{name}.stdout", stdout),
            stderr=self._store_stream(f"{name}.stderr", ""),
        )
        if exit_code is not None:
            end_time = self._clock.now().timestamp()
            record.update({"endedAt": end_time, "seconds": end_time - start_time})
        return record

    async def _wait_for_agent(self, agent_exit: AgentExit, timeout_seconds: float) -> tuple[str, int | None]:
        """Return the agent's end reason, and its exit code if it is confirmed."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(agent_exit.seconds, timeout_seconds)):
                await self._stop_requested.wait()
        is_stopped = self._stop_requested.is_set()
        if agent_exit.seconds <= timeout_seconds and not is_stopped:
            return agent_exit.end_reason, agent_exit.exit_code
        end_reason = JobEndReason.STOPPED if is_stopped else JobEndReason.TIMED_OUT
        return end_reason, None if agent_exit.survives_kill else SIGTERM_EXIT_CODE

    def _store_stream(self, file_name: str, text: str) -> messages.FileDescription:
        source = self._container.resolve_path(f"{mounts.OUTBOX_DIR}/{file_name}")
        source.write_text(text)
        self._output_store.append_new_bytes(source, f"jobs/{file_name}")
        return self._output_store.describe_file(f"jobs/{file_name}")


class FakeSidecar(handler.RpcHandler):
    """The real handler, except for the operations that need a process or a socket."""

    def __init__(
        self,
        container: FakeContainer,
        network: FakeNetwork,
        clock: Clock,
        create_task: TaskFactory = asyncio.create_task,
        inputs_directory: Path = Path(mounts.INPUTS_DIR),
    ) -> None:
        self._container = container
        self._network = network
        self._create_task = create_task
        self._local_commands: dict[str, asyncio.Task[tuple[int, str]]] = {}
        tools, outbox, private = map(container.resolve_path, (mounts.TOOLS_DIR, mounts.OUTBOX_DIR, mounts.PRIVATE_DIR))
        with patch.object(
            handler, "JobRunner", lambda *_: FakeJobRunner(container, self._output_store, clock, create_task)
        ):
            super().__init__(Directories(tools, outbox, private, inputs_directory), OutputLimits())

    async def handle_request(self, request: messages.RpcRequest, payload: bytes) -> tuple[object, bytes]:
        self._container.observe_request(request)
        match request["op"]:
            case "probe":
                return self._network.can_connect(request["port"]), b""
            case "gateway":
                self._network.configure_gateway(request["config"])
                return None, b""
            case "meter":
                return self._network.get_usage_report(self._output_store), b""
            case "throttled":
                return await self._network.wait_for_throttling(request["seen"]), b""
            case "traffic":
                return self._network.get_traffic(), b""
            case "egress" | "equip":
                return None, b""
        return await super().handle_request(request, payload)

    async def _handle_local(self, request: messages.LocalRequest) -> messages.LocalReply:
        name = request["name"]
        if name not in self._local_commands:
            self._local_commands[name] = self._create_task(self._container.run_command(name, request["argv"], b""))
        exit_code, stdout = await asyncio.shield(self._local_commands[name])
        return {"exitCode": exit_code, "stdout": stdout, "stderr": ""}
