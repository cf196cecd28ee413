"""The campaign handler for workflow-based kinds. It drives each campaign's workflow, and executes its tasks."""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from dradar_operator.api.records.execution_plan import ExecutionPlan, get_execution_plan_path
from dradar_operator.api.v1alpha1.campaign import Campaign, CampaignProgress
from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.evaluation import TrialsCampaign
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask, Stage, TaskStatus
from dradar_operator.campaigns.trial import scoring
from dradar_operator.campaigns.trial.executor import TrialDependencies, TrialExecutor
from dradar_operator.campaigns.trial.images import ImagePinner
from dradar_operator.campaigns.trial.task_policy import TrialTaskPolicy
from dradar_operator.campaigns.workflow import task_builder
from dradar_operator.campaigns.workflow.attempt_history import AttemptHistory
from dradar_operator.campaigns.workflow.base import Workflow, WorkflowDependencies
from dradar_operator.campaigns.workflow.completion_key import CompletionKey, format_completion_key, parse_completion_key
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.campaigns.workflow.messages import CampaignSnapshot, TaskCapacity, WorkflowOutput
from dradar_operator.campaigns.workflow.planner import CampaignPlanner
from dradar_operator.campaigns.workflow.runner import WorkflowRun
from dradar_operator.campaigns.workflow.utility_tasks import UtilityTaskRunner
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.reference import get_campaign_evidence
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.runtime.informer_cache import InformerCache
from dradar_operator.controller.sandbox.agent import find_harness
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeClient

# Bounds the duration of one reconcile, so that a large campaign's status stays current.
MAX_TASKS_PER_RECONCILE = 32
MIN_AGENTLESS_CONCURRENCY = 2


@dataclass(kw_only=True)
class _RunEntry:
    """A workflow run, with the version of the campaign that it was started for."""

    run: WorkflowRun
    history: AttemptHistory
    generation: int | None
    completion_key: CompletionKey
    partial_results_version: tuple[int, CampaignProgress] | None = None
    """The campaign's task count and progress when partial results were last stored."""


class WorkflowHandler[T: TrialsCampaign]:
    """Implements CampaignHandler by running one `workflow_type` per campaign."""

    resource: type[T]
    workflow_type: ClassVar[type[Workflow[Any]]]
    task_policy: TaskPolicy = TrialTaskPolicy()

    def __init__(
        self,
        *,
        settings: OperatorSettings,
        kube: KubeClient,
        clock: Clock,
        store: EvidenceStore,
        task_cache: InformerCache[DRadarTask],
        scheduler: SlotScheduler,
        enqueue_campaign: Callable[[Campaign], None],
        tls_key: bytes,
    ) -> None:
        self._settings = settings
        self._kube = kube
        self._clock = clock
        self._store = store
        self._task_cache = task_cache
        self._scheduler = scheduler
        self._enqueue_campaign = enqueue_campaign
        self._tls_key = tls_key
        self._image_pinner = ImagePinner()
        # By campaign UID. After a restart, the first reconcile of each campaign starts a replay.
        self._entries: dict[str, _RunEntry] = {}

    async def close(self) -> None:
        await asyncio.gather(*(entry.run.cancel() for entry in self._entries.values()), return_exceptions=True)

    def cleanup(self, campaign: T) -> None:
        """Cancel the campaign's workflow, if it has one."""
        if entry := self._entries.pop(campaign.uid, None):
            entry.run.cancel()

    def resume(self, campaign: T) -> None:
        """Discard the halted run, so that the next reconcile replays the workflow."""
        self.cleanup(campaign)

    async def reconcile(self, scope: CampaignScope[T]) -> float | None:
        """Record the workflow's progress and create the tasks that it requests. Return 0 if there may be more."""
        campaign, status = scope.campaign, scope.campaign.status
        self.workflow_type.handle_actions(campaign)
        if campaign.is_deleting or self._is_complete(campaign):
            self.cleanup(campaign)
            return None
        entry = await self._get_or_start_run(scope)
        output = await self._send_snapshot(scope, entry)
        if output.plan_path != status.plan:
            status.plan = output.plan_path
            await scope.save_status()
            output = await self._send_snapshot(scope, entry)
        _apply_output(scope, output, entry.completion_key)
        if not output.is_finished:
            await _store_partial_results(scope, entry)
        for _ in range(MAX_TASKS_PER_RECONCILE):
            if output.next_task is None:
                return None
            await task_builder.create_task(scope, output.next_task, self._settings)
            output = await self._send_snapshot(scope, entry)
        return 0

    def get_completion(self, campaign: T, task_index: TaskIndex) -> ConditionDetail | None:
        return self.workflow_type.get_completion_detail(campaign) if self._is_complete(campaign) else None

    async def get_results(self, campaign: T) -> bytes | None:
        """Return the running workflow's current results, or else the stored ones."""
        if entry := self._entries.get(campaign.uid):
            return await entry.run.render_results()
        evidence = get_campaign_evidence(self._store, campaign)
        return await evidence.read(layout.RESULTS_FILE)

    async def execute_task(
        self, scope: TaskScope, evidence: TaskEvidence, start_gate: StartGate, pod_manager: PodManager
    ) -> ConditionDetail:
        """Execute the task's stored plan in a Pod, unless its result is already stored."""
        if scope.status.stage.is_before(Stage.STORED):
            plan = await _load_execution_plan(evidence.directory, scope.task.spec.execution_id)
            validate_output = functools.partial(self.workflow_type.validate_output, plan, evidence.directory)
            executor = TrialExecutor(
                scope, evidence, start_gate, pod_manager, plan, validate_output, self._build_trial_dependencies()
            )
            await pod_manager.run(executor.run, executor.save_partial_results)
        return scoring.get_completion_detail(scope.status)

    def recover_task(self, action: Action, status: TaskStatus) -> str:
        return "the action applies only to the tasks of a DRadarRun"

    def get_halt_details(self, status: TaskStatus) -> list[str]:
        usage = status.trial.usage if status.trial else None
        return [f"{usage.requests} model requests"] if usage else []

    def _is_complete(self, campaign: T) -> bool:
        return parse_completion_key(campaign.status.completion_key) == self.workflow_type.get_completion_key(campaign)

    async def _get_or_start_run(self, scope: CampaignScope[T]) -> _RunEntry:
        campaign = scope.campaign
        if (entry := self._entries.get(campaign.uid)) and self._is_current(entry, campaign):
            return entry
        self.cleanup(campaign)
        history = AttemptHistory(scope.task_index, self._task_cache, self._kube, scope.evidence)
        await history.sync(campaign)
        self._entries[campaign.uid] = entry = _RunEntry(
            run=self._start_run(campaign.model_copy(deep=True), history, scope.evidence),
            history=history,
            generation=campaign.metadata.generation,
            completion_key=self.workflow_type.get_completion_key(campaign),
        )
        return entry

    def _is_current(self, entry: _RunEntry, campaign: T) -> bool:
        """Return whether the run's inputs are still the campaign's."""
        if entry.completion_key != self.workflow_type.get_completion_key(campaign):
            return False
        if campaign.status.plan:
            # The first recorded plan wins, even if another operator built it.
            return entry.run.plan_path == campaign.status.plan
        return entry.generation == campaign.metadata.generation

    def _start_run(self, campaign: T, history: AttemptHistory, evidence: EvidenceStore) -> WorkflowRun:
        def request_reconcile() -> None:
            self._enqueue_campaign(campaign)

        def create_workflow(dispatcher: TaskDispatcher) -> Workflow[T]:
            utility_tasks = UtilityTaskRunner(campaign, dispatcher, evidence, self._settings)
            get_harness = functools.partial(find_harness, self._kube, self._settings.namespace, campaign.namespace)
            dependencies = WorkflowDependencies(
                planner=CampaignPlanner(campaign, evidence, utility_tasks, self._kube, get_harness),
                dispatcher=dispatcher,
                history=history,
                evidence=evidence,
                settings=self._settings,
                request_reconcile=request_reconcile,
            )
            return self.workflow_type(campaign, dependencies)

        return WorkflowRun(
            create_workflow,
            recorded_plan_path=campaign.status.plan,
            history=history,
            evidence=evidence,
            clock=self._clock,
            request_reconcile=request_reconcile,
        )

    async def _send_snapshot(self, scope: CampaignScope[T], entry: _RunEntry) -> WorkflowOutput:
        campaign, task_index = scope.campaign, scope.task_index
        finished_keys = await entry.history.sync(campaign)
        max_agentless_count = max(MIN_AGENTLESS_CONCURRENCY, campaign.spec.concurrency)
        capacity = TaskCapacity(
            is_paused=scope.is_paused,
            can_create_agentless_task=entry.history.active_agentless_count < max_agentless_count,
            can_create_agent_task=scope.can_create_agent_task,
            slot_count=scope.slot_count,
            agent_task_count=len(task_index.waiting) + len(task_index.running),
        )
        snapshot = CampaignSnapshot(
            recorded_plan_path=campaign.status.plan, finished_keys=finished_keys, capacity=capacity
        )
        return entry.run.process_snapshot(snapshot)

    def _build_trial_dependencies(self) -> TrialDependencies:
        def reduce_concurrency(campaign: Campaign) -> None:
            self._scheduler.throttle_campaign(campaign, self._clock.now())
            self._enqueue_campaign(campaign)

        return TrialDependencies(
            settings=self._settings,
            kube=self._kube,
            clock=self._clock,
            image_pinner=self._image_pinner,
            tls_key=self._tls_key,
            get_slot_count=self._scheduler.get_slot_count,
            reduce_concurrency=reduce_concurrency,
        )


def _apply_output(scope: CampaignScope[Any], output: WorkflowOutput, completion_key: CompletionKey) -> None:
    """Copy the workflow's progress to the campaign's status, and raise its terminal error if that is new."""
    status = scope.campaign.status
    if output.progress:
        output.progress.apply_to(status, is_finished=output.is_finished)
    scope.blocked_reason = output.blocked_reason
    if output.is_finished:
        status.completion_key = format_completion_key(completion_key)
    if output.terminal_error and not status.get_true_condition(ConditionType.HALTED):
        raise output.terminal_error


async def _store_partial_results(scope: CampaignScope[Any], entry: _RunEntry) -> None:
    """Store the results of a paused, idle campaign, since one that is stopped or at its cap may never finish."""
    campaign, task_index = scope.campaign, scope.task_index
    version = (task_index.get_created_count(campaign), campaign.progress)
    is_idle = scope.is_paused and not (task_index.running or task_index.finishing)
    if is_idle and version != entry.partial_results_version:
        if results := await entry.run.render_results():
            await scope.evidence.write(layout.RESULTS_FILE, results)
        entry.partial_results_version = version


async def _load_execution_plan(task_evidence: EvidenceStore, execution_id: str) -> ExecutionPlan:
    path = get_execution_plan_path(execution_id)
    content = await task_evidence.read(path)
    if content is None:
        message = f"The execution plan {path} is not in the evidence store. Check whether its volume was replaced."
        raise TerminalError(Reason.EVIDENCE_MISSING, message)
    return ExecutionPlan.model_validate_json(content)
