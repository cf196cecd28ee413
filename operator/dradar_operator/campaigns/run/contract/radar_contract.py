"""The helper commands and upload documents of one task, derived from its options and recommendation."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata

from dradar_operator.api.meta import Json
from dradar_operator.campaigns.run.contract.documents import BundledLog, DocumentBuilder
from dradar_operator.campaigns.run.contract.execution_summary import ExecutionSummary
from dradar_operator.campaigns.run.contract.field_aliases import RUN_RECORD_SCHEMA, normalize_name
from dradar_operator.campaigns.run.contract.templates import CommandRenderer, HelperCommand, find_output_suffix
from dradar_operator.campaigns.run.responses.helper_output import ExecutionReceipt, PackReceipt
from dradar_operator.campaigns.run.responses.json_fields import ContractError, Template, find_template
from dradar_operator.campaigns.run.responses.options import ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import (
    ExecutionEnvironment,
    HelperDescriptor,
    Recommendation,
)
from dradar_operator.controller.settings import RadarSettings
from dradar_operator.controller.task.pod_builder import RECEIPTS_DIR
from dradar_operator.protocol.mounts import TOOLS_DIR

CLIENT_VERSION = f"dradar-operator/{metadata.version('dradar-operator')}"

# A task keeps the version that it was created with, because its Pod has journaled that version's jobs.
# Version 1 ignores `execution_environment`, and gives the bundle's file name no suffix.
CONTRACT_VERSION = 2

# File names in the bundle, by kind of log. Codex names each rollout itself.
LOG_NAMES = {"events": "events.jsonl", "stderr": "stderr.log", "run_record": "run-record.json"}

# DRadar serves no template for this command. The flags are those of its tool, version 1.0.0.
_PREPARE_EXECUTION_TEMPLATE = (
    "prepare --manifest-sha256 MANIFEST_SHA256 --execution-id EXECUTION_ID --recommendation RECOMMENDATION "
    "--mapping MAPPING --image-inspect IMAGE_INSPECT --image-inspect-sha256 IMAGE_INSPECT_SHA256 --output OUTPUT"
)


@dataclass(frozen=True)
class AuthBinding:
    """The file that `bind-auth` wrote."""

    path: str
    sha256: str


@dataclass(frozen=True)
class PackCommands:
    """The commands that follow the agent. `pack` reads the output of `capture`."""

    capture: HelperCommand
    pack: HelperCommand
    run_record_path: str

    @property
    def capture_directory(self) -> str:
        return self.capture.flag_values["output"]

    @property
    def log_list_path(self) -> str:
        return self.pack.flag_values["log_files"]

    @property
    def bundle_path(self) -> str:
        return self.pack.flag_values["output"]


@dataclass(frozen=True)
class RadarContract:
    """Each method raises ContractError if DRadar's template or schema cannot be satisfied."""

    options: ServiceOptions
    recommendation: Recommendation
    settings: RadarSettings
    version: int = CONTRACT_VERSION

    @property
    def execution_environment(self) -> ExecutionEnvironment | None:
        return self.recommendation.execution_environment if self.version > 1 else None

    def render_verify_tools(self, helper: HelperDescriptor) -> HelperCommand:
        return self._render_command("verify_tools", {}, helper=helper)

    def render_prepare_execution(
        self, execution_id: str, input_paths: dict[str, str], inspection_sha256: str
    ) -> HelperCommand:
        """`input_paths` has the keys `recommendation`, `mapping` and `image_inspect`."""
        assert self.execution_environment, "this command requires an execution_environment"
        variables = {"execution_id": execution_id, "image_inspect_sha256": inspection_sha256, **input_paths}
        variables["output"] = f"{RECEIPTS_DIR}/execution-environment.json"
        template, tool = _PREPARE_EXECUTION_TEMPLATE, self.execution_environment.tool
        return self._render_command("prepare_execution", variables, "output", template=template, helper=tool)

    def render_prepare_ca(self) -> HelperCommand:
        variables = {"output": f"{RECEIPTS_DIR}/ca-preflight"}
        template, helper = self.recommendation.ca_template, self.recommendation.ca_helper
        return self._render_command("prepare_ca", variables, "output", template=template, helper=helper)

    def render_bind_auth(self, login_path: str, login_number: int) -> HelperCommand:
        variables = {"auth_source": login_path, "output": f"{RECEIPTS_DIR}/auth-bindings-{login_number}.json"}
        return self._render_command("bind_auth", variables, "output", "auth_source")

    def render_pack_commands(self, binding: AuthBinding, capture_number: int) -> PackCommands:
        variables = {
            "auth_bindings": binding.path,
            "auth_bindings_sha256": binding.sha256,
            "recommendation": f"{RECEIPTS_DIR}/recommendation.json",
            "output": f"{RECEIPTS_DIR}/capture-{capture_number}",
        }
        capture = self._render_command("capture", variables, "output")
        suffix = find_output_suffix(self._get_template("pack")) if self.version > 1 else ""
        variables |= {
            "capture": capture.flag_values["output"],
            "log_files": f"{RECEIPTS_DIR}/log-files-{capture_number}.json",
            "output": f"{RECEIPTS_DIR}/bundle-{capture_number}{suffix}",
        }
        pack = self._render_command("pack", variables, "output", "log_files")
        return PackCommands(capture, pack, f"{RECEIPTS_DIR}/run-record-{capture_number}.json")

    def render_verify_bundle(self, commands: PackCommands, receipt: PackReceipt) -> HelperCommand:
        path = commands.bundle_path
        variables = commands.capture.flag_values | commands.pack.flag_values
        variables |= {"bundle": path, "bundle_sha256": receipt.sha256, "output": f"{path}-verified"}
        return self._render_command("verify_bundle", variables)

    def render_progress_command(self, name: str, variables: dict[str, str], *, is_first_report: bool) -> HelperCommand:
        """After the first report, use the template `name`_next if there is one."""
        calls = self.options.progress.calls if self.options.progress else {}
        if not is_first_report and (f"{name}_next" in self.settings.calls or find_template(calls, f"{name}_next")):
            name += "_next"
        return self._render_command(name, variables, template=find_template(calls, name))

    def build_metadata(self, summary: ExecutionSummary, receipt: PackReceipt) -> Json:
        variables = self._build_variables(summary) | {
            "bundle_sha256": receipt.sha256,
            "size_bytes": receipt.size_bytes,
            "content_type": receipt.content_type,
        }
        required_paths = [self.execution_environment.metadata_field] if self.execution_environment else []
        schema = self.options.require_schema("upload_metadata_schema")
        return DocumentBuilder("metadata", schema, self.settings.fields).build_document(variables, required_paths)

    def build_run_record(self, summary: ExecutionSummary, collection: Json | None) -> Json:
        """`collection` is written by the helper's `capture`. A dry run passes None, which is not validated."""
        schema = self.options.require_schema("run_record_schema")
        if collection is None:
            schema = {**schema, "properties": {**schema.get("properties", {}), "collection": {}}}
        variables = {**self._build_variables(summary), "schema": RUN_RECORD_SCHEMA, "collection": collection or {}}
        fields, matching_fields = self.settings.fields, self.options.matching_fields
        # An override of a metadata field also applies to the matching field of the run record.
        inherited = {
            f"runRecord.{name}": fields[key] for name in matching_fields if (key := f"metadata.{name}") in fields
        }
        builder = DocumentBuilder("runRecord", schema, inherited | fields)
        return builder.build_document(variables, ["schema", "collection", *matching_fields])

    def build_log_list(self, logs: Sequence[BundledLog], receipt: ExecutionReceipt | None) -> list[Json]:
        builder = DocumentBuilder("logFiles", self.options.require_schema("log_files_schema"), self.settings.fields)
        return builder.build_log_list(logs, [receipt.log_entry] if receipt else [])

    def _build_variables(self, summary: ExecutionSummary) -> Json:
        recommendation, environment = self.recommendation, self.execution_environment
        environment_names = ("execution_environment", normalize_name(environment.metadata_field)) if environment else ()
        return {
            **dict.fromkeys(environment_names, summary.execution_environment),
            "task": recommendation.task,
            "library": recommendation.library,
            "image": recommendation.image,
            "harness": recommendation.harness,
            "client_version": CLIENT_VERSION,
            "helper_version": recommendation.helper.version,
            "helper_sha256": recommendation.helper.sha256,
            "model": recommendation.model,
            "effort": recommendation.effort,
            **summary.to_variables(),
        }

    def _get_template(self, name: str, default: Template | None = None) -> Template:
        """Return the admin's template, or else `default`, or else the one in the options."""
        if template := self.settings.calls.get(name) or default or self.options.find_template(name):
            return template
        raise ContractError(f"client_contract.calls has no template {name}")

    def _render_command(
        self,
        name: str,
        variables: dict[str, str],
        *required_variables: str,
        template: Template | None = None,
        helper: HelperDescriptor | None = None,
    ) -> HelperCommand:
        recommendation = self.recommendation
        helper = helper or recommendation.helper
        defaults = {
            "helper_dir": f"{TOOLS_DIR}/{helper.directory_name}",
            "evidence_dir": RECEIPTS_DIR,
            "manifest_sha256": helper.manifest_sha256,
            "project_dir": recommendation.project_dir,
            "root": "/",
        }
        if recommendation.helper.task_contract_sha256:
            defaults["task_contract_sha256"] = recommendation.helper.task_contract_sha256
        renderer = CommandRenderer(name, helper.entrypoint, defaults | variables, self.settings.placeholders)
        command = renderer.render_command(self._get_template(name, template))
        for variable in required_variables:
            if variable not in command.flag_values:
                raise ContractError(f"the template {name} takes no {variable}; an admin can replace it in dradar.calls")
        return command
