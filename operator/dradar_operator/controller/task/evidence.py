"""Writes a task's files to the evidence store."""

import hashlib
import json
from collections.abc import Iterable

from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.concurrency.parallel import run_concurrently
from dradar_operator.controller.sandbox.client import JobResult, OutputFile, Sandbox
from dradar_operator.controller.task.scope import summarize_state
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore


class TaskEvidence:
    """The evidence directories of a task and its campaign. Every method is idempotent."""

    def __init__(self, store: EvidenceStore, task: DRadarTask) -> None:
        self.campaign_directory = store / layout.get_campaign_path(task.namespace, task.spec.campaign)
        self.directory = self.campaign_directory / layout.get_task_path(task.name)

    async def store_files(self, sandbox: Sandbox, files: Iterable[OutputFile]) -> None:
        """Copy `files` from the sidecar and verify their digests. Skip a file that is already stored."""
        directory = self.directory
        stored_sizes = await directory.list_sizes()

        async def store_file(file: OutputFile) -> None:
            if stored_sizes.get(file.path) != file.size or await directory.compute_sha256(file.path) != file.sha256:
                await directory.write_verified(file.path, sandbox.iterate_chunks(file), file.sha256)

        await run_concurrently(files, store_file)

    async def store_jobs(self, sandbox: Sandbox) -> dict[str, JobResult]:
        """Store the result and output of every job, and return the results by job name."""
        results = await sandbox.get_job_results()
        outputs = [file for result in results.values() for file in (result.stdout, result.stderr) if file.size]
        await self.store_files(sandbox, outputs)
        await self.directory.write_json(layout.JOBS_FILE, {name: result.to_json() for name, result in results.items()})
        return results

    async def write_checksums(self) -> None:
        await self.directory.write_checksums(rewritten={layout.JOBS_FILE})

    async def store_ended_task(self, task: DRadarTask) -> None:
        """Store task.json and its checksum. `task` must have a final status that the API server has accepted.

        The content depends on that status alone. So if two operators race to end a task, neither the loser's status nor
        its checksum can remain in the evidence.
        """
        content = _serialize_task(task)
        checksum_line = layout.format_checksums({layout.TASK_FILE: hashlib.sha256(content).hexdigest()})
        if checksum_line not in (await self.directory.read(layout.CHECKSUMS_FILE) or b""):
            await self.directory.write(layout.TASK_FILE, content)
            await self.directory.write_checksums(rewritten={layout.TASK_FILE})


def _serialize_task(task: DRadarTask) -> bytes:
    """Omit the Blocked condition and the volatile metadata, which can change after the task has ended."""
    task = task.model_copy(deep=True)
    status = task.status
    status.conditions = [condition for condition in status.conditions if condition.type != ConditionType.BLOCKED]
    status.state = summarize_state(status)
    body = task.to_json()
    body["metadata"] = {key: body["metadata"].get(key) for key in ("name", "namespace", "uid")}
    return json.dumps(body, indent=2).encode() + b"\n"
