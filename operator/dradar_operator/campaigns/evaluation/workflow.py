"""The workflow and handler of DRadarEval: each task is run with each arm, `repeats` times."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dradar_operator.api.records.campaign_plan import CampaignPlan
from dradar_operator.api.records.results import TrialVerdict
from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail
from dradar_operator.api.v1alpha1.evaluation import DRadarEval, EvalSpec, EvalStatus, ModelSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.workflow.arms import ArmConfig, TrialKey
from dradar_operator.campaigns.workflow.base import Workflow, WorkflowDependencies
from dradar_operator.campaigns.workflow.completion_key import CompletionKey
from dradar_operator.campaigns.workflow.handler import WorkflowHandler
from dradar_operator.campaigns.workflow.trial_runner import TrialRunner
from dradar_operator.concurrency.parallel import run_concurrently
from dradar_operator.controller.errors import InvalidSpecError

MAX_TRIALS = 100_000
# Exceeds the number of tasks that can be active: the maximum concurrency and prefetch, plus as many gradings.
MAX_PENDING_TRIALS = 3200


@dataclass(frozen=True, kw_only=True)
class EvaluationProgress:
    """The counters in a DRadarEval's status."""

    trial_count: int
    regradable_task_count: int
    passed_count: int = 0
    failed_count: int = 0
    invalid_count: int = 0

    def apply_to(self, status: EvalStatus, *, is_finished: bool) -> None:
        status.trials, status.regradable = self.trial_count, self.regradable_task_count
        counts = (self.passed_count, self.failed_count, self.invalid_count)
        if is_finished or sum(counts) >= status.passed + status.failed + status.invalid:
            status.passed, status.failed, status.invalid = counts


class EvaluationWorkflow(Workflow[DRadarEval]):
    """Runs the product of repeats, tasks and arms."""

    def __init__(self, campaign: DRadarEval, dependencies: WorkflowDependencies) -> None:
        super().__init__(campaign, dependencies)
        self._plan: CampaignPlan | None = None
        self._totals: EvaluationProgress | None = None
        self._verdict_counts: Counter[TrialVerdict] = Counter()

    @property
    def models(self) -> Sequence[ModelSpec]:
        return self._campaign.spec.models

    async def _build_plan(self) -> CampaignPlan:
        spec = self._campaign.spec
        _validate_unique_names("spec.models", [_format_model_label(model) for model in spec.models])
        _validate_unique_names("spec.guidance", [source.name for source in spec.guidance])
        guidance_sources = {source.name: source for source in spec.guidance}
        plan = await self._dependencies.planner.build_plan(spec.harnesses, guidance_sources)
        _validate_trial_count(_count_trials(spec, plan))
        return plan

    async def run(self, plan: CampaignPlan) -> None:
        spec = self._campaign.spec
        trial_count = _count_trials(spec, plan)
        regradable_task_count = sum(planned.task.verifier.container is not None for planned in plan.tasks)
        self._totals = EvaluationProgress(trial_count=trial_count, regradable_task_count=regradable_task_count)
        # `repeats` can be raised after planning.
        _validate_trial_count(trial_count)
        self._plan = plan
        self._verdict_counts.clear()
        runner = self._create_trial_runner(plan)

        async def run_trial(indexed_key: tuple[int, TrialKey]) -> None:
            index, key = indexed_key
            trial = await runner.run_trial(key, priority=(index,))
            self._verdict_counts[trial.verdict] += 1
            self._dependencies.request_reconcile()

        await run_concurrently(enumerate(_iterate_trials(spec, plan)), run_trial, min(MAX_PENDING_TRIALS, trial_count))

    async def render_results(self, *, is_complete: bool) -> bytes | None:
        if (plan := self._plan) is None:
            return None
        trial_keys = _iterate_trials(self._campaign.spec, plan)
        return await self._create_trial_runner(plan).render_results(trial_keys, is_complete=is_complete)

    def get_progress(self) -> EvaluationProgress | None:
        if self._totals is None:
            return None
        return dataclasses.replace(
            self._totals,
            passed_count=self._verdict_counts[TrialVerdict.PASS],
            failed_count=self._verdict_counts[TrialVerdict.FAIL],
            invalid_count=self._verdict_counts[TrialVerdict.INVALID],
        )

    @staticmethod
    def get_completion_key(campaign: DRadarEval) -> CompletionKey:
        return {"repeats": campaign.spec.repeats, "regrades": campaign.status.regrades}

    @staticmethod
    def get_completion_detail(campaign: DRadarEval) -> ConditionDetail:
        status = campaign.status
        counts = f"{status.passed} passed, {status.failed} failed and {status.invalid} are invalid"
        message = f"Of {status.trials} trials, {counts}. See `kubectl dradar report {campaign.name}`."
        return ConditionDetail(Reason.NOT_ALL_SCORED if status.invalid else Reason.ALL_SCORED, message)

    @staticmethod
    def handle_actions(campaign: DRadarEval) -> None:
        status = campaign.status
        if request_id := status.get_pending_action(Action.REGRADE, campaign.metadata):
            status.handled[Action.REGRADE] = request_id
            if status.regradable:
                status.regrades += 1
                status.passed = status.failed = status.invalid = 0

    def _create_trial_runner(self, plan: CampaignPlan) -> TrialRunner:
        dependencies = self._dependencies
        return TrialRunner(
            self._campaign,
            plan,
            dependencies.dispatcher,
            dependencies.history,
            dependencies.evidence,
            regrade_count=self._campaign.status.regrades,
        )


class EvaluationHandler(WorkflowHandler[DRadarEval]):
    """The campaign handler of DRadarEval."""

    resource = DRadarEval
    workflow_type = EvaluationWorkflow


def _iterate_arms(spec: EvalSpec, plan: CampaignPlan) -> Iterator[ArmConfig]:
    for harness in spec.harnesses:
        # The oracle and nop have no DRadarHarness and use no model.
        if harness not in plan.harnesses:
            yield ArmConfig(harness, harness, None, None)
            continue
        for model in spec.models:
            name = f"{harness} {_format_model_label(model)}" if len(spec.models) > 1 else harness
            yield ArmConfig(name, harness, model, spec.request_budget)
            for guidance_name, guidance in plan.guidance.items():
                yield ArmConfig(f"{name} +{guidance_name}", harness, model, spec.request_budget, guidance)


def _iterate_trials(spec: EvalSpec, plan: CampaignPlan) -> Iterator[TrialKey]:
    """Vary the arm fastest, so that a task's arms run under equal conditions and an early stop leaves whole pairs."""
    repeats = range(1, spec.repeats + 1)
    return itertools.starmap(TrialKey, itertools.product(repeats, plan.tasks, _iterate_arms(spec, plan)))


def _count_trials(spec: EvalSpec, plan: CampaignPlan) -> int:
    return spec.repeats * len(plan.tasks) * len(list(_iterate_arms(spec, plan)))


def _validate_trial_count(trial_count: int) -> None:
    if trial_count > MAX_TRIALS:
        message = f"The spec results in {trial_count:,} trials, and the limit is {MAX_TRIALS:,}. Split the evaluation."
        raise InvalidSpecError(Reason.TOO_MANY_TRIALS, message)


def _validate_unique_names(field_path: str, names: Sequence[str]) -> None:
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        message = f"{field_path} has {duplicates[0]} more than once. Use spec.repeats to repeat trials."
        raise InvalidSpecError(Reason.ARM_REPEATED, message)


def _format_model_label(model: ModelSpec) -> str:
    return f"{model.name}/{model.effort}" if model.effort else model.name
