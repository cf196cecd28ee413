"""The typed RPC client of a task's Pod.

Every method is safe to repeat after a restart: a name is an idempotency key, and the sidecar returns finished work from
its journal. If the connection is lost, a call waits for the sidecar to reconnect.
"""

import contextlib
import copy
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from dradar_operator.api.meta import Json, Model
from dradar_operator.api.text import sanitize_line
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.sandbox.connections import SidecarRegistry
from dradar_operator.protocol import mounts, rpc
from dradar_operator.protocol.messages import JobEndReason, JobSpec, LocalRequest, RpcRequest

DEFAULT_JOB_TIMEOUT_SECONDS = 900
MAX_READ_BYTES = 8 << 20

# The agent can write to the outbox too, so the script first removes anything that has the destination's name.
_EXPORT_SCRIPT = """out=$1; shift; rm -rf "$out" && mkdir "$out" || exit; status=0
for path; do [ ! -e "$path" ] || cp -R "$path" "$out/" || status=1; done
chmod -R a+rX "$out" && exit $status"""


class ContainerLostError(Exception):
    """The task container has terminated or restarted, and its filesystem is lost."""


class OutputFile(Model):
    """A file in the sidecar's output store, which the agent cannot modify."""

    path: str
    size: int
    sha256: str
    masked: bool


class OutboxSnapshot(Model):
    """The files that were copied from an outbox directory, and the reason for each path that was skipped."""

    files: list[OutputFile]
    left_out: dict[str, str]


class JobResult(Model):
    """A finished job. `ending` is a JobEndReason, and `exit_code` is None if the exit was not confirmed."""

    argv: list[str]
    ending: str
    exit_code: int | None
    started_at: datetime
    ended_at: datetime | None = None
    seconds: float | None = None
    stdout: OutputFile
    stderr: OutputFile

    @property
    def ok(self) -> bool:
        return self.ending == JobEndReason.EXITED and self.exit_code == 0


class Sandbox:
    """Runs jobs and transfers files in one Pod. A method raises SidecarError if the sidecar rejects its request."""

    def __init__(self, sidecars: SidecarRegistry, pod_uid: str, workdir: str) -> None:
        self.pod_uid = pod_uid
        self._sidecars = sidecars
        self._workdir = workdir
        self._prefix: Sequence[str] = ()
        self._env: Mapping[str, str] = {}
        self._shell: Sequence[str] = ("/bin/sh",)

    def with_defaults(self, workdir: str, env: Mapping[str, str], prefix: Sequence[str] = ()) -> Sandbox:
        """Return a client of the same Pod with other job defaults. `prefix` is prepended to each job's `argv`."""
        sandbox = copy.copy(self)
        sandbox._workdir, sandbox._env, sandbox._prefix = workdir, env, prefix
        return sandbox

    async def install_busybox(self) -> None:
        """Install a read-only BusyBox, and use it from now on to write and export files."""
        await self.call({"op": "equip"})
        self._shell = (mounts.BUSYBOX, "sh")

    @property
    def is_connected(self) -> bool:
        return self._sidecars.get(self.pod_uid) is not None

    async def get_container_id(self) -> str:
        """Wait for the sidecar to connect, and return the ID of the task container."""
        return (await self._sidecars.wait_for_connection(self.pod_uid)).container_id

    async def run_job(
        self,
        name: str,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        path: Sequence[str] = (),
        cwd: str | None = None,
        timeout: float = DEFAULT_JOB_TIMEOUT_SECONDS,
        interruptible: bool = False,
        sweep: bool = False,
    ) -> JobResult:
        """Run a job in the task container, at most once per `name`. Raise ContainerLostError if the container ends.

        The options are those of `JobSpec`. `sweep` kills every process that remains in the container after the job.
        """
        job: JobSpec = {
            "argv": [*self._prefix, *argv],
            "env": {**self._env, **(env or {})},
            "path": list(path),
            "cwd": cwd or self._workdir,
            "timeout": timeout,
            "interruptible": interruptible,
            "sweep": sweep,
        }
        record, _ = await self.call({"op": "run", "name": name, "job": job}, stdin)
        if record["ending"] == JobEndReason.CONTAINER_LOST:
            raise ContainerLostError
        return JobResult.model_validate(record)

    async def run_checked(self, name: str, argv: Sequence[str], reason: str, hint: str = "", **options: Any) -> str:
        """Run a job and return its standard output. If it fails, raise TerminalError with `reason` and `hint`."""
        result = await self.run_job(name, argv, **options)
        if not result.ok:
            raise TerminalError(reason, f"{await self.describe_failure(name, result)} {hint}".strip())
        return (await self.read_file(result.stdout, reason)).decode(errors="replace")

    async def read_file(self, file: OutputFile, reason: str) -> bytes:
        """Return the file's content. The agent may have written it, so raise TerminalError above MAX_READ_BYTES."""
        if file.size > MAX_READ_BYTES:
            raise TerminalError(
                reason, f"{file.path} has {file.size} bytes, which is larger than {MAX_READ_BYTES} bytes."
            )
        return b"".join([chunk async for chunk in self.iterate_chunks(file)])

    async def describe_failure(self, name: str, result: JobResult) -> str:
        """Return a sentence with the job's exit status and the tail of its output."""
        exit_status = (
            f"exited with code {result.exit_code}"
            if result.ending == JobEndReason.EXITED
            else f"ended as {result.ending}"
        )
        output_tail = await self.read_tail(result.stderr if result.stderr.size else result.stdout, 400)
        return f"Job {name} {exit_status}: {sanitize_line(output_tail.decode(errors='replace')) or 'no output'}."

    async def write_file(self, name: str, path: str, content: bytes, reason: str) -> None:
        """Write a file in the task container that only the task's user can read. `name` is the job's name."""
        script = 'umask 077 && mkdir -p "${1%/*}/" && cat >"$1"'
        await self.run_checked(name, [*self._shell, "-c", script, name, path], reason, stdin=content, cwd="/")

    async def put_file(self, path: str, content: bytes, *, private: bool = False) -> str:
        """Write a file that the task container can only read, or not access if `private`. Return its absolute path."""
        await self.call({"op": "put", "path": path, "private": private}, content)
        return f"{mounts.PRIVATE_DIR if private else mounts.TOOLS_DIR}/{path}"

    async def import_input(self, name: str, source: str, size: int, sha256: str) -> str:
        """Copy `source` from the input volume to the tools volume if its size and digest match. Return its path."""
        await self.call({"op": "admit", "name": name, "source": source, "size": size, "sha256": sha256})
        return f"{mounts.TOOLS_DIR}/{name}"

    async def is_job_running(self, name: str) -> bool:
        return bool((await self.call({"op": "running", "name": name}))[0])

    async def can_reach(self, host: str, port: int) -> bool:
        """Return whether the Pod can open a TCP connection. Raise SidecarError if `host` does not resolve."""
        return bool((await self.call({"op": "probe", "host": host, "port": port}))[0])

    async def run_in_sidecar(self, name: str, argv: Sequence[str], env: Mapping[str, str], timeout: float) -> Json:
        """Run a short command in the sidecar's container. Return its `exitCode`, `stdout` and `stderr`."""
        request: LocalRequest = {"op": "local", "name": name, "argv": list(argv), "env": dict(env), "timeout": timeout}
        return dict((await self.call(request))[0])

    async def memoize[M: BaseModel](self, name: str, model_type: type[M], compute: Callable[[], Awaitable[M]]) -> M:
        """Return the value journaled under `name`. If there is none, await `compute()` and journal its result."""
        if journaled := await self.get_memoized(name, model_type):
            return journaled
        value = (await compute()).model_dump(mode="json")
        return model_type.model_validate((await self.call({"op": "note", "name": name, "value": value}))[0])

    async def get_memoized[M: BaseModel](self, name: str, model_type: type[M]) -> M | None:
        value, _ = await self.call({"op": "note", "name": name, "value": None})
        return None if value is None else model_type.model_validate(value)

    async def add_redactions(self, values: Sequence[str]) -> None:
        """Redact `values` in everything that is read from the Pod from now on."""
        await self.call({"op": "conceal", "values": list(values)})

    async def export_paths(
        self, name: str, paths: Sequence[str], job_name: str = ""
    ) -> tuple[JobResult, OutboxSnapshot]:
        """Copy those of `paths` that exist to the sidecar's output store, under `name`."""
        argv = [*self._shell, "-c", _EXPORT_SCRIPT, name, f"{mounts.OUTBOX_DIR}/{name}", *paths]
        return await self.run_job(job_name or name, argv, cwd="/"), await self.snapshot_outbox(name)

    async def snapshot_outbox(self, name: str) -> OutboxSnapshot:
        """Copy the outbox directory `name` to the sidecar's output store."""
        return OutboxSnapshot.model_validate((await self.call({"op": "snapshot", "name": name}))[0])

    async def get_job_results(self) -> dict[str, JobResult]:
        """Wait until no job is running, and return all jobs by name in start order."""
        records, _ = await self.call({"op": "records"})
        results = {name: JobResult.model_validate(record) for name, record in records.items()}
        return dict(sorted(results.items(), key=lambda item: item[1].started_at))

    async def iterate_chunks(self, file: OutputFile) -> AsyncIterator[bytes]:
        for offset in range(0, file.size, rpc.CHUNK_BYTES):
            yield await self.read_chunk(file.path, offset)

    async def read_tail(self, file: OutputFile, size: int) -> bytes:
        return await self.read_chunk(file.path, max(0, file.size - size), size) if file.size else b""

    async def read_chunk(self, path: str, offset: int, size: int = rpc.CHUNK_BYTES, *, growing: bool = False) -> bytes:
        return (await self.call({"op": "read", "path": path, "offset": offset, "size": size, "growing": growing}))[1]

    async def stop_agent(self) -> None:
        """Terminate the current and every later interruptible job."""
        await self.call({"op": "stop", "why": JobEndReason.STOPPED})

    async def shut_down(self) -> None:
        """Tell the launcher and the sidecar that no more requests follow, so that they can exit."""
        await self.call({"op": "finish"})

    async def call(self, request: RpcRequest, payload: bytes = b"") -> tuple[Any, bytes]:
        """Send `request` until a connection delivers its reply. Return the reply's result and payload."""
        while True:
            connection = await self._sidecars.wait_for_connection(self.pod_uid)
            with contextlib.suppress(ConnectionError):
                return await connection.call(request, payload)
            if self._sidecars.get(self.pod_uid) is connection:
                self._sidecars.disconnect(self.pod_uid)
