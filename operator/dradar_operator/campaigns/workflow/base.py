"""The base class of workflows: the replayable logic of an evaluation or an evolution."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dradar_operator.api.records.campaign_plan import CampaignPlan
from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.evaluation import ModelSpec, TrialsCampaign
from dradar_operator.campaigns.workflow.attempt_history import AttemptHistory
from dradar_operator.campaigns.workflow.completion_key import CompletionKey
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.campaigns.workflow.leak_check import validate_check_output
from dradar_operator.campaigns.workflow.messages import Priority, WorkflowProgress
from dradar_operator.campaigns.workflow.planner import CampaignPlanner
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.evidence.store import EvidenceStore


@dataclass(frozen=True, kw_only=True)
class WorkflowDependencies:
    """The services that a workflow uses. The campaign handler supplies them."""

    planner: CampaignPlanner
    dispatcher: TaskDispatcher
    history: AttemptHistory
    evidence: EvidenceStore
    """The campaign's evidence."""
    settings: OperatorSettings
    request_reconcile: Callable[[], None]
    """Call it after the workflow's progress or backfill priority has changed."""


class Workflow[T: TrialsCampaign](abc.ABC):
    """The logic of one campaign. The static methods are also called when no workflow is running."""

    def __init__(self, campaign: T, dependencies: WorkflowDependencies) -> None:
        self._campaign = campaign
        self._dependencies = dependencies

    @property
    def backfill_priority(self) -> Priority | None:
        """Agent requests at or after this priority only use idle slots. None means that there is no backfill."""
        return None

    @property
    @abc.abstractmethod
    def models(self) -> Sequence[ModelSpec]:
        """The models that the campaign sends requests to."""

    async def create_plan(self) -> CampaignPlan:
        """Validate the models, and return the campaign's plan."""
        await self._dependencies.planner.validate_models(self.models)
        return await self._build_plan()

    @abc.abstractmethod
    async def _build_plan(self) -> CampaignPlan:
        """Validate the spec and pin its inputs. Most of the spec is immutable once the plan is recorded."""

    @abc.abstractmethod
    async def run(self, plan: CampaignPlan) -> None:
        """Run all of the campaign's calls. It can be interrupted at any await and called again."""

    @abc.abstractmethod
    async def render_results(self, *, is_complete: bool) -> bytes | None:
        """Return the content of results.json, or None if `run` has produced no results yet."""

    @abc.abstractmethod
    def get_progress(self) -> WorkflowProgress[Any] | None:
        """Return the current counters, or None before `run` is called."""

    @staticmethod
    @abc.abstractmethod
    def get_completion_key(campaign: T) -> CompletionKey:
        """Return the amount of work requested. When it changes, the workflow is replayed and does the extra work."""

    @staticmethod
    @abc.abstractmethod
    def get_completion_detail(campaign: T) -> ConditionDetail:
        """Return the reason and message of the finished campaign's Complete condition."""

    @staticmethod  # noqa: B027 (overriding is optional)
    def handle_actions(campaign: T) -> None:
        """Apply the action annotations that are specific to this kind to `campaign.status`."""

    @staticmethod
    async def validate_output(plan: ExecutionPlan, task_evidence: EvidenceStore) -> None:
        """Raise TerminalError unless the task's stored output is valid for `plan.output_type`."""
        await validate_check_output(plan, task_evidence)
