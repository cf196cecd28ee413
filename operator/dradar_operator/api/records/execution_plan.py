"""The execution plan: everything that one task's Pod executes.

The plan is stored before its DRadarTask is created, and is the executor's only input. Aliases are the stored keys.
"""

from pydantic import Field

from dradar_operator.api.meta import Model
from dradar_operator.api.records.blob import BlobRef
from dradar_operator.api.records.harbor_task import ArtifactDefinition, ContainerDefinition
from dradar_operator.api.v1alpha1.evaluation import ModelSpec, PackageIndex
from dradar_operator.api.v1alpha1.harness import HarnessSpec
from dradar_operator.api.v1alpha1.trial import CallSpec, TrialPhase

ROOT_USER = "0"
WORKDIR_PLACEHOLDER = "{workdir}"
ANY_HOST = "*"
EXECUTION_PLAN_PREFIX = "order-"


class PhaseEgress(Model):
    """The destinations that a Pod may connect to in one phase. The default allows none."""

    hosts: list[str] = []
    indexes: list[PackageIndex] = []
    blocked_packages: list[str] = Field([], alias="withheld")
    """Packages that must not be downloaded from the indexes."""

    @property
    def has_destinations(self) -> bool:
        return bool(self.hosts or self.indexes)

    @property
    def is_unrestricted(self) -> bool:
        return ANY_HOST in self.hosts

    def __str__(self) -> str:
        entries_by_mode = {"allow-list": self.hosts, "dependencies": [index.url for index in self.indexes]}
        rules = [f"{mode} {' '.join(sorted(entries))}" for mode, entries in entries_by_mode.items() if entries]
        return "open" if self.is_unrestricted else "; ".join(rules) or "none"


class FileUpload(Model):
    """A tar archive to extract in the task container."""

    blob: BlobRef
    destination: str = Field(WORKDIR_PLACEHOLDER, alias="to")
    cleared_directories: list[str] = Field([], alias="replaces")
    """Directories to empty before the extraction."""
    writable: bool = False
    """Whether to make the destination writable by every user."""


class CommandStep(Model):
    """A command to run in the task container."""

    name: str
    """The job name, which is the command's idempotency key."""
    argv: list[str]
    """An argument equal to {workdir} is replaced with the working directory."""
    user: str | None = None
    """None selects the image's user."""
    timeout_seconds: float = Field(900, alias="seconds")
    failure_reason: str | None = Field(None, alias="failure")
    """The reason with which the task halts if the command fails. If None, a failure is ignored."""
    secrets: list[str] = []
    """Names of Secrets whose data is passed on stdin, as JSON."""


class AgentPlan(Model):
    """The agent phase: a harness, or else a plain command."""

    harness: HarnessSpec | None = None
    command: list[str] = []
    """Used if `harness` is None."""
    prompt: str = ""
    instruction: BlobRef | None = None
    """Appended to `prompt`. It is a reference because thousands of plans are queued in memory."""
    model: ModelSpec | None = None
    request_budget: int | None = None
    user: str | None = None
    env: dict[str, str] = {}
    timeout_seconds: int = Field(alias="seconds")


class VerifierPlan(Model):
    """The verifier phase."""

    tests: BlobRef | None
    """None if the image contains /tests."""
    user: str | None
    env: dict[str, str]
    timeout_seconds: float = Field(alias="seconds")


class ExecutionPlan(Model):
    """The container, egress rules and phases of one task, in execution order."""

    title: str
    call: CallSpec | None = None
    """Set by the dispatcher, for each attempt."""
    container: ContainerDefinition
    uses_builtin_image: bool = Field(False, alias="ownImage")
    """Whether the image is one of the operator's, which runs as root and is not pinned per campaign."""
    egress: dict[TrialPhase, PhaseEgress] = Field(alias="reach")
    audit: bool = False
    uploads: list[FileUpload] = []
    setup: list[CommandStep] = []
    agent: AgentPlan | None = None
    collect_uploads: list[FileUpload] = []
    """Uploaded after the agent has exited, so that it cannot read them."""
    collect: list[CommandStep] = []
    artifacts: list[ArtifactDefinition] = []
    exports: list[str] = []
    """Files and directories to store in the evidence. Missing ones are skipped."""
    verifier: VerifierPlan | None = None
    output_type: str | None = Field(None, alias="expects")
    """Selects the check that the workflow applies to the stored output before the attempt counts as valid."""

    @property
    def is_confined(self) -> bool:
        """Whether the Pod's traffic must go through the egress proxy."""
        return self.audit or not all(egress.is_unrestricted for egress in self.egress.values())


def get_execution_plan_path(execution_id: str) -> str:
    """Return the plan's path in the task's evidence.

    The path contains `execution_id`, so two operators that race to create a task do not overwrite each other's plan.
    """
    return f"{EXECUTION_PLAN_PREFIX}{execution_id[:8]}.json"
