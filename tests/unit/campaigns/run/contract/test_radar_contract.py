"""RadarContract and its dry run."""

import dataclasses

import pytest

from dradar_operator.campaigns.run.contract.dry_run import dry_run_contract
from dradar_operator.campaigns.run.contract.radar_contract import AuthBinding
from dradar_operator.campaigns.run.responses.json_fields import ContractError
from fakes.api_variants import CALLS
from tests.support.radar_builders import ABSENT, build_contract, build_recommendation


@pytest.mark.parametrize("call", CALLS)
def test_dry_run_requires_every_template(call):
    with pytest.raises(ContractError, match=f"no template {call}"):
        dry_run_contract(build_contract({f"client_contract.calls.{call}": ABSENT}, api_variant="nested"), 7200)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("calls.bind_auth", "bind-auth --output OUT", "takes no auth_source"),
        ("calls.pack", "pack --output OUT", "takes no log_files"),
        ("log_files_schema", ABSENT, "no log_files_schema"),
        ("run_record_schema.required", ["site"], r"runRecord\.site"),
        ("upload_metadata_schema.properties.outcome.enum", ["completed", "failed"], "'interrupted' is not one of"),
        ("upload_metadata_schema.properties.failure", {"type": "null"}, "at failure"),
        ("upload_metadata_schema.properties.elapsed_ms.maximum", 7_200_000, "at elapsed_ms"),
        ("upload_metadata_schema.properties.failure.properties.code.enum", ["agent_failed"], "metadata.failure.code"),
        ("log_files_schema.items.properties.name.maxLength", 40, "too long"),
        ("log_files_schema", {"name": "text", "role": "trajectory or other", "path": "text"}, r"logFiles\.events"),
    ],
)
def test_dry_run_rejects_contract_that_fails_for_any_outcome(path, value, message):
    with pytest.raises(ContractError, match=message):
        dry_run_contract(build_contract({f"client_contract.{path}": value}), 7200)


def test_prepare_ca_uses_ca_manifest_and_collector_task_contract():
    task_contract = build_contract(api_variant="angle")
    recommendation, flag_values = task_contract.recommendation, task_contract.render_prepare_ca().flag_values
    assert (
        flag_values["manifest_sha256"]
        == recommendation.ca_helper.manifest_sha256
        != recommendation.helper.manifest_sha256
    )
    assert flag_values["task_contract_sha256"] == recommendation.helper.task_contract_sha256


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("upload_metadata_schema.properties.execution_environment", ABSENT, "'execution_environment' was unexpected"),
        ("upload_metadata_schema.properties.execution_environment.required", ["host"], "'host' is a required"),
        ("log_files_schema.items.properties.name.pattern", "^[^/]+$", "runtime/execution-environment.json"),
    ],
)
def test_dry_run_validates_execution_receipt_against_schemas(path, value, message):
    with pytest.raises(ContractError, match=message):
        dry_run_contract(build_contract({f"client_contract.{path}": value}), 7200)


@pytest.mark.parametrize("schema", ["upload_metadata_schema", "run_record_schema"])
def test_required_execution_environment_needs_one_in_recommendation(schema):
    prefix = f"client_contract.{schema}"
    changes = {
        f"{prefix}.required": ["execution_environment"],
        f"{prefix}.properties.execution_environment.type": "object",
    }
    task_contract = build_contract(changes)
    dry_run_contract(task_contract, 7200)
    task_contract = dataclasses.replace(task_contract, recommendation=build_recommendation(execution_environment=False))
    with pytest.raises(ContractError, match="requires execution_environment"):
        dry_run_contract(task_contract, 7200)


@pytest.mark.parametrize(
    ("output", "bundle_name"),
    [
        ("--output /dradar-evidence/bundle.tar.gz", "bundle-2.tar.gz"),
        ("--output='<evidence dir>/bundle.json' --root /", "bundle-2.json"),
        ("--output EVIDENCE_DIR/v1.0/bundle", "bundle-2"),
        ("--output <a path, e.g. bundle.tar>", "bundle-2"),
        ("--output BUNDLE_PATH --capture capture.d", "bundle-2"),
    ],
)
def test_bundle_path_keeps_suffix_of_pack_template(output, bundle_name):
    task_contract = build_contract({"client_contract.calls.pack": f"pack --files logs.json {output}"})
    assert (
        task_contract.render_pack_commands(AuthBinding("/bindings.json", "0" * 64), 2).bundle_path
        == f"/dradar-evidence/{bundle_name}"
    )
