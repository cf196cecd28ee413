"""The schema of task.toml, including legacy keys and the unsupported features that are parsed only to be rejected."""

from typing import Literal, Self

from pydantic import model_validator

from dradar_operator.api.meta import Json
from dradar_operator.api.records.harbor_task import (
    ArtifactDefinition,
    CollectHook,
    Healthcheck,
    NetworkAccess,
    NetworkMode,
    TaskResources,
)
from dradar_operator.api.records.harbor_values import (
    AllowedHost,
    EnvironmentVariables,
    LegacySize,
    Mebibytes,
    NonNegativeInt,
    OptionalImage,
    OptionalWorkdir,
    PositiveFloat,
    TomlTable,
    UserSpec,
)

MAIN_SERVICE = "main"


class NetworkTable(TomlTable):
    network_mode: NetworkMode | None = None
    allowed_hosts: tuple[AllowedHost, ...] = ()

    @model_validator(mode="after")
    def _validate_allowed_hosts(self) -> Self:
        if self.allowed_hosts and self.network_mode != NetworkMode.ALLOWLIST:
            raise ValueError('has allowed_hosts without network_mode = "allowlist"; set the mode or remove the hosts')
        return self

    def resolve_network(self, inherited: NetworkAccess) -> NetworkAccess:
        """Return this table's network access, or `inherited` if it sets no network_mode."""
        return NetworkAccess(self.network_mode, self.allowed_hosts) if self.network_mode else inherited


class EnvironmentTable(NetworkTable):
    docker_image: OptionalImage = None
    workdir: OptionalWorkdir = None
    env: EnvironmentVariables = {}
    build_timeout_sec: PositiveFloat = 600
    healthcheck: Healthcheck | None = None
    cpus: PositiveFloat | None = None
    memory_mb: Mebibytes | None = None
    storage_mb: Mebibytes | None = None
    gpus: NonNegativeInt = 0
    gpu_types: tuple[str, ...] = ()

    # Legacy keys.
    memory: LegacySize | None = None
    storage: LegacySize | None = None
    allow_internet: bool = True

    # Features that unsupported.py checks.
    os: str = "linux"
    tpu: Json | None = None
    mcp_servers: tuple[object, ...] = ()
    skills_dir: str | None = None

    @model_validator(mode="after")
    def _validate_legacy_sizes(self) -> Self:
        sizes = (("memory", self.memory, self.memory_mb), ("storage", self.storage, self.storage_mb))
        for name, legacy_mib, current_mib in sizes:
            if legacy_mib and current_mib and legacy_mib != current_mib:
                raise ValueError(f"has {name} of {legacy_mib} MiB but {name}_mb = {current_mib}; remove one of them")
        return self

    @property
    def default_network(self) -> NetworkAccess:
        return self.resolve_network(NetworkAccess(NetworkMode.PUBLIC if self.allow_internet else NetworkMode.NONE))

    @property
    def resources(self) -> TaskResources:
        memory, storage = self.memory_mb or self.memory, self.storage_mb or self.storage
        return TaskResources(self.cpus, memory, storage, self.gpus, self.gpu_types)


class AgentTable(NetworkTable):
    timeout_sec: PositiveFloat | None = None
    user: UserSpec | None = None


class CollectTable(CollectHook):
    service: str = MAIN_SERVICE


class ArtifactTable(ArtifactDefinition):
    service: str = MAIN_SERVICE

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value


class VerifierTable(NetworkTable):
    timeout_sec: PositiveFloat = 600
    user: UserSpec | None = None
    env: EnvironmentVariables = {}
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentTable | None = None
    collect: tuple[CollectTable, ...] = ()

    @model_validator(mode="after")
    def _validate_environment_mode(self) -> Self:
        if self.environment_mode == "shared" and self.environment:
            raise ValueError('has environment_mode = "shared" and an environment table; remove one of them')
        return self

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class SolutionTable(TomlTable):
    env: EnvironmentVariables = {}


class PackageTable(TomlTable):
    name: str | None = None


class TaskConfig(TomlTable):
    task: PackageTable = PackageTable()
    metadata: Json = {}
    environment: EnvironmentTable = EnvironmentTable()
    agent: AgentTable = AgentTable()
    verifier: VerifierTable = VerifierTable()
    solution: SolutionTable = SolutionTable()
    artifacts: tuple[ArtifactTable, ...] = ()
    steps: tuple[object, ...] = ()

    @property
    def verifier_image(self) -> str | None:
        """The verifier's dedicated image, which contains the tests."""
        return self.verifier.environment.docker_image if self.verifier.environment else None
