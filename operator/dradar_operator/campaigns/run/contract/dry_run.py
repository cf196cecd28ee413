"""Renders every command and document of a contract from sample values, so that a mismatch costs no model time."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from dradar_operator.api.v1alpha1.harness import EventClass
from dradar_operator.api.v1alpha1.task import AgentOutcome
from dradar_operator.campaigns.run.contract.documents import BundledLog
from dradar_operator.campaigns.run.contract.execution_summary import ExecutionSummary
from dradar_operator.campaigns.run.contract.radar_contract import LOG_NAMES, AuthBinding, RadarContract
from dradar_operator.campaigns.run.responses.helper_output import ExecutionReceipt, PackReceipt
from dradar_operator.campaigns.run.responses.recommendation import EXECUTION_ENVIRONMENT_SCHEMA

_SAMPLE_DIGEST = "0" * 64
_SAMPLE_ID = "0123456789ab4def8123456789abcdef"
_SAMPLE_ROLLOUT_NAME = "rollout-2030-01-01T00-00-00-01234567-89ab-7def-8123-456789abcdef.jsonl"
# An agent that times out exits some seconds after its time limit.
_SAMPLE_STOP_SECONDS = 10.371
_FAILURE_REASONS = ("AgentFailed", EventClass.QUOTA_EXHAUSTED, EventClass.LOGIN_REJECTED)
_INTERRUPTED_OUTCOMES = (AgentOutcome.TIMED_OUT, AgentOutcome.STOPPED, AgentOutcome.EVICTED, AgentOutcome.OUTPUT_LIMIT)
# Tuples of outcome, exit code and reason.
_SAMPLE_EXITS = (
    (AgentOutcome.COMPLETED, 0, "AgentCompleted"),
    *((AgentOutcome.FAILED, 1, reason) for reason in _FAILURE_REASONS),
    *((outcome, 143, f"Agent{outcome}") for outcome in _INTERRUPTED_OUTCOMES),
)


def dry_run_contract(contract: RadarContract, time_limit_seconds: int) -> None:
    """Raise ContractError unless the result of every agent outcome could be packed and uploaded."""
    contract.render_verify_tools(contract.recommendation.helper)
    execution_receipt = _dry_run_execution_tool(contract)
    contract.render_prepare_ca()
    binding = AuthBinding(contract.render_bind_auth("/auth.json", 1).flag_values["output"], _SAMPLE_DIGEST)
    commands = contract.render_pack_commands(binding, 1)
    # Only the helper knows the real content type, so the sample is one that the schema allows.
    content_types = _iterate_content_types(contract.options.require_schema("upload_metadata_schema"))
    pack_receipt = PackReceipt(_SAMPLE_DIGEST, 1, next(content_types, "application/json"))
    contract.render_verify_bundle(commands, pack_receipt)
    dry_run_log_list(contract, execution_receipt)
    started_at, elapsed_seconds = datetime.now(UTC), time_limit_seconds + _SAMPLE_STOP_SECONDS
    for outcome, exit_code, reason in _SAMPLE_EXITS:
        summary = ExecutionSummary(
            execution_id=_SAMPLE_ID,
            request_id=_SAMPLE_ID,
            cli_version="0.100.0",
            outcome=outcome,
            exit_code=exit_code,
            started_at=started_at,
            ended_at=started_at + timedelta(seconds=elapsed_seconds),
            elapsed_seconds=elapsed_seconds,
            reason=reason,
            error_message="x" * 300,
            execution_environment=execution_receipt.metadata_value if execution_receipt else None,
        )
        contract.build_metadata(summary, pack_receipt)
        contract.build_run_record(summary, None)


def dry_run_log_list(contract: RadarContract, receipt: ExecutionReceipt | None) -> None:
    """Raise ContractError unless a list with one log of each kind, and `receipt`'s entry, satisfies the schema."""
    names = LOG_NAMES | {"rollout": _SAMPLE_ROLLOUT_NAME}
    contract.build_log_list([BundledLog(kind, name, f"/{name}") for kind, name in names.items()], receipt)


def _dry_run_execution_tool(contract: RadarContract) -> ExecutionReceipt | None:
    """Render the tool's command, and return a sample of its receipt."""
    if (environment := contract.execution_environment) is None:
        return None
    input_paths = dict.fromkeys(("recommendation", "mapping", "image_inspect"), "/input.json")
    path = contract.render_prepare_execution(_SAMPLE_ID, input_paths, _SAMPLE_DIGEST).flag_values["output"]
    metadata_value = {
        "schema": EXECUTION_ENVIRONMENT_SCHEMA,
        "revision": environment.revision,
        "image": environment.image,
        "source_image": environment.source_image,
        "evidence_sha256": _SAMPLE_DIGEST,
    }
    log_entry = {"name": environment.evidence_name, "role": "other", "path": path}
    return ExecutionReceipt(metadata_value, log_entry, path, _SAMPLE_DIGEST)


def _iterate_content_types(schema: object) -> Iterator[str]:
    """Yield the values that `schema` enumerates for content type fields at any depth."""
    if not isinstance(schema, dict):
        return
    for key, field_schema in schema.items():
        if key.endswith("content_type") and isinstance(field_schema, dict):
            yield from field_schema.get("enum", [field_schema["const"]] if "const" in field_schema else [])
    for child in schema.values():
        yield from _iterate_content_types(child)
