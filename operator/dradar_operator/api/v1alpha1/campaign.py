"""The spec, status and behaviour that all campaign kinds share."""

import math
from datetime import datetime
from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field

from dradar_operator.api.meta import Json, Model, ObjectName, Resource, build_cel_rules
from dradar_operator.api.v1alpha1.conditions import ConditionedStatus

# A task's name is the campaign's name plus a number, and must fit in a label value of 63 characters.
NAME_LENGTH_RULE = build_cel_rules(("size(self.metadata.name) <= 56", "metadata.name must have at most 56 characters"))

_FAILED_POD_RETENTION_SECONDS = 3600
_UNCAPTURED_POD_RETENTION_SECONDS = 24 * 3600

Quantity = Annotated[
    int | str,
    Field(json_schema_extra={"pattern": r"^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$"}),
]


class ResourceRequirements(Model):
    requests: dict[str, Quantity] = {}
    """The task container's resource requests, such as `cpu: "2"`. Each entry overrides the Helm default."""
    limits: dict[str, Quantity] = {}
    """The task container's resource limits, such as `memory: 8Gi` or `nvidia.com/gpu: 1`."""


class PodSettings(Model):
    """The Pod fields that a campaign may set. None of them grants a privilege, a host path or a service account."""

    resources: ResourceRequirements | None = None
    """The CPU, memory, storage and devices of the task container."""
    node_selector: dict[str, str] | None = None
    """Labels that the node must have."""
    tolerations: list[Json] | None = None
    """Tolerations, as in a Pod's spec."""
    affinity: Json | None = None
    """Affinity rules, as in a Pod's spec."""
    priority_class_name: Annotated[
        ObjectName | None,
        Field(
            json_schema_extra=build_cel_rules(
                ("!self.startsWith('system-')", "priorityClassName must not start with system-")
            )
        ),
    ] = None
    """The Pod's PriorityClass. Prefer one that is not preempted, because an interrupted agent is not resumed."""
    runtime_class_name: ObjectName | None = None
    """The Pod's RuntimeClass."""
    image_pull_secrets: list[ObjectName] | None = None
    """The names of the Secrets to use for pulling images."""
    queue_name: Annotated[ObjectName | None, Field(max_length=63)] = None
    """The Kueue LocalQueue for the Pods. Choose one without preemption. Time in the queue counts toward no timeout."""


class CampaignSpec(Model):
    default_prefetch_ratio: ClassVar[float] = 0.5

    concurrency: Annotated[int, Field(ge=0, le=1000)] = 1
    """The maximum number of agents that run at once; each running agent holds one slot. `kubectl scale` sets this
    field. Lowering it does not stop running agents.
    """
    prefetch: Annotated[int | None, Field(ge=0, le=1000)] = None
    """The number of additional Pods to prepare in advance, so that the next agent starts as soon as a slot is free.
    Default: half of `concurrency`.
    """
    suspend: bool = False
    """If true, no further agent starts and the waiting Pods are deleted. Running agents finish."""
    pod: PodSettings | None = None
    """Scheduling settings and resources of the task Pods. A change applies to tasks whose agent has not started."""
    keep_failed_pod_seconds: Annotated[int | None, Field(ge=0, le=604800)] = None
    """How long to keep a halted task's Pod for inspection. The Pod does not count toward `concurrency`. Default: 24
    hours if the agent started and its result is not stored, otherwise 1 hour.
    """
    ttl_seconds_after_finished: Annotated[int | None, Field(ge=0, le=2**31 - 1)] = None
    """Delete this resource and its tasks this long after it is Complete. Its stored evidence is not deleted."""

    def get_pod_retention_seconds(self, *, uncaptured: bool) -> int:
        """Return how long a halted task's Pod is kept. `uncaptured` means that it holds the only copy of a result."""
        if self.keep_failed_pod_seconds is not None:
            return self.keep_failed_pod_seconds
        return _UNCAPTURED_POD_RETENTION_SECONDS if uncaptured else _FAILED_POD_RETENTION_SECONDS

    def get_max_open_tasks(self, slots: int) -> int:
        """Return how many tasks may be preparing or running, given the `slots` that the agent quotas allow.

        If the quotas allow no slot, one task is still prepared, so that it can compete for the next free slot.
        """
        prefetch = math.ceil(slots * self.default_prefetch_ratio) if self.prefetch is None else self.prefetch
        return slots + (prefetch if slots == self.concurrency else max(1, min(prefetch, slots)))


class EvidenceLocation(Model):
    path: str
    """The campaign's directory in the evidence store."""
    service: str
    """The operator's Service, as namespace/name, through which `kubectl dradar` reads the evidence."""


class CampaignStatus(ConditionedStatus):
    deferrable_fields: ClassVar[frozenset[str]] = frozenset()
    """The Python names of the fields that no decision depends on, and whose writes may therefore be batched."""

    observed_generation: int | None = None
    """The `metadata.generation` that this status is based on."""
    created: int = 0
    """The number of tasks created, including withdrawn and deleted tasks."""
    waiting: int = 0
    """The number of tasks whose agent has not started."""
    running: int = 0
    """The number of running agents."""
    finishing: int = 0
    """The number of tasks whose agent has ended, and that are capturing, uploading or waiting for a grade."""
    complete: int = 0
    """The number of tasks that finished every stage, regardless of score."""
    halted: int = 0
    """The number of tasks that stopped early. Each task's Halted condition gives the reason."""
    withdrawn: int = 0
    """The number of tasks cancelled before their agent started. They do not count toward the total."""
    unstarted: int | None = None
    """The number of a DRadarRun's tasks that halted before their agent started. They do not count toward the total."""
    deleted: int = 0
    """The number of deleted tasks. They count toward the total, so they are not replaced."""
    scored: int = 0
    """The number of tasks that have a score."""
    mean_score: float | None = None
    """The mean score of the scored tasks. Absent if there are none."""
    spent_usd: float | None = None
    """The known cost in US dollars of the agents that have ended. Absent unless the model gateway meters them."""
    halt_blocks_tasks: bool = Field(False, alias="holdsTasks")
    """Whether the Halted condition also prevents existing tasks from starting their agents."""
    halted_generation: int | None = None
    """If an invalid spec caused the Halted condition, that spec's generation. Editing the spec clears the condition."""
    resumed_at: datetime | None = None
    """When the user last resumed the campaign. Earlier failures no longer count toward the circuit breaker, which halts
    the campaign after repeated failures.
    """
    paused_until: datetime | None = None
    """When the model's usage limit resets. No agent starts before this time."""
    last_limit_reset_at: datetime | None = None
    """The reset time of the last usage limit that the campaign waited for."""
    evidence: EvidenceLocation | None = None
    """The location of the evidence: the stored logs, outputs and results of the campaign's tasks."""


class CampaignProgress(NamedTuple):
    """A campaign's progress, for display as `done` of `total` `unit`."""

    done: int
    total: int | None
    """None while the total is unknown."""
    unit: str

    @property
    def is_complete(self) -> bool:
        return self.total is not None and self.done >= self.total


class Campaign(Resource):
    """The base of the resources that create DRadarTasks."""

    spec: CampaignSpec
    status: CampaignStatus = CampaignStatus()

    def get_task_name(self, number: int) -> str:
        return f"{self.name}-{number}"

    @property
    def total(self) -> int | None:
        """The number of tasks to run, or None if it depends on their outcomes."""
        return None

    @property
    def progress(self) -> CampaignProgress:
        return CampaignProgress(self.status.scored, self.total, "graded")

    @property
    def spending_cap(self) -> float | None:
        """The cost in US dollars at which no further agent starts, or None for no cap."""
        return None

    @property
    def waits_for_usage_reset(self) -> bool:
        """Whether a usage limit with a known reset time pauses the campaign instead of halting it."""
        return False

    @property
    def upload_digests(self) -> set[str]:
        """The digests of the directories that the user must upload."""
        return set()

    @property
    def input_claim(self) -> str | None:
        """The name of the PersistentVolumeClaim from which the sidecars read inputs, if any."""
        return None
