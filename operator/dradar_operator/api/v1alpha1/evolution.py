"""The DRadarEvolution resource."""

from enum import StrEnum
from typing import Annotated

from pydantic import ConfigDict, Field

from dradar_operator.api.meta import AGE_COLUMN, Model, ObjectName, PrinterColumn, build_cel_rules
from dradar_operator.api.v1alpha1.campaign import CampaignProgress
from dradar_operator.api.v1alpha1.evaluation import (
    EgressMode,
    EgressSpec,
    ModelSpec,
    TrialsCampaign,
    TrialsSpec,
    TrialsStatus,
    build_immutability_rules,
)
from dradar_operator.api.v1alpha1.sources import ContentSource


class SplitSpec(Model):
    seed: Annotated[int, Field(ge=0, le=2**31 - 1)] = 0
    """The seed of the shuffle that splits the tasks, as in the RHO method, and of a random coreset."""
    pool: Annotated[int, Field(ge=1, le=1000)] = 100
    """The size of the pool: the tasks from which the coreset is selected."""
    held_out: Annotated[int, Field(ge=0, le=1000)] = 100
    """The number of tasks, outside the pool, on which the improvement is measured. If 0, no task is graded."""


class CoresetMethod(StrEnum):
    DPP = "dpp"
    RANDOM = "random"


class CoresetSpec(Model):
    size: Annotated[int, Field(ge=1, le=100)] = 10
    """The number of tasks in the coreset."""
    method: CoresetMethod = CoresetMethod.DPP
    """`dpp` solves and rates every task in the pool, then selects difficult and dissimilar tasks with a determinantal
    point process. `random` selects tasks at random.
    """
    theta: Annotated[float, Field(ge=0, le=1)] = 0.7
    """For `dpp`, the weight of difficulty against diversity: 0 is diversity only, and 1 is difficulty only."""
    embeddings: ModelSpec | None = None
    """An OpenAI-compatible endpoint for the embeddings that `dpp` uses. Default: the model in the `embedder` image, run
    in a Pod in this namespace.
    """
    tasks: Annotated[list[Annotated[str, Field(max_length=255)]], Field(max_length=100)] = []
    """The names of the coreset's tasks. If set, no selection is made, and these tasks are never held out."""


class JudgeOrder(StrEnum):
    BOTH = "both"
    CANDIDATE_FIRST = "candidate-first"


class EvolutionEgress(EgressSpec):
    mode: EgressMode = EgressMode.DEPENDENCIES
    """The allowed destinations, as in a DRadarEval. The default allows only `indexes`, so that the agent cannot
    download the solution.
    """


class EvolutionSpec(TrialsSpec):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            ("!(self.harness in ['oracle', 'nop'])", "harness must not be oracle or nop, which call no model")
        )
    )

    harness: ObjectName
    """The agent that solves tasks, diagnoses rollouts, proposes guidance and judges it: the name of a DRadarHarness in
    this namespace or of a built-in harness.
    """
    model: ModelSpec
    """The model that the harness uses. It also rates the tasks."""
    guidance: ContentSource | None = None
    """The initial guidance: a directory of instructions, skills and tools for the agent. Default: an empty directory.
    """
    egress: EvolutionEgress = EvolutionEgress()
    """The network destinations that an agent may connect to while it solves a task. Agents that only review
    trajectories have no network access.
    """
    split: SplitSpec = SplitSpec()
    """How the tasks are split into a pool for improving the guidance and a held-out set for measuring it."""
    coreset: CoresetSpec = CoresetSpec()
    """How to select the coreset: the tasks of the pool that every round uses."""
    rollouts: Annotated[int, Field(ge=1, le=10)] = 3
    """The number of rollouts per coreset task. A rollout is one attempt to solve the task with the current guidance,
    and one diagnosis compares a task's rollouts.
    """
    candidates: Annotated[int, Field(ge=1, le=10)] = 3
    """The number of candidates (proposed versions of the guidance) in each round."""
    rounds: Annotated[int, Field(ge=1, le=20)] = 1
    """The number of rounds. Each starts from the last accepted guidance, with new rollouts."""
    judge_order: JudgeOrder = JudgeOrder.BOTH
    """The order in which the judge sees a candidate's attempt and a rollout. `both` judges each pair in both orders,
    and `candidate-first` in one, as the RHO method does.
    """
    judge_against: Annotated[int, Field(ge=1, le=10)] = 1
    """The number of each task's rollouts that a candidate is compared with."""
    request_budget: Annotated[int, Field(ge=1, le=100_000)] = 170
    """The maximum number of model requests to solve one task, including retries. When the budget is exhausted, the
    agent's work so far is used.
    """
    review_seconds: Annotated[int, Field(ge=1, le=86400)] = 3600
    """The timeout of one rating, diagnosis, proposal or verdict."""


class EvolutionStatus(TrialsStatus):
    deferrable_fields = TrialsStatus.deferrable_fields | {"calls", "expected_calls"}

    step: str | None = None
    """The current step, such as `Coreset`, `Round 1` or `Held-out`. The baseline's held-out trials run concurrently
    with the steps.
    """
    calls: int = 0
    """The number of agent calls that have ended. A call is one solve, rating, diagnosis, proposal or verdict, and
    counts once even if it is retried.
    """
    expected_calls: int | None = None
    """The expected total number of calls. It decreases when a candidate is dropped."""
    guidance: str | None = None
    """The ID of the best guidance so far."""
    accepted: int = 0
    """The number of rounds whose winning candidate was accepted."""
    judged: int = 0
    """The number of candidates that have a valid verdict on at least one task."""


class DRadarEvolution(TrialsCampaign):
    """A campaign that improves an agent's guidance from its trajectories, then measures the gain on held-out tasks."""

    model_config = ConfigDict(
        json_schema_extra=build_immutability_rules(
            *("tasks", "harness", "model", "guidance", "egress", "timeLimitSeconds", "split", "coreset", "rollouts"),
            *("candidates", "rounds", "judgeOrder", "judgeAgainst", "requestBudget", "reviewSeconds"),
        )
    )

    plural = "dradarevolutions"
    short_name = "devo"
    columns = (
        PrinterColumn("State", ".status.state"),
        PrinterColumn("Step", ".status.step"),
        PrinterColumn("Running", ".status.running", "integer"),
        PrinterColumn("Calls", ".status.calls", "integer"),
        PrinterColumn("Expected", ".status.expectedCalls", "integer"),
        PrinterColumn("Guidance", ".status.guidance"),
        PrinterColumn("Spent", ".status.spentUsd", "number"),
        PrinterColumn("Concurrency", ".spec.concurrency", "integer", wide=True),
        AGE_COLUMN,
    )

    spec: EvolutionSpec
    """The tasks, the agent and the parameters of the evolution."""
    status: EvolutionStatus = EvolutionStatus()
    """The observed state of the evolution. `kubectl dradar report` shows each round and the results."""

    @property
    def sources(self) -> list[ContentSource]:
        return [source for source in (self.spec.tasks, self.spec.guidance) if source]

    @property
    def progress(self) -> CampaignProgress:
        return CampaignProgress(self.status.calls, self.status.expected_calls, "calls made")
