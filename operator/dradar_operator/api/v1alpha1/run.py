"""The DRadarRun resource."""

from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from dradar_operator.api.meta import AGE_COLUMN, Model, ObjectName, PrinterColumn, build_cel_rules
from dradar_operator.api.v1alpha1.campaign import NAME_LENGTH_RULE, Campaign, CampaignSpec, CampaignStatus

OptionName = Annotated[str, Field(min_length=1, max_length=128)]


class RequestBudgets(Model):
    """The defaults are the maximums that DRadar's contract allows, so a run can only lower them."""

    recommendation_requests: Annotated[int, Field(ge=1, le=20)] = 20
    """The maximum number of requests to find one task that this run has not executed yet."""
    upload_attempts: Annotated[int, Field(ge=1, le=3)] = 3
    """The maximum number of attempts to upload one result, including the first."""
    upload_seconds: Annotated[int, Field(ge=1, le=600)] = 600
    """The timeout for all upload attempts of one result."""
    grade_queries: Annotated[int, Field(ge=1, le=12)] = 12
    """The maximum number of queries for one grade, including the first."""
    grade_seconds: Annotated[int, Field(ge=1, le=600)] = 600
    """The timeout for all queries for one grade."""


class TaskInputs(Model):
    claim_name: ObjectName
    """The name of a PersistentVolumeClaim in this namespace. Only the sidecar container mounts it, read-only."""
    path: Annotated[
        str,
        Field(
            min_length=1,
            max_length=512,
            json_schema_extra=build_cel_rules(
                (
                    "!self.startsWith('/') && !self.contains('..')",
                    "path must be relative to the volume and must not contain '..'",
                )
            ),
        ),
    ]
    """The path of the input package, relative to the volume's root."""


class RunSpec(CampaignSpec):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            ("!has(self.effort) || has(self.model)", "effort requires model: set model, or remove effort"),
            (
                "self.library == oldSelf.library",
                "library cannot change: create a new DRadarRun to use another library",
            ),
            (
                "self.harness == oldSelf.harness",
                "harness cannot change: create a new DRadarRun to use another harness",
            ),
        )
    )

    harness: ObjectName = "codex"
    """The agent to run: the name of a DRadarHarness in this namespace, or the built-in `codex` or `codex-toolkit`."""
    library: OptionName = "deepswe"
    """The DRadar task library from which tasks are recommended."""
    model: OptionName | None = None
    """The model that the agent uses. If omitted, DRadar chooses one for each task."""
    effort: OptionName | None = None
    """The model's reasoning effort. If omitted, DRadar chooses it."""
    total: Annotated[int, Field(ge=1, le=10000)]
    """The maximum number of agents to start. Lowering it cancels surplus tasks whose agent has not started."""
    scoring_secret: ObjectName
    """The name of a Secret in this namespace with your DRadar credentials: the keys `github_id` and `scoring_key`."""
    model_secret: ObjectName
    """The name of a Secret in this namespace with your model credentials: either `auth.json` or `OPENAI_API_KEY`."""
    time_limit_seconds: Annotated[int, Field(ge=1, le=86400)] = 7200
    """The timeout of each agent. A change applies only to tasks created afterwards."""
    resume_after_usage_limit: bool | None = None
    """Whether to pause until the model's usage limit resets and then continue, instead of halting. Default: true."""
    budgets: RequestBudgets = RequestBudgets()
    """Limits on the number and duration of requests to DRadar."""
    inputs: TaskInputs | None = None
    """Your authorised input package, for a library whose images do not contain their inputs (Pompeii)."""


class SkillRecord(Model):
    sha256: str
    """The document's SHA-256 digest, which matched DRadar's manifest."""
    size_bytes: int
    """The document's size."""
    source_commit: str | None = None
    """The source commit in DRadar's manifest."""
    warning: str | None = None
    """A warning, set if the document differs from the version that this release of the operator implements."""


class RecommendationBudget(Model):
    task: int
    """The sequence number of the task for which a recommendation is needed."""
    requests: int = 0
    """The total number of recommendation requests for that task. Each is counted before it is sent."""
    requests_before_reset: int = Field(0, alias="forgiven")
    """The value of `requests` when the current search began. Only later requests count toward the limit."""
    not_before: datetime | None = None
    """The earliest time for the next request."""
    last_task_ended_at: datetime | None = None
    """The latest end time of any task when this search began. A task that ends later allows a new search."""
    exhausted_generation: int | None = None
    """The `metadata.generation` for which the library has no further task. Editing the spec starts a new search."""


class RunStatus(CampaignStatus):
    skill: SkillRecord | None = None
    """The verified version of the skill document, in which DRadar specifies how to run its benchmark."""
    library: str | None = None
    """The library's availability, as DRadar last reported it."""
    available_tasks: int | None = None
    """The number of available tasks in the library, as DRadar last reported it."""
    recommendation: RecommendationBudget | None = None
    """The state of the search for the next task."""


class DRadarRun(Campaign):
    """A campaign that runs tasks recommended by DRadar, uploads the results and waits for their grades."""

    model_config = ConfigDict(json_schema_extra=NAME_LENGTH_RULE)

    plural = "dradarruns"
    short_name = "drun"
    columns = (
        PrinterColumn("Library", ".spec.library"),
        PrinterColumn("State", ".status.state"),
        PrinterColumn("Total", ".spec.total", "integer"),
        PrinterColumn("Running", ".status.running", "integer"),
        PrinterColumn("Graded", ".status.scored", "integer"),
        PrinterColumn("Halted", ".status.halted", "integer"),
        PrinterColumn("Score", ".status.meanScore", "number"),
        PrinterColumn("Concurrency", ".spec.concurrency", "integer", wide=True),
        PrinterColumn("Model", ".spec.model", wide=True),
        AGE_COLUMN,
    )

    spec: RunSpec
    """The tasks, agent and credentials of the run."""
    status: RunStatus = RunStatus()
    """The observed state of the run. Its DRadarTasks have the details of each task."""

    @property
    def total(self) -> int:
        return self.spec.total

    @property
    def waits_for_usage_reset(self) -> bool:
        return self.spec.resume_after_usage_limit is not False

    @property
    def is_library_exhausted(self) -> bool:
        """Whether the run has executed every task that is available under the current spec."""
        budget = self.status.recommendation
        generation = budget.exhausted_generation if budget else None
        return generation is not None and generation == self.metadata.generation

    @property
    def input_claim(self) -> str | None:
        return self.spec.inputs.claim_name if self.spec.inputs else None
