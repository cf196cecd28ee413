"""The resolved model of a task, with defaults, legacy keys and inheritance applied.

A campaign's plan stores this model, and a task's digest is the hash of its JSON. Renaming, adding or reordering a
field would change every digest, so `freeze_keys` pins the fields of each class. Class names are not serialized.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from dradar_operator.api.meta import Json
from dradar_operator.api.records.frozen_keys import freeze_keys
from dradar_operator.api.records.harbor_values import (
    ArtifactPath,
    NonNegativeFloat,
    NonNegativeInt,
    NulFreeString,
    OptionalDestination,
    PositiveFloat,
    TomlTable,
    UserSpec,
)


class NetworkMode(StrEnum):
    PUBLIC = "public"
    NONE = "no-network"
    ALLOWLIST = "allowlist"


@freeze_keys("mode", "allowed_hosts")
@dataclass(frozen=True)
class NetworkAccess:
    mode: NetworkMode
    allowed_hosts: tuple[str, ...] = ()


@freeze_keys("cpus", "memory_mb", "storage_mb", "gpus", "gpu_types")
@dataclass(frozen=True)
class TaskResources:
    """A value is None if the task does not specify it."""

    cpus: float | None
    memory_mb: int | None
    storage_mb: int | None
    gpus: int
    gpu_types: tuple[str, ...]
    """The acceptable GPU types. Empty accepts any."""


@freeze_keys("command", "interval_sec", "timeout_sec", "start_period_sec", "start_interval_sec", "retries")
class Healthcheck(TomlTable):
    """A command that must succeed before anything else runs in the container."""

    command: NulFreeString
    interval_sec: NonNegativeFloat = 5
    timeout_sec: PositiveFloat = 30
    start_period_sec: NonNegativeFloat = 0
    start_interval_sec: NonNegativeFloat = 5
    retries: NonNegativeInt = 3


@freeze_keys("command", "timeout_sec", "user")
class CollectHook(TomlTable):
    """A command that runs in the agent's container after the agent exits, before artifacts are collected."""

    command: NulFreeString
    timeout_sec: PositiveFloat = 60
    user: UserSpec | None = None


@freeze_keys("source", "destination", "exclude")
class ArtifactDefinition(TomlTable):
    source: ArtifactPath
    destination: OptionalDestination = None
    """The path in the artifacts directory. None uses the source path."""
    exclude: tuple[NulFreeString, ...] = ()


@freeze_keys(
    "image", "workdir", "env", "resources", "network", "start_timeout_sec", "healthcheck", "uploads_environment"
)
@dataclass(frozen=True)
class ContainerDefinition:
    image: str
    workdir: str | None
    """None uses the image's working directory."""
    env: Mapping[str, str]
    resources: TaskResources
    network: NetworkAccess
    """Applies outside the agent and verifier phases, such as while the agent is installed."""
    start_timeout_sec: float
    healthcheck: Healthcheck | None
    uploads_environment: bool
    """Whether environment/ is copied into the workdir after the container starts."""


@freeze_keys("timeout_sec", "user", "network")
@dataclass(frozen=True)
class AgentDefinition:
    timeout_sec: float | None
    """None disables the timeout."""
    user: str | None
    """A user name or a UID. None uses the image's user."""
    network: NetworkAccess


@freeze_keys("timeout_sec", "user", "network", "env", "container", "uploads_tests")
@dataclass(frozen=True)
class VerifierDefinition:
    timeout_sec: float
    user: str | None
    network: NetworkAccess
    env: Mapping[str, str]
    container: ContainerDefinition | None
    """None if the verifier runs in the agent's container."""
    uploads_tests: bool
    """False if the verifier's image already contains /tests."""


@freeze_keys("env")
@dataclass(frozen=True)
class SolutionDefinition:
    env: Mapping[str, str]


@freeze_keys(
    "name",
    "package",
    "metadata",
    "instruction",
    "container",
    "agent",
    "runs_pre_artifacts",
    "collect",
    "artifacts",
    "verifier",
    "solution",
)
@dataclass(frozen=True)
class HarborTask:
    name: str
    """The name of the task directory."""
    package: str | None
    """The published name of the task, as org/name."""
    metadata: Json
    instruction: str
    container: ContainerDefinition
    agent: AgentDefinition
    runs_pre_artifacts: bool
    """Whether the task has Pier's pre_artifacts.sh, which runs before artifacts are collected."""
    collect: tuple[CollectHook, ...]
    artifacts: tuple[ArtifactDefinition, ...]
    """Starts with /logs/artifacts, unless the task declares that directory itself."""
    verifier: VerifierDefinition
    solution: SolutionDefinition | None
    """None if the task has no solution script for the oracle."""
