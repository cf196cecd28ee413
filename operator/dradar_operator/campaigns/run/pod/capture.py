"""Commits, captures, packs and verifies the result after the agent's confirmed exit, and stores it as evidence."""

import json
from functools import partial
from pathlib import PurePosixPath

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage
from dradar_operator.campaigns.run.contract.documents import BundledLog
from dradar_operator.campaigns.run.contract.execution_summary import ExecutionSummary
from dradar_operator.campaigns.run.contract.radar_contract import LOG_NAMES, AuthBinding
from dradar_operator.campaigns.run.delivery.metadata import save_metadata_inputs
from dradar_operator.campaigns.run.pod.execution_tool import ExecutionEvidence
from dradar_operator.campaigns.run.pod.git_commit import COMMIT_ARGV, COMMIT_ENV
from dradar_operator.campaigns.run.pod.scripts import read_script
from dradar_operator.campaigns.run.responses.helper_output import PackReceipt
from dradar_operator.campaigns.run.responses.json_fields import parse_object
from dradar_operator.campaigns.run.task_inputs import FrozenInputs
from dradar_operator.campaigns.run.task_state import get_radar_status, require_radar_spec, update_radar_status
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.sandbox.agent import AgentResult
from dradar_operator.controller.sandbox.client import OutputFile, Sandbox
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_builder import RECEIPTS_DIR
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.protocol.mounts import OUTBOX_DIR

MAX_BUNDLE_BYTES = 95_000_000
MAX_UNPACKED_BYTES = 128 << 20

_RECAPTURE_HINT = "The Pod is retained for a limited time: inspect it, then run `kubectl dradar recapture`."
_RESCUE_FILES_SOURCE = read_script("rescue_files")
_SHA256_SOURCE = "import hashlib, sys; print(hashlib.sha256(open(sys.argv[1], 'rb').read()).hexdigest())"


class CaptureError(TerminalError):
    def __init__(self, problem: str) -> None:
        super().__init__(Reason.CAPTURE_FAILED, f"{problem} {_RECAPTURE_HINT}")


class ResultCapture:
    """The names of jobs and outputs end in the capture's number, so a recapture overwrites nothing."""

    def __init__(
        self,
        scope: TaskScope,
        evidence: TaskEvidence,
        sandbox: Sandbox,
        inputs: FrozenInputs,
        binding: AuthBinding,
        agent_result: AgentResult,
        execution_evidence: ExecutionEvidence | None,
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._sandbox = sandbox
        self._harness = inputs.harness
        self._contract = inputs.contract
        self._binding = binding
        self._agent_result = agent_result
        self._execution_evidence = execution_evidence
        self._execution_receipt = execution_evidence.receipt if execution_evidence else None
        self._capture_number = get_radar_status(scope.status).captures
        self._commands = inputs.contract.render_pack_commands(binding, self._capture_number)

    async def run(self) -> None:
        """Advance the task to the stage Stored, or raise TerminalError."""
        job, harness = self._agent_result.job, self._harness
        # The agent's streams are stored first, so that they survive any later failure.
        streams = [file for file in (job.stdout, job.stderr) if file.size]
        await self._evidence.store_files(self._sandbox, streams)
        try:
            logs = await self._store_paths("logs", list(filter(None, (harness.transcripts, harness.last_message))))
            await self._collect_patch()
            originals = await self._capture_originals()
        except TerminalError:
            await self._rescue_changed_files()
            raise
        _check_uploadable([*streams, *logs, *originals])
        summary = self._build_summary()
        await self._write_pack_inputs(summary, originals, logs)
        receipt, bundle = await self._pack_bundle()
        await save_metadata_inputs(self._evidence.directory, summary, receipt)
        await self._evidence.store_jobs(self._sandbox)
        set_bundle = partial(
            update_radar_status, bundle=bundle.path, bundle_sha256=receipt.sha256, content_type=receipt.content_type
        )
        await self._scope.write_stage(Stage.STORED, set_bundle)

    async def _collect_patch(self) -> None:
        recommendation = self._contract.recommendation
        if recommendation.collect_command:
            await self._run_step("commit", COMMIT_ARGV, COMMIT_ENV)
            await self._run_step("collect", ["bash", "-c", recommendation.collect_command])
            if recommendation.patch_path:
                await self._run_step("patch-digest", ["python3", "-I", "-c", _SHA256_SOURCE, recommendation.patch_path])

    async def _capture_originals(self) -> list[OutputFile]:
        command = self._commands.capture
        if path := command.flag_values.get("recommendation"):
            await self._write_file("recommendation", path, self._contract.recommendation.content)
        output_paths = [self._commands.capture_directory, self._binding.path]
        try:
            await self._run_step("capture", command.argv)
        except TerminalError:
            await self._store_paths("originals", output_paths)
            raise
        return await self._store_paths("originals", output_paths)

    async def _rescue_changed_files(self) -> None:
        """Without a capture, the agent's work exists only in the Pod, whose retention is limited."""
        archive_path = f"{RECEIPTS_DIR}/changed-files.tar"
        start_timestamp = str(self._agent_result.job.started_at.timestamp())
        roots = (self._contract.recommendation.project_dir, "/")
        argv = ["python3", "-I", "-c", _RESCUE_FILES_SOURCE, archive_path, start_timestamp, *roots]
        await self._sandbox.run_job(f"rescue-{self._capture_number}", argv, cwd="/")
        _, snapshot = await self._sandbox.export_paths(f"rescued-{self._capture_number}", [archive_path])
        await self._evidence.store_files(self._sandbox, snapshot.files)

    async def _write_pack_inputs(
        self, summary: ExecutionSummary, originals: list[OutputFile], logs: list[OutputFile]
    ) -> None:
        run_record = self._contract.build_run_record(summary, await self._read_collection(originals))
        await self._write_file("run-record", self._commands.run_record_path, json.dumps(run_record).encode())
        log_list = self._contract.build_log_list(self._list_bundled_logs(logs), self._execution_receipt)
        await self._write_file("log-files", self._commands.log_list_path, json.dumps(log_list).encode())
        if execution_evidence := self._execution_evidence:
            # The agent can modify the tool's output file, so the copy from before the agent started is restored.
            content = await self._sandbox.read_file(execution_evidence.file, Reason.CAPTURE_FAILED)
            await self._write_file("execution", execution_evidence.receipt.path, content)

    async def _pack_bundle(self) -> tuple[PackReceipt, OutputFile]:
        commands = self._commands
        output_paths = [commands.run_record_path, commands.log_list_path, commands.bundle_path]
        try:
            receipt = PackReceipt.parse(await self._run_step("pack", commands.pack.argv))
            await self._run_step("verify-bundle", self._contract.render_verify_bundle(commands, receipt).argv)
        except TerminalError:
            await self._store_paths("packed", output_paths)
            raise
        files = await self._store_paths("packed", output_paths)
        expected = (receipt.sha256, receipt.size_bytes)
        if (bundle := next((file for file in files if (file.sha256, file.size) == expected), None)) is None:
            raise CaptureError("The exported bundle does not have the size and SHA-256 in the helper's receipt.")
        if bundle.size > MAX_BUNDLE_BYTES:
            message = (
                f"The bundle has {bundle.size} bytes, and DRadar accepts {MAX_BUNDLE_BYTES}. It is stored in full."
            )
            raise TerminalError(Reason.BUNDLE_TOO_LARGE, message)
        return receipt, bundle

    async def _read_collection(self, originals: list[OutputFile]) -> Json:
        file = next((file for file in originals if file.path.endswith("/collection.json")), None)
        collection = parse_object(await self._sandbox.read_file(file, Reason.CAPTURE_FAILED)) if file else None
        if not collection:
            raise CaptureError("The helper's capture wrote no valid collection.json.")
        return collection

    def _list_bundled_logs(self, exported_logs: list[OutputFile]) -> list[BundledLog]:
        """List the logs for the bundle, with their paths in the task container."""
        paths = {
            "events": f"{OUTBOX_DIR}/{AGENT_JOB}.stdout",
            "stderr": f"{OUTBOX_DIR}/{AGENT_JOB}.stderr",
            "run_record": self._commands.run_record_path,
        }
        logs = [BundledLog(kind, LOG_NAMES[kind], path) for kind, path in paths.items()]
        if self._harness.transcripts:
            directory = PurePosixPath(self._harness.transcripts)
            # The first segment of an exported path is the export's name.
            sources = sorted(directory.parent.joinpath(*PurePosixPath(file.path).parts[1:]) for file in exported_logs)
            rollouts = [path for path in sources if path.is_relative_to(directory) and path.suffix == ".jsonl"]
            logs += [BundledLog("rollout", path.name, str(path)) for path in rollouts]
        return logs

    def _build_summary(self) -> ExecutionSummary:
        task, result, job = self._scope.task, self._agent_result, self._agent_result.job
        assert job.exit_code is not None and job.ended_at and job.seconds is not None  # noqa: PT018
        return ExecutionSummary(
            execution_id=task.spec.execution_id,
            request_id=require_radar_spec(task).request_id,
            cli_version=task.status.cli_version,
            outcome=result.outcome,
            exit_code=job.exit_code,
            started_at=job.started_at,
            ended_at=job.ended_at,
            elapsed_seconds=job.seconds,
            reason=result.reason,
            error_message=result.error_message,
            execution_environment=self._execution_receipt.metadata_value if self._execution_receipt else None,
        )

    async def _store_paths(self, name: str, paths: list[str]) -> list[OutputFile]:
        """Export `paths` and store them as evidence. Raise CaptureError if any file was not copied."""
        name = f"{name}-{self._capture_number}"
        export_result, snapshot = await self._sandbox.export_paths(name, paths)
        await self._evidence.store_files(self._sandbox, snapshot.files)
        if not export_result.ok:
            raise CaptureError(await self._sandbox.describe_failure(name, export_result))
        for path, skip_reason in snapshot.left_out.items():
            raise CaptureError(f"{name}/{path} cannot be exported from the Pod: {skip_reason}.")
        return snapshot.files

    async def _run_step(self, name: str, argv: list[str], env: dict[str, str] | None = None) -> str:
        job_name = f"{name}-{self._capture_number}"
        return await self._sandbox.run_checked(job_name, argv, Reason.CAPTURE_FAILED, _RECAPTURE_HINT, env=env)

    async def _write_file(self, name: str, path: str, content: bytes) -> None:
        await self._sandbox.write_file(f"write-{name}-{self._capture_number}", path, content, Reason.CAPTURE_FAILED)


def _check_uploadable(files: list[OutputFile]) -> None:
    if leaked_path := next((file.path for file in files if file.masked), None):
        raise TerminalError(
            Reason.CREDENTIAL_IN_OUTPUT,
            f"The agent wrote your model credential to {leaked_path}, so nothing is packed or uploaded. "
            "The stored copy is redacted. Consider rotating the credential.",
        )
    if (total_bytes := sum(file.size for file in files)) > MAX_UNPACKED_BYTES:
        problem = f"The result and logs have {total_bytes} bytes, and DRadar accepts {MAX_UNPACKED_BYTES}"
        raise TerminalError(Reason.BUNDLE_TOO_LARGE, f"{problem}. They are stored in full.")
