"""Runs named jobs in the task container, each at most once, whether or not the controller is connected."""

import asyncio
import contextlib
import math
import re
import time
from collections import defaultdict
from pathlib import Path

from dradar_operator.protocol.messages import JobEndReason, JobRecord, JobSpec
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.jobs.launcher import JOB_NAME_PATTERN, LauncherClient
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.output_store import OutputStore
from dradar_operator.sidecar.jobs.script import render_job_script

STREAMS = ("stdout", "stderr")
# The interval grows with a job's age. On a busy node, more frequent polling only takes CPU time from the job.
MIN_POLL_INTERVAL_SECONDS = 0.1
MAX_POLL_INTERVAL_SECONDS = 0.5

_RECORD_KEY_PREFIX = "job-"


class JobRunner:
    """Supervises one job at a time, and journals each step so that a restarted sidecar can resume it."""

    def __init__(
        self, control_directory: Path, outbox: Path, journal: Journal, output_store: OutputStore, limits: OutputLimits
    ) -> None:
        self._control_directory = control_directory
        self._outbox = outbox
        self._journal = journal
        self._output_store = output_store
        self._limits = limits
        self._state_changed = asyncio.Event()
        self._launcher = LauncherClient(control_directory, self._state_changed.set)
        self._run_lock = asyncio.Lock()
        self._supervisors: dict[str, asyncio.Task[JobRecord]] = {}
        self._exit_events: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.container_id: str = journal.get("container") or ""

    async def start(self) -> None:
        """Wait for the launcher, then resume the jobs that were unfinished when the sidecar last stopped."""
        while not self.container_id:
            # The launcher reports its state when it starts, but a previous sidecar may have consumed that report.
            self._launcher.send_command("hello")
            await self._wait_for_state_change(MAX_POLL_INTERVAL_SECONDS)
            if self._launcher.state:
                self.container_id = self._launcher.state.container_id
                self._journal.put("container", self.container_id)
        # The launcher retains only the last exit code, so the job that has already started must be resumed first.
        for name, record in sorted(self.get_records().items(), key=lambda item: "startedAt" not in item[1]):
            if "ending" not in record:
                self._start_supervisor(name, record)

    def get_records(self) -> dict[str, JobRecord]:
        """Return the record of every registered job, by name."""
        names = self._journal.list_keys(_RECORD_KEY_PREFIX)
        return {name: record for name in names if (record := self._load_record(name))}

    async def run(self, name: str, spec: JobSpec, stdin: bytes) -> JobRecord:
        """Return the job's final record. Only the first call with `name` starts the job."""
        if not re.fullmatch(JOB_NAME_PATTERN, name):
            raise ValueError(f"job name: expected a match for {JOB_NAME_PATTERN}, got {name!r}")
        if name not in self._supervisors:
            record = self._load_record(name) or self._register_job(name, spec, stdin)
            if "ending" in record:
                return record
            self._start_supervisor(name, record)
        return await asyncio.shield(self._supervisors[name])

    async def wait_for_results(self) -> dict[str, JobRecord]:
        """Wait until no job is supervised, then return the records of the finished jobs."""
        while self._supervisors:
            await asyncio.wait(self._supervisors.values())
        return {name: record for name, record in self.get_records().items() if "ending" in record}

    def is_running(self, name: str) -> bool:
        """Return whether the launcher last reported the job's process as alive."""
        state = self._launcher.state
        return name in self._supervisors and state is not None and state.job_name == name and state.exit_code is None

    def is_active(self, name: str) -> bool:
        """Return whether the job has started and not ended, according to the journal."""
        record = self._load_record(name)
        if record is None or "startedAt" not in record or "ending" in record:
            return False
        return not self._exit_events[name].is_set()

    async def wait_for_exit(self, name: str) -> None:
        record = self._load_record(name)
        if record is None or "ending" not in record:
            await self._exit_events[name].wait()

    def stop_interruptible_jobs(self, reason: str) -> None:
        """Terminate the current and every later interruptible job. The first `reason` is the one recorded."""
        if not self._journal.get("stop"):
            self._journal.put("stop", reason)
        self._state_changed.set()

    def stop_launcher(self) -> None:
        """Make the launcher exit, which terminates the task container."""
        self._launcher.send_command("quit", self.container_id)

    def close(self) -> None:
        for supervisor in self._supervisors.values():
            supervisor.cancel()
        self._launcher.close()

    def _load_record(self, name: str) -> JobRecord | None:
        record: JobRecord | None = self._journal.get(_RECORD_KEY_PREFIX + name)
        return record

    def _save_record(self, name: str, record: JobRecord) -> None:
        self._journal.put(_RECORD_KEY_PREFIX + name, record)

    def _register_job(self, name: str, spec: JobSpec, stdin: bytes) -> JobRecord:
        stdin_path = self._control_directory / f"{name}.stdin"
        output_paths = (self._outbox / f"{name}.{stream}" for stream in STREAMS)
        (self._control_directory / f"{name}.sh").write_bytes(render_job_script(spec, stdin_path, *output_paths))
        stdin_path.write_bytes(stdin)
        record = JobRecord(
            argv=spec["argv"], timeout=spec["timeout"], interruptible=spec["interruptible"], sweep=spec["sweep"]
        )
        self._save_record(name, record)
        return record

    def _start_supervisor(self, name: str, record: JobRecord) -> None:
        self._supervisors[name] = asyncio.create_task(self._run_job(name, record))
        self._supervisors[name].add_done_callback(lambda _: self._supervisors.pop(name))

    async def _run_job(self, name: str, record: JobRecord) -> JobRecord:
        async with self._run_lock:
            if "startedAt" not in record:
                # The monotonic clock belongs to the node, so the timeout survives a restart of the sidecar.
                record.update({"startedAt": time.time(), "startedMonotonic": time.monotonic()})
                self._save_record(name, record)
            end_reason, exit_code = await self._poll_until_exit(name, record)
            self._exit_events[name].set()
            if exit_code is not None:
                record.update({"endedAt": time.time(), "seconds": _get_elapsed_seconds(record)})
            # A job can forge the launcher's exit report. The kill ensures that the job has really exited.
            self._launcher.send_command("kill", self.container_id)
            if record["sweep"]:
                self._launcher.send_command("sweep", self.container_id)
            # Standard input may contain a credential.
            (self._control_directory / f"{name}.stdin").unlink(missing_ok=True)
            is_within_limit = await asyncio.to_thread(self._copy_streams, name)
            if not is_within_limit and end_reason == JobEndReason.EXITED:
                end_reason = JobEndReason.OUTPUT_LIMIT
            stdout, stderr = await asyncio.to_thread(
                lambda: [self._output_store.describe_file(f"jobs/{name}.{stream}") for stream in STREAMS]
            )
            record.update({"ending": end_reason, "exitCode": exit_code, "stdout": stdout, "stderr": stderr})
            self._save_record(name, record)
            return record

    async def _poll_until_exit(self, name: str, record: JobRecord) -> tuple[str, int | None]:
        """Return the job's end reason, and its exit code if the launcher confirmed one."""
        self._launcher.state = None
        next_poll_time, kill_deadline = 0.0, math.inf
        while (now := time.monotonic()) < kill_deadline:
            # The launcher reports an exit unprompted; polling detects a lost report and a dead launcher.
            # Polls follow the clock, because the job can flood the reply pipe and must not multiply the commands.
            if now >= next_poll_time:
                verbs = self._select_commands(record)
                if not all(self._launcher.send_command(verb, self.container_id, name) for verb in verbs):
                    return JobEndReason.CONTAINER_LOST, None
                if "kill" in verbs:
                    kill_deadline = min(kill_deadline, now + self._limits.kill_timeout_seconds)
                interval = MIN_POLL_INTERVAL_SECONDS + _get_elapsed_seconds(record) / 4
                next_poll_time = now + min(MAX_POLL_INTERVAL_SECONDS, interval)
            await self._wait_for_state_change(next_poll_time - now)
            is_within_limit = time.monotonic() < next_poll_time or await asyncio.to_thread(self._copy_streams, name)

            state = self._launcher.state
            if state and state.container_id != self.container_id:
                return JobEndReason.CONTAINER_LOST, None
            if state and state.job_name == name and state.exit_code is not None:
                return record.get("stopping", JobEndReason.EXITED), state.exit_code
            if "stopping" not in record and (stop_reason := self._get_stop_reason(record, is_within_limit)):
                record.update({"stopping": stop_reason, "stoppingAfter": _get_elapsed_seconds(record)})
                next_poll_time = 0.0
                # A full disk must not prevent the job from being stopped.
                with contextlib.suppress(OSError):
                    self._save_record(name, record)
        return record["stopping"], None

    def _select_commands(self, record: JobRecord) -> tuple[str, ...]:
        if "stopping" not in record:
            return ("run",)
        if _get_elapsed_seconds(record) - record["stoppingAfter"] < self._limits.terminate_timeout_seconds:
            return ("run", "terminate")
        return ("kill",)

    def _get_stop_reason(self, record: JobRecord, is_within_limit: bool) -> str | None:
        if _get_elapsed_seconds(record) > record["timeout"]:
            return JobEndReason.TIMED_OUT
        if not is_within_limit:
            return JobEndReason.OUTPUT_LIMIT
        if not record["interruptible"]:
            return None
        is_evicted = self._launcher.state is not None and self._launcher.state.is_evicted
        return self._journal.get("stop") or (JobEndReason.EVICTED if is_evicted else None)

    def _copy_streams(self, name: str) -> bool:
        """Copy the job's new output to the output store. Return False if either stream did not fit."""
        file_names = [f"{name}.{stream}" for stream in STREAMS]
        outcomes = [self._output_store.append_new_bytes(self._outbox / file, f"jobs/{file}") for file in file_names]
        return all(outcomes)

    async def _wait_for_state_change(self, timeout_seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                await self._state_changed.wait()
        self._state_changed.clear()


def _get_elapsed_seconds(record: JobRecord) -> float:
    return time.monotonic() - record["startedMonotonic"]
