"""The CampaignHandler for DRadarRun: it creates the run's tasks, and takes each from its Pod to its grade."""

from dradar_operator.api.v1alpha1.conditions import Action, ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import Stage, TaskStatus
from dradar_operator.campaigns.run.delivery.grade_poller import GradePoller
from dradar_operator.campaigns.run.delivery.uploader import Uploader
from dradar_operator.campaigns.run.executor import RunExecutor
from dradar_operator.campaigns.run.pod.progress import ProgressPhase, ProgressReporter
from dradar_operator.campaigns.run.recovery import apply_recovery_action
from dradar_operator.campaigns.run.run_secrets import RunSecrets
from dradar_operator.campaigns.run.selection.task_source import TaskSource
from dradar_operator.campaigns.run.service.assets import AssetLoader
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.identity_check import IdentityChecker
from dradar_operator.campaigns.run.service.options_cache import OptionsCache
from dradar_operator.campaigns.run.task_inputs import FrozenInputs
from dradar_operator.campaigns.run.task_policy import RunTaskPolicy
from dradar_operator.campaigns.run.task_state import get_radar_status, require_run
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.runtime.event_recorder import EventRecorder
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate
from dradar_operator.kube.client import KubeClient


class RunHandler:
    resource = DRadarRun
    task_policy: TaskPolicy = RunTaskPolicy()

    def __init__(
        self, *, settings: OperatorSettings, kube: KubeClient, clock: Clock, events: EventRecorder, tls_key: bytes
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._client = RadarClient(settings.dradar, clock)
        self._secrets = RunSecrets(kube, clock)
        self._options_cache = OptionsCache(self._client, clock)
        self._identity_checker = IdentityChecker(self._client, tls_key)
        self._task_source = TaskSource(
            settings=settings,
            kube=kube,
            clock=clock,
            events=events,
            client=self._client,
            secrets=self._secrets,
            options_cache=self._options_cache,
        )

    async def close(self) -> None:
        await self._client.close()

    async def reconcile(self, scope: CampaignScope[DRadarRun]) -> float | None:
        if scope.campaign.is_library_exhausted or not scope.can_create_agent_task:
            return None
        return await self._task_source.create_next_task(scope)

    def get_completion(self, campaign: DRadarRun, task_index: TaskIndex) -> ConditionDetail | None:
        status, has_reached_total = campaign.status, task_index.is_done(campaign)
        if task_index.has_open_tasks or not (has_reached_total or campaign.is_library_exhausted):
            return None
        counted_total = status.created - status.withdrawn - (status.unstarted or 0)
        are_all_scored = status.scored == counted_total
        if not counted_total:
            summary = "No agent started: every task halted in preparation. `kubectl dradar status` says why."
        elif are_all_scored:
            summary = f"All {counted_total} tasks have a score."
        else:
            summary = f"{status.scored} of {counted_total} tasks have a score. `kubectl dradar status` says why."
        if pending_count := sum(record.grade_pending for record in task_index.records.values()):
            summary += f" Grades pending: {pending_count}; `kubectl dradar refresh {campaign.name}` queries them again."
        if has_reached_total:
            return ConditionDetail(Reason.ALL_SCORED if are_all_scored else Reason.NOT_ALL_SCORED, summary)
        return ConditionDetail(
            Reason.LIBRARY_EXHAUSTED,
            f"spec.total is {campaign.total}, but the library has {status.available_tasks} available tasks, and the "
            f"run has tried each of them. {summary}",
        )

    async def get_results(self, campaign: DRadarRun) -> None:
        """Return None: DRadar publishes the results of a run."""

    def cleanup(self, campaign: DRadarRun) -> None:
        self._options_cache.invalidate_options(campaign.uid)

    def resume(self, campaign: DRadarRun) -> None:
        self._options_cache.invalidate_options(campaign.uid)
        campaign.status.skill = None
        if budget := campaign.status.recommendation:
            budget.requests_before_reset = budget.requests

    async def execute_task(
        self, scope: TaskScope, evidence: TaskEvidence, start_gate: StartGate, pod_manager: PodManager
    ) -> ConditionDetail:
        if scope.status.gate is None:
            run = require_run(scope)
            identity = await self._secrets.read_identity(run)
            await self._identity_checker.check_identity(run, identity, scope.task.spec.execution_id, evidence.directory)
        if scope.status.stage.is_before(Stage.SUBMITTED):
            await self._execute_and_upload(scope, evidence, start_gate, pod_manager)
        await pod_manager.delete_pod()
        return await GradePoller(scope, evidence.directory, self._client, self._secrets, self._clock).wait_for_grade()

    def recover_task(self, action: Action, status: TaskStatus) -> str | None:
        return apply_recovery_action(action, status, self._clock.now())

    def get_halt_details(self, status: TaskStatus) -> list[str]:
        radar = get_radar_status(status)
        values = {
            "submission": radar.submission_id,
            "bundle": radar.bundle_sha256,
            "grading state": radar.grading_state,
        }
        return [f"{name} {value}" for name, value in values.items() if value]

    async def _execute_and_upload(
        self, scope: TaskScope, evidence: TaskEvidence, start_gate: StartGate, pod_manager: PodManager
    ) -> None:
        inputs = await FrozenInputs.load(evidence.directory, scope.task.spec.execution_id, self._settings.dradar)
        progress = ProgressReporter(
            scope=scope,
            evidence=evidence.directory,
            pod_manager=pod_manager,
            contract=inputs.contract,
            client=self._client,
            secrets=self._secrets,
            clock=self._clock,
        )

        async def execute_in_pod(sandbox: Sandbox) -> None:
            executor = RunExecutor(
                scope=scope,
                evidence=evidence,
                start_gate=start_gate,
                pod_manager=pod_manager,
                sandbox=sandbox,
                inputs=inputs,
                assets=AssetLoader(self._client, evidence.campaign_directory),
                secrets=self._secrets,
                progress=progress,
                registry_mirrors=self._settings.task_pods.registry_mirrors,
            )
            await executor.run()

        try:
            if scope.status.stage.is_before(Stage.STORED):
                await pod_manager.run(execute_in_pod)
            await progress.restore_reports(pod_manager.get_sandbox())
            # Once the bundle is stored, the Pod is needed only because its sidecar sends the progress reports.
            if not progress.is_active:
                await pod_manager.delete_pod()
            uploader = Uploader(scope, evidence.directory, inputs.contract, self._client, self._secrets, self._clock)
            await _upload_with_progress(uploader, progress)
        except TerminalError:
            await progress.flush_exit_reports()
            raise
        finally:
            progress.close()


async def _upload_with_progress(uploader: Uploader, progress: ProgressReporter) -> None:
    try:
        await uploader.deliver_bundle(before_attempt=progress.report_upload)
    except TerminalError:
        if uploader.is_rejected:
            await progress.report_phase(ProgressPhase.UPLOAD_ERROR)
        raise
