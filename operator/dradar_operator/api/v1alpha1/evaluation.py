"""The DRadarEval resource, and the types that it shares with DRadarEvolution."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from dradar_operator.api.meta import AGE_COLUMN, Json, Model, ObjectName, PrinterColumn, build_cel_rules
from dradar_operator.api.v1alpha1.campaign import (
    NAME_LENGTH_RULE,
    Campaign,
    CampaignProgress,
    CampaignSpec,
    CampaignStatus,
)
from dradar_operator.api.v1alpha1.sources import ContentSource, GitSource, RelativePath, Url
from dradar_operator.api.v1alpha1.usage import Prices

GlobPattern = Annotated[str, Field(min_length=1, max_length=256)]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.:/@+]*$", max_length=128)]
HostList = Annotated[list[Annotated[str, Field(max_length=255)]], Field(max_length=100)]


def build_immutability_rules(*fields: str, extra_rules: Sequence[tuple[str, str]] = ()) -> Json:
    """Return a campaign's root CEL rules: the name limit, and that `fields` cannot change once the plan is pinned.

    `extra_rules` also apply only from then on. Before that, the user can correct the spec; afterwards a change would
    make the results inconsistent with it.
    """
    is_unpinned = "!has(oldSelf.status) || !has(oldSelf.status.plan)"
    is_unchanged = (
        "(has(self.spec.{0}) == has(oldSelf.spec.{0}) && (!has(self.spec.{0}) || self.spec.{0} == oldSelf.spec.{0}))"
    )
    field_rules = [
        (is_unchanged.format(field), f"{field} cannot change once status.plan is set: create a new resource")
        for field in fields
    ]
    extension = build_cel_rules(
        *((f"{is_unpinned} || {rule}", message) for rule, message in (*field_rules, *extra_rules))
    )
    return {key: NAME_LENGTH_RULE[key] + rules for key, rules in extension.items()}


class SwebenchProSource(Model):
    rows: RelativePath
    """The path of the JSONL, JSON or CSV file of SWE-bench Pro rows in the source. Files of the RHO method, such as
    selection.json, are read from the same directory.
    """
    scripts: GitSource
    """The Git repository that contains run_scripts/ and dockerfiles/."""
    image_repository: Identifier | None = None
    """An image repository that mirrors the benchmark's images."""


class TaskSelection(ContentSource):
    include: Annotated[list[GlobPattern], Field(max_length=1000)] = []
    """Glob patterns. Only tasks whose name matches one of them are run. Default: all tasks."""
    exclude: Annotated[list[GlobPattern], Field(max_length=1000)] = []
    """Glob patterns. Tasks whose name matches one of them are not run."""
    values: Annotated[dict[str, Annotated[str, Field(max_length=4096)]], Field(max_length=64)] = {}
    """Values for the ${VAR} placeholders in the tasks. They are stored in the evidence, so do not use secrets."""
    swebench_pro: SwebenchProSource | None = None
    """Set this if the source contains SWE-bench Pro rows instead of task directories."""


class GuidanceArm(ContentSource):
    name: Annotated[ObjectName, Field(max_length=63)]
    """The name of this guidance in reports."""


class ModelSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            ("!(has(self.prices) && self.unpriced)", "prices and unpriced are mutually exclusive")
        )
    )

    name: Identifier
    """The provider's name for the model. The model gateway rejects requests for any other model."""
    effort: Identifier | None = None
    """The model's reasoning effort. It applies only to harnesses that support one."""
    base_url: Url
    """The base URL of the provider's API, including any /v1."""
    messages_url: Url | None = None
    """The base URL of the provider's Messages API, if it differs from `baseUrl`."""
    ca: Annotated[str | None, Field(max_length=65536)] = None
    """PEM certificates to trust for the provider, in addition to the system's."""
    secret: ObjectName
    """The name of a Secret in this namespace whose only value is the API key. The agent never receives the key."""
    prices: Prices | None = None
    """The model's prices in US dollars per million tokens. No agent starts without them, unless `unpriced` is true."""
    unpriced: bool = False
    """If true, run without `prices` and report every cost as unknown."""


class EgressMode(StrEnum):
    TASK = "task"
    NONE = "none"
    ALLOW_LIST = "allow-list"
    OPEN = "open"
    DEPENDENCIES = "dependencies"


class PackageIndex(Model):
    url: Url
    """The index's base URL. Only downloads under this URL are allowed."""
    format: Literal["pypi", "npm", "go", "apt", "apk", "archives", "files"]
    """The index's format, which determines the allowed paths. A package manager is configured to use the first index of
    its format.
    """


class EgressRule(Model):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            ("!has(self.allowedHosts) || self.mode == 'allow-list'", "allowedHosts requires mode: allow-list"),
            ("!has(self.indexes) || self.mode == 'dependencies'", "indexes requires mode: dependencies"),
        )
    )

    mode: EgressMode = EgressMode.TASK
    """The allowed destinations: those in each task.toml (`task`), none (`none`), `allowedHosts` (`allow-list`), the
    internet (`open`) or `indexes` (`dependencies`). The model is always reachable, through the model gateway.
    """
    allowed_hosts: HostList = []
    """Host names, wildcards, IP addresses or CIDR ranges. `*.example.com` does not match `example.com`."""
    indexes: Annotated[list[PackageIndex], Field(max_length=32)] = []
    """The package indexes from which dependencies may be downloaded. Every version of the task's own project is
    blocked.
    """


class EgressSpec(EgressRule):
    setup: EgressRule | None = None
    """A rule that overrides this one before the agent starts."""
    agent: EgressRule | None = None
    """A rule that overrides this one while the agent runs."""
    verifier: EgressRule | None = None
    """A rule that overrides this one while the verifier, which scores the agent's work, runs."""
    audit: bool = False
    """If true, the egress proxy allows and records all traffic, and the report prints the resulting allow-list."""


class TrialsSpec(CampaignSpec):
    # Trials of one task start together and tend to end together, so every slot needs a prepared Pod.
    default_prefetch_ratio = 1

    prefetch: Annotated[int | None, Field(ge=0, le=1000)] = None
    """The number of additional Pods to prepare in advance, so that the next agent starts as soon as a slot is free.
    Default: the value of `concurrency`.
    """
    tasks: TaskSelection
    """The source of the benchmark tasks, as Harbor or Pier task directories."""
    egress: EgressSpec = EgressSpec()
    """The network destinations that the task container may connect to."""
    time_limit_seconds: Annotated[int | None, Field(ge=1, le=86400)] = None
    """The timeout of each agent. Default: the task's own timeout, or 7200 if it has none."""
    spending_cap_usd: Annotated[float | None, Field(ge=0)] = None
    """No further agent starts once the agents that have ended have cost this many US dollars. Running agents finish."""
    keep_failed_pod_seconds: Annotated[int, Field(ge=0, le=604800)] = 0
    """How long to keep the Pod of an invalid attempt (one that ended without a result) for inspection. The Pod does not
    count toward `concurrency`.
    """


class EvalSpec(TrialsSpec):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            (
                "(has(self.models) && size(self.models) > 0) || self.harnesses.all(name, name in ['oracle', 'nop'])",
                "models must not be empty unless every harness is oracle or nop",
            ),
        )
    )

    harnesses: Annotated[
        list[ObjectName], Field(min_length=1, max_length=64, json_schema_extra={"x-kubernetes-list-type": "set"})
    ]
    """The agents to compare: names of DRadarHarnesses in this namespace or of built-in harnesses. `oracle` runs each
    task's reference solution, and `nop` runs nothing.
    """
    models: Annotated[list[ModelSpec], Field(max_length=16)] = []
    """The models to compare. Each harness runs with each model."""
    guidance: Annotated[list[GuidanceArm], Field(max_length=16)] = []
    """Directories of guidance (instructions, skills and tools for the agent) to compare. Each harness and model runs
    once without guidance, and once with each entry.
    """
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    """The number of trials for each combination of task, harness, model and guidance."""
    request_budget: Annotated[int | None, Field(ge=1, le=100_000)] = None
    """The maximum number of model requests for one trial, including its retries. When the budget is exhausted, the
    agent's work so far is graded.
    """


class TrialsStatus(CampaignStatus):
    deferrable_fields = frozenset(
        {"created", "waiting", "running", "finishing", "complete", "halted", "scored", "mean_score", "spent_usd"}
    )

    plan: str | None = None
    """The path, in the evidence, of the plan that pins the tasks, harnesses, models and egress policy. Once it is set,
    those spec fields cannot change.
    """
    completion_key: str | None = Field(None, alias="concluded")
    """The completion key: the amount of work that had been requested when the campaign last completed, such as `repeats
    1, regrades 0`. The campaign continues if more is requested.
    """


class EvalStatus(TrialsStatus):
    deferrable_fields = TrialsStatus.deferrable_fields | {"passed", "failed", "invalid"}

    trials: int | None = None
    """The total number of trials. A trial is one repeat of one task with one harness, model and guidance."""
    passed: int = 0
    """The number of trials with a reward of at least 1."""
    failed: int = 0
    """The number of trials with a reward below 1."""
    invalid: int = 0
    """The number of trials that have no reward because of an infrastructure failure, and will not be retried."""
    regradable: int = 0
    """The number of tasks whose verifier runs in a separate container. Only these can be regraded."""
    regrades: int = 0
    """The number of times that the user has requested the `regrade` action."""


class TrialsCampaign(Campaign):
    """The base of the campaigns that run trials: DRadarEval and DRadarEvolution."""

    spec: TrialsSpec
    status: TrialsStatus = TrialsStatus()

    @property
    def spending_cap(self) -> float | None:
        return self.spec.spending_cap_usd

    @property
    def sources(self) -> list[ContentSource]:
        """The sources of the campaign's tasks and guidance."""
        return [self.spec.tasks]

    @property
    def upload_digests(self) -> set[str]:
        return {source.upload for source in self.sources if source.upload}


_REPEATS_RULE = (
    "self.spec.repeats >= oldSelf.spec.repeats || oldSelf.status.state == 'Halted:TooManyTrials'",
    "repeats cannot decrease once status.plan is set",
)


class DRadarEval(TrialsCampaign):
    """A campaign that runs benchmark tasks with several harnesses and models, and scores the results."""

    model_config = ConfigDict(
        json_schema_extra=build_immutability_rules(
            "tasks",
            "harnesses",
            "models",
            "guidance",
            "egress",
            "timeLimitSeconds",
            "requestBudget",
            extra_rules=[_REPEATS_RULE],
        )
    )

    plural = "dradarevals"
    short_name = "deval"
    columns = (
        PrinterColumn("State", ".status.state"),
        PrinterColumn("Trials", ".status.trials", "integer"),
        PrinterColumn("Running", ".status.running", "integer"),
        PrinterColumn("Passed", ".status.passed", "integer"),
        PrinterColumn("Failed", ".status.failed", "integer"),
        PrinterColumn("Invalid", ".status.invalid", "integer"),
        PrinterColumn("Spent", ".status.spentUsd", "number"),
        PrinterColumn("Concurrency", ".spec.concurrency", "integer", wide=True),
        AGE_COLUMN,
    )

    spec: EvalSpec
    """The tasks to run, and the harnesses, models and guidance to compare."""
    status: EvalStatus = EvalStatus()
    """The observed state of the evaluation. `kubectl dradar report` shows the results."""

    @property
    def sources(self) -> list[ContentSource]:
        return [self.spec.tasks, *self.spec.guidance]

    @property
    def progress(self) -> CampaignProgress:
        return CampaignProgress(self.status.passed + self.status.failed, self.status.trials, "trials scored")
