"""The workflow and handler of DRadarEvolution."""

import functools
from collections.abc import Sequence

from dradar_operator.api.records.campaign_plan import CampaignPlan
from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.evaluation import ModelSpec
from dradar_operator.api.v1alpha1.evolution import CoresetMethod, DRadarEvolution
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.evolution import outputs
from dradar_operator.campaigns.evolution.loop import EvolutionLoop
from dradar_operator.campaigns.evolution.progress import EvolutionProgress
from dradar_operator.campaigns.evolution.role_runner import require_embedder_image
from dradar_operator.campaigns.evolution.task_selection import select_tasks
from dradar_operator.campaigns.workflow.base import Workflow, WorkflowDependencies
from dradar_operator.campaigns.workflow.completion_key import CompletionKey
from dradar_operator.campaigns.workflow.handler import WorkflowHandler
from dradar_operator.campaigns.workflow.messages import Priority
from dradar_operator.campaigns.workflow.utility_tasks import require_toolbox_image
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.report.model.evolution import BASELINE_ARM


class EvolutionWorkflow(Workflow[DRadarEvolution]):
    """Plans an evolution and runs its EvolutionLoop."""

    def __init__(self, campaign: DRadarEvolution, dependencies: WorkflowDependencies) -> None:
        super().__init__(campaign, dependencies)
        self._loop: EvolutionLoop | None = None

    @property
    def backfill_priority(self) -> Priority | None:
        return self._loop.backfill_priority if self._loop else None

    @property
    def models(self) -> Sequence[ModelSpec]:
        spec = self._campaign.spec
        return [model for model in (spec.model, spec.coreset.embeddings) if model]

    async def _build_plan(self) -> CampaignPlan:
        spec, settings = self._campaign.spec, self._dependencies.settings
        require_toolbox_image(settings)
        plan = await self._dependencies.planner.build_plan(
            [spec.harness], {BASELINE_ARM: spec.guidance}, functools.partial(select_tasks, spec)
        )
        if spec.coreset.method == CoresetMethod.DPP and not (plan.selection.coreset or spec.coreset.embeddings):
            require_embedder_image(settings)
        return plan

    async def run(self, plan: CampaignPlan) -> None:
        self._loop = EvolutionLoop(self._campaign, plan, self._dependencies)
        await self._loop.run()

    async def render_results(self, *, is_complete: bool) -> bytes | None:
        return await self._loop.render_results(is_complete=is_complete) if self._loop else None

    def get_progress(self) -> EvolutionProgress | None:
        return self._loop.get_progress() if self._loop else None

    @staticmethod
    def get_completion_key(campaign: DRadarEvolution) -> CompletionKey:
        return {"rounds": campaign.spec.rounds}

    @staticmethod
    def get_completion_detail(campaign: DRadarEvolution) -> ConditionDetail:
        status, hint = campaign.status, f"See `kubectl dradar report {campaign.name}`."
        if status.accepted:
            return ConditionDetail(Reason.GUIDANCE_CHANGED, f"The judge preferred {status.guidance}. {hint}")
        if not status.judged:
            return ConditionDetail(Reason.NOTHING_JUDGED, f"No candidate received a valid verdict. {hint}")
        return ConditionDetail(Reason.GUIDANCE_KEPT, f"No candidate was accepted, so {status.guidance} stays. {hint}")

    @staticmethod
    async def validate_output(plan: ExecutionPlan, task_evidence: EvidenceStore) -> None:
        await Workflow.validate_output(plan, task_evidence)
        await outputs.validate_output(plan, task_evidence)


class EvolutionHandler(WorkflowHandler[DRadarEvolution]):
    """The campaign handler of DRadarEvolution."""

    resource = DRadarEvolution
    workflow_type = EvolutionWorkflow
