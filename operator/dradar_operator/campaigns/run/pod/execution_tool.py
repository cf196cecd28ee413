"""Runs the tool of a recommendation's `execution_environment`, which records the image that the agent runs in."""

import hashlib
from dataclasses import dataclass

from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.run.contract.dry_run import dry_run_log_list
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.pod.image_inspection import ImageInspection
from dradar_operator.campaigns.run.pod.image_setup import IMAGE_HINT
from dradar_operator.campaigns.run.responses.helper_output import ExecutionReceipt, parse_output
from dradar_operator.campaigns.run.responses.json_fields import ContractError, find_value
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.sandbox.client import OutputFile, Sandbox

JOB_NAME = "prepare-execution"


@dataclass(frozen=True)
class ExecutionEvidence:
    receipt: ExecutionReceipt
    file: OutputFile
    """The sidecar's copy of the tool's output file, taken before the agent starts."""


async def run_execution_tool(
    sandbox: Sandbox, contract: RadarContract, execution_id: str, mapping: bytes, inspection: ImageInspection
) -> ExecutionEvidence:
    """Run `prepare` with the tool that is installed in the Pod. Raise TerminalError if it fails."""
    inspection_json = inspection.to_docker_json()
    inputs = {"recommendation": contract.recommendation.content, "mapping": mapping, "image_inspect": inspection_json}
    paths = {name: await sandbox.put_file(f"execution/{name}.json", content) for name, content in inputs.items()}
    command = contract.render_prepare_execution(execution_id, paths, hashlib.sha256(inspection_json).hexdigest())
    result = await sandbox.run_job(JOB_NAME, command.argv)
    stdout = (await sandbox.read_file(result.stdout, Reason.IMAGE_UNFIT)).decode(errors="replace")
    if not result.ok:
        detail = find_value(parse_output(stdout), str, "detail")
        cause = f"{sanitize_line(detail, 300)}." if detail else await sandbox.describe_failure(JOB_NAME, result)
        raise TerminalError(Reason.IMAGE_UNFIT, f"DRadar's execution tool rejects the container: {cause} {IMAGE_HINT}")
    receipt = ExecutionReceipt.parse(stdout)
    # A log list that DRadar would reject must fail now, before any model time.
    dry_run_log_list(contract, receipt)
    _, snapshot = await sandbox.export_paths("execution", [receipt.path], job_name="export-execution")
    file = next((file for file in snapshot.files if file.sha256 == receipt.sha256), None)
    if file is None:
        raise ContractError(f"the execution tool wrote no file with SHA-256 {receipt.sha256} at {receipt.path}")
    return ExecutionEvidence(receipt, file)
