"""The recommendation response: one task, its runtime, and the files that it pins by digest."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from dradar_operator.api.meta import Json
from dradar_operator.campaigns.run.responses.json_fields import (
    ContractError,
    find_template,
    find_value,
    parse_object,
    require_sha256,
    require_value,
)

EXECUTION_ENVIRONMENT_SCHEMA = "dradar.execution-environment/1"


@dataclass(frozen=True)
class AssetDescriptor:
    """A file that DRadar serves, pinned by digest."""

    url: str
    sha256: str
    size_bytes: int


@dataclass(frozen=True)
class HelperDescriptor(AssetDescriptor):
    """An archive with one of DRadar's programs."""

    manifest_sha256: str
    task_contract_sha256: str | None
    entrypoint: str
    version: str | None

    @classmethod
    def parse(cls, body: object) -> HelperDescriptor:
        name = "the helper's descriptor"
        return cls(
            url=require_value(name, body, str, "url"),
            sha256=require_sha256(name, body, "sha256"),
            size_bytes=require_value(name, body, int, "size_bytes"),
            manifest_sha256=require_sha256(name, body, "manifest_sha256"),
            task_contract_sha256=find_value(body, str, "task_contract_sha256"),
            entrypoint=require_value(name, body, str, "entrypoint"),
            version=find_value(body, str, "version"),
        )

    @property
    def directory_name(self) -> str:
        """The helper's directory in a Pod, relative to the tools directory."""
        return f"helper-{self.sha256[:12]}"


@dataclass(frozen=True)
class InputPackage:
    """An archive of task inputs that the user must supply."""

    sha256: str
    size_bytes: int


@dataclass(frozen=True)
class ExecutionEnvironment:
    """The image that runs instead of the task's own, and the tool that records the substitution.

    `image_id` is deliberately not parsed: the tool must receive the observed value.
    """

    image: str
    source_image: str
    os: str
    revision: str
    runtime: Json
    tool: HelperDescriptor
    mapping: AssetDescriptor
    metadata_field: str
    evidence_name: str

    @classmethod
    def parse(cls, body: object) -> ExecutionEnvironment:
        name = "the recommendation's execution_environment"
        if (schema := require_value(name, body, str, "schema")) != EXECUTION_ENVIRONMENT_SCHEMA:
            raise ContractError(f"{name} has the schema {schema}, expected {EXECUTION_ENVIRONMENT_SCHEMA}")
        return cls(
            image=require_value(name, body, str, "image"),
            source_image=require_value(name, body, str, "source_image"),
            os=require_value(name, body, str, "os"),
            revision=require_value(name, body, str, "revision"),
            runtime=require_value(name, body, dict, "runtime"),
            tool=HelperDescriptor.parse(require_value(name, body, dict, "tool")),
            mapping=AssetDescriptor(
                url=require_value(name, body, str, "mapping.url"),
                sha256=require_sha256(name, body, "mapping.sha256"),
                size_bytes=require_value(name, body, int, "mapping.size_bytes"),
            ),
            metadata_field=require_value(name, body, str, "metadata_field"),
            evidence_name=require_value(name, body, str, "evidence_name"),
        )


class Recommendation:
    """Parses `content`. Raises ContractError if it lacks a required value."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._body = body = parse_object(content)
        name = "the recommendation"
        if not body:
            raise ContractError(f"{name} is empty or not a JSON object")
        self.task: Json = require_value(name, body, dict, "task")
        self.task_id = require_value(name, body, str, "task.task_id")
        self.harness = require_value(name, body, str, "harness")
        self.model = require_value(name, body, str, "model")
        self.effort = require_value(name, body, str, "effort")
        self.library = find_value(body, str, "library")
        self.is_qualified = find_value(body, bool, "qualified", "task.qualified", "runtime.qualified") is not False
        try:
            self.statement = require_value(name, body, str, "statement").encode()
        except UnicodeEncodeError:
            raise ContractError(f"{name} has a statement that is not valid Unicode") from None

        self.image = require_value(name, body, str, "image", "task.image")
        self.project_dir = require_value(name, body, str, "project_dir", "runtime.project_dir", "declared_workdir")
        self.workdir = find_value(body, str, "declared_workdir", "runtime.declared_workdir") or self.project_dir
        self.home = require_value(name, body, str, "runtime.home", "runtime.HOME")
        self.uid = require_value(name, body, int, "runtime.execution_user.uid", "runtime.uid")
        self.gid = require_value(name, body, int, "runtime.execution_user.gid", "runtime.gid")
        self.architecture = find_value(body, str, "execution_environment.architecture") or "amd64"
        self.preparation_check = find_value(body, str, "runtime.preparation.verify_python_command")
        self.is_git_repository = not find_value(body, bool, "runtime.skip_git_repo_check")

        self.collect_command = find_value(body, str, "collect.command")
        self.patch_path = find_value(body, str, "collect.patch")
        self.helper = HelperDescriptor.parse(require_value(name, body, dict, "collect.helper"))
        ca_helper = find_value(body, dict, "ca_preflight.helper")
        self.ca_helper = HelperDescriptor.parse(ca_helper) if ca_helper else self.helper
        self.ca_template = find_template(body.get("ca_preflight"), "call") if ca_helper else None
        self.input_package = _parse_input_package(body)

    @cached_property
    def execution_environment(self) -> ExecutionEnvironment | None:
        """Parsed on first use, so that an invalid value does not fail a version 1 task, which never reads it."""
        body = self._body.get("execution_environment")
        return None if body is None else ExecutionEnvironment.parse(body)

    @property
    def execution_image(self) -> str:
        """The image that runs. `image` remains the task's identity."""
        return self.execution_environment.image if self.execution_environment else self.image

    @property
    def assets(self) -> list[AssetDescriptor]:
        """Every file that the task downloads."""
        environment = self.execution_environment
        return [self.helper, self.ca_helper, *((environment.tool, environment.mapping) if environment else ())]

    @property
    def preparation_commands(self) -> list[str]:
        return [str(command) for command in find_value(self._body, list, "runtime.preparation.commands") or []]

    @property
    def fingerprint(self) -> str:
        """A hash that is equal for recommendations of the same task version, harness, model and effort."""
        identity = json.dumps([self.task, self.harness, self.model, self.effort], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:32]


def _parse_input_package(body: Json) -> InputPackage | None:
    task_input: Json = find_value(body, dict, "runtime.task_input") or {}
    is_required = task_input.get("requires_authorized_local_inputs", bool(body.get("input_prerequisite")))
    is_in_image = (
        task_input.get("kind") == "image_embedded_original_inputs"
        or task_input.get("image_contains_task_inputs") is True
    )
    if not is_required or is_in_image:
        return None
    name, parents = "the recommendation's input package", ("runtime.task_input.bundle_identity", "input_prerequisite")
    digest_paths = [*(f"{parent}.sha256" for parent in parents), "task.source_bundle_sha256"]
    size_paths = [f"{parent}.{key}" for parent in parents for key in ("bytes", "size_bytes")]
    return InputPackage(require_value(name, body, str, *digest_paths), require_value(name, body, int, *size_paths))
