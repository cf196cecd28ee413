"""Dispatches the controller's requests, which `protocol.messages` defines."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from dradar_operator.protocol import messages
from dradar_operator.protocol.mounts import BUSYBOX_FILE
from dradar_operator.sidecar.directories import Directories
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.output_store import OutputStore
from dradar_operator.sidecar.jobs.runner import JobRunner
from dradar_operator.sidecar.jobs.safe_fs import join_inside, write_atomically
from dradar_operator.sidecar.proxy_servers import ListenPorts, ProxyServers
from dradar_operator.sidecar.rpc.inputs import copy_verified_file
from dradar_operator.sidecar.rpc.local_command import run_local_command
from dradar_operator.sidecar.rpc.probe import can_connect

BUSYBOX_SOURCE = Path("/bin/busybox")


class RpcHandler:
    """Owns the sidecar's components, and implements each operation with them."""

    def __init__(self, directories: Directories, limits: OutputLimits, ports: ListenPorts | None = None) -> None:
        self._directories = directories
        self._journal = Journal(directories.private / "journal")
        self._output_store = OutputStore(directories.private / "keep", self._journal, limits)
        self._memoization_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.jobs = JobRunner(
            directories.tools / "control", directories.outbox, self._journal, self._output_store, limits
        )
        self._proxies = ProxyServers(
            ports or ListenPorts(), directories, self._journal, self._output_store, self.jobs, limits
        )
        self.finished = asyncio.Event()
        # The operations that neither take nor return a payload.
        self._operations: dict[str, Callable[[Any], Awaitable[object]]] = {
            "running": self._handle_running,
            "records": self._handle_records,
            "stop": self._handle_stop,
            "finish": self._handle_finish,
            "note": self._handle_note,
            "local": self._handle_local,
            "equip": self._handle_install_busybox,
            "admit": self._handle_admit,
            "snapshot": self._handle_snapshot,
            "conceal": self._handle_add_redactions,
            "probe": self._handle_probe,
            "gateway": self._proxies.handle_gateway,
            "meter": self._proxies.handle_meter,
            "throttled": self._proxies.handle_throttled,
            "egress": self._proxies.handle_egress,
            "traffic": self._proxies.handle_traffic,
        }

    async def start(self) -> None:
        """Wait for the launcher, then resume the jobs and listeners that the journal records."""
        await self.jobs.start()
        await self._proxies.resume_listeners()

    async def close(self) -> None:
        self.jobs.close()
        await self._proxies.close()

    async def handle_request(self, request: messages.RpcRequest, payload: bytes) -> tuple[object, bytes]:
        """Return the reply's result and payload. Raise ValueError for an unknown operation."""
        if request["op"] == "run":
            return await self._handle_run(request, payload), b""
        if request["op"] == "read":
            return None, await self._handle_read(request)
        if request["op"] == "put":
            self._write_file_once(request["path"], payload, is_private=request["private"])
            return None, b""
        if request["op"] not in self._operations:
            raise ValueError(f"op: expected one of the handshake's capabilities, got {request['op']!r}")
        return await self._operations[request["op"]](request), b""

    async def _handle_run(self, request: messages.RunRequest, stdin: bytes) -> messages.RunReply:
        return await self.jobs.run(request["name"], request["job"], stdin)

    async def _handle_running(self, request: messages.RunningRequest) -> messages.RunningReply:
        return self.jobs.is_running(request["name"])

    async def _handle_records(self, _request: messages.RecordsRequest) -> messages.RecordsReply:
        return await self.jobs.wait_for_results()

    async def _handle_stop(self, request: messages.StopRequest) -> None:
        self.jobs.stop_interruptible_jobs(request["why"])

    async def _handle_finish(self, _request: messages.FinishRequest) -> None:
        self.jobs.stop_launcher()
        self.finished.set()

    async def _handle_note(self, request: messages.NoteRequest) -> messages.NoteReply:
        key = f"note-{request['name']}"
        if request["value"] is not None and self._journal.get(key) is None:
            self._journal.put(key, request["value"])
        return self._journal.get(key)

    async def _handle_local(self, request: messages.LocalRequest) -> messages.LocalReply:
        return await self._memoize_in_thread(
            f"local-{request['name']}",
            lambda: run_local_command(request["argv"], request["env"], request["timeout"], self._directories.private),
        )

    async def _handle_install_busybox(self, _request: messages.InstallBusyboxRequest) -> None:
        self._write_file_once(BUSYBOX_FILE, await asyncio.to_thread(BUSYBOX_SOURCE.read_bytes), is_private=False)

    async def _handle_admit(self, request: messages.AdmitRequest) -> messages.AdmitReply:
        def import_input() -> messages.AdmitReply:
            source = join_inside(self._directories.inputs, request["source"])
            copy_verified_file(source, self._directories.tools / request["name"], request["size"], request["sha256"])
            return {}

        return await self._memoize_in_thread(f"admit-{request['name']}", import_input)

    async def _handle_read(self, request: messages.ReadRequest) -> bytes:
        path, offset, size = request["path"], request["offset"], request["size"]
        return await asyncio.to_thread(self._output_store.read_range, path, offset, size, is_growing=request["growing"])

    async def _handle_snapshot(self, request: messages.SnapshotRequest) -> messages.SnapshotReply:
        name = request["name"]
        return await self._memoize_in_thread(
            f"snapshot-{name}", lambda: self._output_store.snapshot_directory(self._directories.outbox / name, name)
        )

    async def _handle_add_redactions(self, request: messages.AddRedactionsRequest) -> None:
        self._output_store.add_redactions(request["values"])

    async def _handle_probe(self, request: messages.ProbeRequest) -> messages.ProbeReply:
        return await can_connect(request["host"], request["port"])

    def _write_file_once(self, path: str, content: bytes, *, is_private: bool) -> None:
        target = join_inside(self._directories.private if is_private else self._directories.tools, path)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, content, 0o600 if is_private else 0o755)

    async def _memoize_in_thread[T](self, key: str, compute: Callable[[], T]) -> T:
        """Return the value journaled under `key`, or compute and journal it.

        `compute` runs in a thread, so that it does not delay the job timeouts on the event loop.
        """
        async with self._memoization_locks[key]:
            result: T | None = self._journal.get(key)
            if result is None:
                result = await asyncio.to_thread(compute)
                self._journal.put(key, result)
            return result
