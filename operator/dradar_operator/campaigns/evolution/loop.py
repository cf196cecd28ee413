"""RHO's optimization loop: coreset selection, the rounds, and the held-out trials."""

from dradar_operator.api.records.campaign_plan import CampaignPlan, PlannedGuidance
from dradar_operator.api.records.lineage import Lineage, RoundRecord
from dradar_operator.api.v1alpha1.evolution import CoresetMethod, DRadarEvolution, JudgeOrder
from dradar_operator.campaigns.evolution.coreset_selector import CoresetSelector
from dradar_operator.campaigns.evolution.progress import (
    CORESET_STEP,
    HELD_OUT_STEP,
    EvolutionProgress,
    EvolutionStep,
    StepKind,
)
from dradar_operator.campaigns.evolution.role_runner import RoleRunner
from dradar_operator.campaigns.evolution.roles import HELD_OUT_PRIORITY, Role
from dradar_operator.campaigns.evolution.round_runner import RoundRunner
from dradar_operator.campaigns.workflow.arms import TrialKey
from dradar_operator.campaigns.workflow.base import WorkflowDependencies
from dradar_operator.campaigns.workflow.messages import Priority
from dradar_operator.campaigns.workflow.trial_runner import TrialRunner
from dradar_operator.concurrency.parallel import gather_or_cancel
from dradar_operator.report.model.evolution import BASELINE_ARM, FINAL_ARM


class EvolutionLoop:
    """One pass over an evolution. A replay creates a new instance, which rebuilds the lineage from finished calls."""

    def __init__(self, campaign: DRadarEvolution, plan: CampaignPlan, dependencies: WorkflowDependencies) -> None:
        self._campaign = campaign
        self._selection = plan.selection
        self._tasks = {task.name: task for task in plan.tasks}
        self._initial_guidance = plan.guidance[BASELINE_ARM]
        self._dependencies = dependencies
        self._trials = TrialRunner(
            campaign, plan, dependencies.dispatcher, dependencies.history, dependencies.evidence, isolate_all_tasks=True
        )
        self._roles = RoleRunner(campaign.spec, self._trials.plan_builder, dependencies)
        self._lineage = Lineage(initial=self._initial_guidance.id)
        self._held_out_trials: list[TrialKey] = []
        self._step = CORESET_STEP

    @property
    def backfill_priority(self) -> Priority | None:
        """Held-out trials are backfill until the last round has ended."""
        return None if self._step == HELD_OUT_STEP else (HELD_OUT_PRIORITY,)

    async def run(self) -> None:
        """Optimize the guidance, while the baseline's held-out trials run in idle slots."""
        await gather_or_cancel(
            [self._optimize_guidance(), self._run_held_out_trials(BASELINE_ARM, self._initial_guidance)]
        )

    def get_progress(self) -> EvolutionProgress:
        rounds = self._lineage.rounds
        return EvolutionProgress(
            step=self._step,
            finished_call_count=sum(self._roles.count_finished_calls().values()),
            expected_call_count=self._estimate_call_count(),
            best_guidance_id=self._lineage.best_guidance_id,
            accepted_round_count=sum(record.accepted is not None for record in rounds),
            judged_candidate_count=sum(
                bool(candidate.task_scores) for record in rounds for candidate in record.candidates
            ),
        )

    async def render_results(self, *, is_complete: bool) -> bytes:
        """Return the content of results.json: the lineage and the held-out trials."""
        lineage = self._lineage.model_copy(deep=True)
        lineage.calls = self._roles.count_finished_calls()
        lineage.preflights = sum(map(self._trials.leak_check.has_passed, self._tasks.values()))
        lineage.cost_usd = self._dependencies.history.get_spent_usd(self._campaign)
        return await self._trials.render_results(self._held_out_trials, is_complete=is_complete, lineage=lineage)

    async def _optimize_guidance(self) -> None:
        spec, guidance = self._campaign.spec, self._initial_guidance
        selector = CoresetSelector(self._campaign, self._roles, self._trials, guidance, self._lineage)
        pool = [self._tasks[name] for name in self._selection.pool]
        coreset = await selector.select_coreset(pool, is_preselected=bool(self._selection.coreset))
        for number in range(1, spec.rounds + 1):
            self._step = EvolutionStep(StepKind.ROUND, number)
            self._lineage.rounds.append(record := RoundRecord(number=number, base=guidance.id))
            runner = RoundRunner(spec, self._roles, self._dependencies.evidence, coreset, guidance, record)
            # An imported session is a rollout of the initial guidance only.
            guidance = await runner.run(use_imported_sessions=guidance is self._initial_guidance)
        self._step = HELD_OUT_STEP
        self._dependencies.request_reconcile()
        # Measuring unchanged guidance again would cost as much as the baseline, and show only noise.
        if guidance.id != self._initial_guidance.id:
            await self._run_held_out_trials(FINAL_ARM, guidance)

    async def _run_held_out_trials(self, arm_name: str, guidance: PlannedGuidance) -> None:
        async def run_trial(index: int, key: TrialKey) -> None:
            await self._trials.run_trial(key, (HELD_OUT_PRIORITY, index))
            self._roles.record_finished_call(Role.HELD_OUT, f"{arm_name}/{key.task.name}")

        arm = self._roles.build_arm(arm_name, guidance)
        keys = [TrialKey(1, self._tasks[name], arm) for name in self._selection.held_out]
        self._held_out_trials += keys
        await gather_or_cancel(run_trial(index, key) for index, key in enumerate(keys))

    def _estimate_call_count(self) -> int:
        spec, selection, lineage = self._campaign.spec, self._selection, self._lineage
        is_pool_rated = spec.coreset.method == CoresetMethod.DPP and not selection.coreset
        coreset_size = len(lineage.coreset) or len(selection.coreset) or spec.coreset.size
        verdicts_per_task = (2 if spec.judge_order == JudgeOrder.BOTH else 1) * min(spec.judge_against, spec.rollouts)
        dropped_count = sum(bool(candidate.dropped) for record in lineage.rounds for candidate in record.candidates)
        # A probe and a rating per pool task.
        selection_calls = 2 * len(selection.pool) if is_pool_rated else 0
        # The rollouts and a diagnosis per coreset task, and a proposal per candidate.
        proposal_calls = spec.rounds * (coreset_size * (spec.rollouts + 1) + spec.candidates)
        # A re-solve and its verdicts per remaining candidate and coreset task.
        comparison_calls = (spec.rounds * spec.candidates - dropped_count) * coreset_size * (1 + verdicts_per_task)
        return selection_calls + proposal_calls + comparison_calls + 2 * len(selection.held_out)
