"""Runs trials, derives their verdicts from the attempt history, and renders results.json."""

import functools
from collections.abc import Iterable

from pydantic_core import to_json

from dradar_operator.api.records.campaign_plan import CampaignPlan, PlannedTask
from dradar_operator.api.records.execution_plan import PhaseEgress
from dradar_operator.api.records.lineage import Lineage
from dradar_operator.api.records.results import (
    ArmInfo,
    AttemptResult,
    CampaignResults,
    TaskInfo,
    TrialResult,
    TrialVerdict,
)
from dradar_operator.api.v1alpha1.evaluation import TrialsCampaign
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.trial import scoring
from dradar_operator.campaigns.trial.gateway_client import has_effort_setting
from dradar_operator.campaigns.workflow.arms import ArmConfig, TrialKey
from dradar_operator.campaigns.workflow.attempt_history import AttemptHistory
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.campaigns.workflow.egress_policy import has_dependencies_mode
from dradar_operator.campaigns.workflow.leak_check import LeakCheck
from dradar_operator.campaigns.workflow.messages import Priority
from dradar_operator.campaigns.workflow.plan_builder import ExecutionPlanBuilder
from dradar_operator.campaigns.workflow.retry_policy import is_final
from dradar_operator.concurrency.parallel import iterate_cooperatively
from dradar_operator.evidence.store import EvidenceStore


class TrialRunner:
    """Runs the trials of one campaign. A trial is a leak check if needed, an agent task and possibly a grading task."""

    def __init__(
        self,
        campaign: TrialsCampaign,
        plan: CampaignPlan,
        dispatcher: TaskDispatcher,
        history: AttemptHistory,
        evidence: EvidenceStore,
        *,
        regrade_count: int = 0,
        isolate_all_tasks: bool = False,
    ) -> None:
        includes_all_tasks = isolate_all_tasks or has_dependencies_mode(campaign.spec.egress)
        self.leak_check = LeakCheck(dispatcher, history, evidence, includes_all_tasks=includes_all_tasks)
        self.plan_builder = ExecutionPlanBuilder(campaign.spec, plan, evidence, self.leak_check)
        self._campaign = campaign
        self._plan = plan
        self._dispatcher = dispatcher
        self._history = history
        self._regrade_count = regrade_count

    async def run_trial(self, key: TrialKey, priority: Priority) -> TrialResult:
        """Run the trial's remaining tasks, and return its result."""
        if await self.run_leak_check(key.task, priority):
            return self._get_result(key)
        build_trial_plan = functools.partial(self.plan_builder.build_trial_plan, key.task, key.arm)
        attempt = await self._dispatcher.run_task(
            key.solve_call_key, build_trial_plan, priority, key.arm.request_budget
        )
        if attempt.valid and key.task.task.verifier.container:
            build_grading_plan = functools.partial(self.plan_builder.build_grading_plan, key.task, attempt)
            await self._dispatcher.run_task(key.get_grading_call_key(self._regrade_count), build_grading_plan, priority)
        return self._get_result(key)

    async def run_leak_check(self, task: PlannedTask, priority: Priority) -> AttemptResult | None:
        """Return the attempt of the check that failed, if any. No agent may then run on `task`."""
        setup_plan = self.plan_builder.build_setup_plan(task, {TrialPhase.SETUP: PhaseEgress()})
        agent_egress = self.plan_builder.resolve_egress(task, TrialPhase.AGENT)
        return await self.leak_check.run_checks(task, setup_plan, agent_egress, priority)

    async def render_results(
        self, trial_keys: Iterable[TrialKey], *, is_complete: bool, lineage: Lineage | None = None
    ) -> bytes:
        """Return the content of results.json, with the current state of each trial."""
        campaign, keys = self._campaign, list(trial_keys)
        results = CampaignResults(
            name=campaign.name,
            namespace=campaign.namespace,
            uid=campaign.uid,
            created_at=campaign.metadata.creation_timestamp,
            complete=is_complete,
            audit=campaign.spec.egress.audit,
            regrades=self._regrade_count,
            arms=list(map(self._describe_arm, {key.arm.name: key.arm for key in keys}.values())),
            tasks=list(map(self._describe_task, {key.task.name: key.task for key in keys}.values())),
            trials=[],
            notes=self._plan.notes,
            lineage=lineage,
        )
        # Trials are serialized one at a time, because their models take ten times the memory of their JSON.
        serialize = functools.partial(to_json, by_alias=True, exclude_none=True)
        trials = [serialize(self._get_result(key)) async for key in iterate_cooperatively(keys)]
        return b'%b,"trials":[%b]}' % (serialize(results, exclude={"trials"})[:-1], b",".join(trials))

    def _get_result(self, key: TrialKey) -> TrialResult:
        attempts = self._history.get_attempts(key.solve_call_key)
        gradings_by_regrade = [
            self._history.get_attempts(key.get_grading_call_key(number)) for number in range(self._regrade_count + 1)
        ]
        trial = TrialResult(
            task=key.task.name,
            arm=key.arm.name,
            repeat=key.repeat,
            verdict=TrialVerdict.PENDING,
            attempts=list(attempts),
            gradings=[attempt for gradings in gradings_by_regrade for attempt in gradings],
        )
        if failed_check := self.leak_check.get_failed_check(key.task):
            trial.verdict, trial.attempts = TrialVerdict.INVALID, [failed_check]
        elif is_final(attempts, key.arm.request_budget):
            needs_grading = attempts[-1].valid and key.task.task.verifier.container
            if not needs_grading or is_final(gradings_by_regrade[-1]):
                _assign_verdict(trial)
        return trial

    def _describe_arm(self, config: ArmConfig) -> ArmInfo:
        arm = ArmInfo(name=config.name, harness=config.harness)
        if model := config.model:
            arm.model, arm.prices, arm.request_budget = model.name, model.prices, config.request_budget
            arm.effort = model.effort if has_effort_setting(self._plan.harnesses[config.harness].spec) else None
            arm.guidance = config.guidance.id if config.guidance else None
        return arm

    def _describe_task(self, planned: PlannedTask) -> TaskInfo:
        task = planned.task
        return TaskInfo(
            name=task.name,
            package=task.package,
            digest=planned.digest,
            image=task.container.image,
            agent_seconds=self.plan_builder.get_agent_timeout_seconds(planned),
            verifier_seconds=task.verifier.timeout_sec,
            separate_verifier=task.verifier.container is not None,
            artifacts={artifact.source: artifact.destination for artifact in task.artifacts},
            egress={phase: str(self.plan_builder.resolve_egress(planned, phase)) for phase in TrialPhase},
        )


def _assign_verdict(trial: TrialResult) -> None:
    """Set the verdict of a finished trial. A failure that the infrastructure may have caused becomes Invalid."""
    score = trial.scored_attempt.score if trial.scored_attempt else None
    if score is None:
        trial.verdict = TrialVerdict.INVALID
    elif score >= scoring.PASS_THRESHOLD:
        trial.verdict = TrialVerdict.PASS
    elif fault := scoring.get_invalidation_reason(trial.attempts):
        trial.verdict = TrialVerdict.INVALID
        fields = {"valid": False, "reason": fault.reason, "message": fault.message}
        trial.attempts[-1] = trial.attempts[-1].model_copy(update=fields)
    else:
        trial.verdict = TrialVerdict.FAIL
