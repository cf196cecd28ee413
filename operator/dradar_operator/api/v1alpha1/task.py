"""The DRadarTask resource."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import ConfigDict, Field

from dradar_operator.api.meta import AGE_COLUMN, GROUP, Model, ObjectName, PrinterColumn, Resource, build_cel_rules
from dradar_operator.api.v1alpha1.campaign import ResourceRequirements
from dradar_operator.api.v1alpha1.conditions import Condition, ConditionedStatus, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.trial import CallSpec, TrialRecord

# The operator removes this finalizer once the task's evidence is stored, so deleting a task loses no data.
EVIDENCE_FINALIZER = f"{GROUP}/evidence"

# The `status.state` of an uploaded task whose polling budget ended before its grade.
WAITING_STATE = "Waiting"
GRADE_PENDING_STATE = f"{WAITING_STATE}:{Reason.GRADE_PENDING}"

BoundedString = Annotated[str, Field(min_length=1, max_length=1024)]
UnixId = Annotated[int, Field(ge=0, le=2**31 - 1)]
HexId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$", max_length=32)]


class Stage(StrEnum):
    """The stages of a task, in order. A task skips the stages that its campaign kind does not use."""

    PENDING = "Pending"
    PREPARING = "Preparing"
    READY = "Ready"
    RUNNING = "Running"
    CAPTURING = "Capturing"
    VERIFYING = "Verifying"
    STORED = "Stored"
    UPLOADING = "Uploading"
    SUBMITTED = "Submitted"
    GRADED = "Graded"

    def is_before(self, other: Stage) -> bool:
        stages = list(Stage)
        return stages.index(self) < stages.index(other)


class AgentOutcome(StrEnum):
    COMPLETED = "Completed"
    FAILED = "Failed"
    TIMED_OUT = "TimedOut"
    STOPPED = "Stopped"
    EVICTED = "Evicted"
    OUTPUT_LIMIT = "OutputLimit"
    UNCONFIRMED = "Unconfirmed"


class CampaignRef(Model):
    kind: Annotated[str, Field(pattern=r"^[A-Za-z]+$", max_length=63)]
    """The campaign's kind: DRadarRun, DRadarEval or DRadarEvolution."""
    name: ObjectName
    """The campaign's name. The campaign is in the task's namespace."""
    uid: Annotated[str, Field(pattern=r"^[0-9a-f-]{36}$", max_length=36)]
    """The campaign's UID."""


class EnvironmentSpec(Model):
    image: BoundedString
    """The task container's image. It is a reference by digest, unless this Pod resolves the digest."""
    uid: UnixId | None = None
    """The user ID that the task container runs as. Default: the image's user."""
    gid: UnixId | None = None
    """The group ID that the task container runs as."""
    home: BoundedString | None = None
    """The value of HOME. Default: the image's value."""
    workdir: BoundedString | None = None
    """The project directory, in which the agent starts. Default: the image's working directory."""
    architecture: BoundedString = "amd64"
    """The CPU architecture that the image is built for."""
    toolkit_image: BoundedString | None = None
    """The image that contains the agent's CLI, if the harness has one."""
    resources: ResourceRequirements | None = None
    """The resources that the benchmark task requests. They override the Helm defaults, and the campaign's
    `spec.pod.resources` overrides them.
    """
    gpu_types: list[BoundedString] | None = None
    """The acceptable GPU types. The Pod needs any one of them."""
    confined: bool | None = None
    """Whether all of the task's outbound traffic must go through the egress proxy."""
    pull_timeout_seconds: int | None = Field(None, alias="pullPatienceSeconds")
    """The image pull timeout: how long pulls may keep failing before the task halts. Default: no timeout."""


class RadarTaskSpec(Model):
    fingerprint: HexId
    """A digest of the task version, harness, model and effort. A run executes each fingerprint at most once."""
    request_id: HexId
    """The request ID of the result's upload to DRadar."""


class TaskSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(("self == oldSelf", "spec cannot change after creation"))
    )

    campaign: CampaignRef
    """The campaign (a DRadarRun, DRadarEval or DRadarEvolution) that created the task."""
    number: Annotated[int, Field(ge=1)]
    """The task's sequence number in its campaign, starting at 1."""
    execution_id: HexId
    """The unique ID of this execution, in the cluster and at DRadar."""
    title: BoundedString
    """The task's name in its benchmark."""
    model: BoundedString | None = None
    """The model that the agent uses."""
    effort: BoundedString | None = None
    """The model's reasoning effort."""
    time_limit_seconds: Annotated[int, Field(ge=1)]
    """The agent's timeout."""
    environment: EnvironmentSpec
    """The task container, in which the agent runs."""
    radar: RadarTaskSpec | None = None
    """The identifiers of a DRadar task. Set only for a task of a DRadarRun."""
    call: CallSpec | None = None
    """The call that this task is an attempt of. A call is one unit of work, such as solving or grading one benchmark
    task. Set only for a task of a DRadarEval or a DRadarEvolution.
    """

    @property
    def agentless(self) -> bool:
        return self.call is not None and self.call.agentless


class GateRecord(Model):
    pod_uid: str
    """The UID of the only Pod in which the agent may start."""
    container: str
    """The identity of the task container in that Pod. A container restart changes it."""
    passed_at: datetime
    """When the task was granted a concurrency slot."""


class AgentRecord(Model):
    outcome: AgentOutcome
    """How the agent ended. Unconfirmed means that no exit was observed, in which case nothing is uploaded."""
    started_at: datetime | None = None
    """When the agent started. Absent if unknown."""
    ended_at: datetime | None = None
    """When the agent exited. Absent if unknown."""
    exit_code: int | None = None
    """The agent's exit code. Absent if unknown."""


class TaskFault(Model):
    reason: str
    """The machine-readable cause, in CamelCase."""
    signature: str
    """A value that is equal for identical failures."""
    subject: str | None = None
    """The name of the benchmark task. Failures with the same subject count once, however often it is retried."""
    fatal: bool = False
    """Whether every later task would also fail, in which case this one failure halts the campaign."""
    at: datetime
    """When the failure occurred."""
    resets_at: datetime | None = None
    """When the model's usage limit resets. If set, the campaign pauses until then instead of halting."""


class BudgetStatus(Model):
    opened_at: datetime
    """The start of the time window in which requests are allowed."""
    used: int = 0
    """The total number of requests. Each is counted before it is sent."""
    used_before_reset: int = Field(0, alias="forgiven")
    """The value of `used` when the user last retried. Only later requests count toward the limit."""
    not_before: datetime | None = None
    """The earliest time for the next request."""


class RadarTaskStatus(Model):
    progress: str | None = None
    """`Reporting` if live progress is sent to DRadar, otherwise the cause for not sending it."""
    progress_pod_uid: str | None = None
    """The UID of the Pod whose clock the progress reports use."""
    captures: int = 1
    """The number of the current capture of the agent's work. Only the `recapture` action increments it."""
    bundle: str | None = None
    """The path, in the task's evidence, of the bundle: the archive that is uploaded to DRadar."""
    bundle_sha256: str | None = None
    """The bundle's SHA-256 digest."""
    content_type: str | None = None
    """The bundle's media type, as reported by DRadar's helper program."""
    request_id: str | None = None
    """The request ID that replaces `spec.radar.requestId` when the upload is retried after adapter_unavailable."""
    upload: BudgetStatus | None = None
    """The upload attempts made, counted against the run's `spec.budgets`."""
    upload_status: str | None = None
    """The status in DRadar's receipt for the upload."""
    submission_id: str | None = None
    """The ID that DRadar assigned to the accepted upload."""
    grading: BudgetStatus | None = None
    """The grade queries made, counted against the run's `spec.budgets`."""
    grading_state: str | None = None
    """The last grading state that DRadar reported."""


class TaskStatus(ConditionedStatus):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            (
                "!has(oldSelf.gate) || (has(self.gate) && self.gate.podUid == oldSelf.gate.podUid"
                " && self.gate.container == oldSelf.gate.container)",
                "gate.podUid and gate.container cannot change once they are set",
            )
        )
    )

    stage: Stage = Stage.PENDING
    """The last stage that the task reached."""
    lost_pods: int = 0
    """The number of Pods that were lost before the agent started, and were replaced."""
    cli_version: str | None = None
    """The version that the agent's CLI reported in the task container."""
    gate: GateRecord | None = None
    """The start gate: the record, written before the agent starts, that binds the task to one Pod. Once it is set the
    Pod is never replaced, so the agent cannot run twice.
    """
    agent: AgentRecord | None = None
    """The agent's outcome. Absent until the agent has ended."""
    fault: TaskFault | None = None
    """A failure in which the agent made no progress. It counts toward the campaign's circuit breaker, which halts the
    campaign after repeated failures.
    """
    unstarted: bool | None = None
    """True if a DRadarRun's task halted before its agent started. Such a task does not count toward `spec.total`."""
    score: float | None = None
    """The task's score. Absent, not 0, while it is unknown."""
    pod_kept_until: datetime | None = None
    """When the Pod of a halted task will be deleted."""
    action_error: str | None = Field(None, alias="refusal")
    """The error message of the user's last action, such as `retry-upload`, if the operator rejected it."""
    radar: RadarTaskStatus | None = None
    """The state of the capture, upload and grading. Set only for a task of a DRadarRun."""
    trial: TrialRecord | None = None
    """The measured usage, cost, rewards and durations. Set only for a task of a DRadarEval or a DRadarEvolution."""

    @property
    def has_ended(self) -> bool:
        return self._get_terminal_condition() is not None

    @property
    def is_withdrawn(self) -> bool:
        complete = self.get_true_condition(ConditionType.COMPLETE)
        return complete is not None and complete.reason == Reason.WITHDRAWN

    @property
    def is_grade_pending(self) -> bool:
        """Whether DRadar has the upload and the polling budget ran out before the grade arrived.

        Tasks that earlier releases wrote have this reason in the Halted condition.
        """
        condition = self._get_terminal_condition()
        return condition is not None and condition.reason == Reason.GRADE_PENDING

    def _get_terminal_condition(self) -> Condition | None:
        return self.get_true_condition(ConditionType.COMPLETE) or self.get_true_condition(ConditionType.HALTED)


class DRadarTask(Resource):
    """One execution of one benchmark task, in one Pod. The operator creates DRadarTasks for a campaign."""

    plural = "dradartasks"
    short_name = "dtask"
    columns = (
        PrinterColumn("Task", ".spec.title"),
        PrinterColumn("Stage", ".status.stage"),
        PrinterColumn("State", ".status.state"),
        PrinterColumn("Agent", ".status.agent.outcome"),
        PrinterColumn("Score", ".status.score", "number"),
        PrinterColumn("Model", ".spec.model", wide=True),
        PrinterColumn("Effort", ".spec.effort", wide=True),
        PrinterColumn("Execution", ".spec.executionId", wide=True),
        AGE_COLUMN,
    )

    spec: TaskSpec
    """The task to execute. It is immutable."""
    status: TaskStatus = TaskStatus()
    """The observed state of the task."""

    @property
    def is_finalized(self) -> bool:
        """Whether the task has ended and all its evidence is stored."""
        return self.status.has_ended and EVIDENCE_FINALIZER not in self.metadata.finalizers
