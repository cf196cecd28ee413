"""Executes an execution plan in a Pod: setup, agent, collection, verifier and result.

After an error or an operator restart the executor runs again from the start. Finished jobs return their journaled
results, so no step is repeated.
"""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.records.resolved_image import ResolvedImage
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage, TaskStatus
from dradar_operator.api.v1alpha1.trial import TrialPhase, TrialRecord
from dradar_operator.campaigns.trial import artifacts, scoring
from dradar_operator.campaigns.trial.agent_phase import AgentPhase
from dradar_operator.campaigns.trial.environment import TaskEnvironment, inspect_image
from dradar_operator.campaigns.trial.gateway_client import GatewayClient
from dradar_operator.campaigns.trial.images import ImagePinner
from dradar_operator.campaigns.trial.relay_client import RelayClient
from dradar_operator.campaigns.trial.status import record_usage, update_trial_status
from dradar_operator.campaigns.trial.verifier_phase import run_verifier
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.sandbox.client import JobResult, OutboxSnapshot, Sandbox
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_builder import get_task_resources
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate
from dradar_operator.evidence import layout
from dradar_operator.kube.client import KubeClient


@dataclass(frozen=True, kw_only=True)
class TrialDependencies:
    """The operator's services that a trial uses. The campaign handler supplies them."""

    settings: OperatorSettings
    kube: KubeClient
    clock: Clock
    image_pinner: ImagePinner
    tls_key: bytes = field(repr=False)
    """The key that signs egress tokens is derived from this one."""
    get_slot_count: Callable[[Campaign], int]
    reduce_concurrency: Callable[[Campaign], None]
    """Called when the provider rate-limits an agent."""


class TrialExecutor:
    """Executes one task's plan. `validate_output` raises TerminalError if the stored output is unusable."""

    def __init__(
        self,
        scope: TaskScope,
        evidence: TaskEvidence,
        start_gate: StartGate,
        pod_manager: PodManager,
        plan: ExecutionPlan,
        validate_output: Callable[[], Awaitable[None]],
        dependencies: TrialDependencies,
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._start_gate = start_gate
        self._pod_manager = pod_manager
        self._plan = plan
        self._validate_output = validate_output
        self._dependencies = dependencies

    async def run(self, sandbox: Sandbox) -> None:
        """Execute every phase and store the results. Raise TerminalError if the attempt is invalid."""
        scope, plan = self._scope, self._plan
        relay = self._create_relay_client(sandbox)
        environment = await self._prepare_environment(sandbox, relay)
        if plan.agent:
            agent_phase = AgentPhase(
                scope,
                self._pod_manager,
                plan,
                evidence=self._evidence,
                start_gate=self._start_gate,
                environment=environment,
                relay=relay,
                gateway=self._create_gateway_client(sandbox),
                get_slot_count=self._dependencies.get_slot_count,
                reduce_concurrency=self._dependencies.reduce_concurrency,
            )
            await self._mark_ready(environment, await agent_phase.install_agent())
            await agent_phase.run()
        else:
            await self._start_gate.wait_for_isolation()
            await self._mark_ready(environment, None)
        await self._collect_outputs(environment)
        rewards = None
        if plan.verifier:
            await scope.buffer_stage(Stage.VERIFYING)
            await relay.enter_phase(TrialPhase.VERIFIER)
            rewards = await run_verifier(self._evidence, environment, plan.verifier, plan.agent)
        await self._record_result(sandbox, rewards)

    async def save_partial_results(self, sandbox: Sandbox) -> None:
        """Store what the sidecar has recorded, after a failure or before the Pod is removed."""
        await sandbox.get_job_results()
        # Usage comes first: a retry's budget depends on it, and the Pod may be deleted at any moment.
        if (agent := self._plan.agent) and (report := await self._create_gateway_client(sandbox).read_usage()):
            await self._scope.update_status(lambda status: record_usage(status, agent, report.usage))
        measurements = await self._store_sidecar_records(sandbox)
        await self._scope.update_status(lambda status: update_trial_status(status, **measurements))

    async def _prepare_environment(self, sandbox: Sandbox, relay: RelayClient) -> TaskEnvironment:
        scope, plan, dependencies = self._scope, self._plan, self._dependencies
        await sandbox.get_container_id()
        await scope.buffer_stage(Stage.PREPARING)
        campaign_evidence = self._evidence.campaign_directory
        image = await inspect_image(
            scope, campaign_evidence, self._pod_manager, sandbox, plan, dependencies.image_pinner
        )
        environment = TaskEnvironment(
            scope.task.namespace, campaign_evidence, sandbox, dependencies.kube, plan, image, relay.proxy_env
        )

        async def run_setup() -> ResolvedImage:
            await relay.check_proxy()
            await relay.enter_phase(TrialPhase.SETUP)
            for number, upload in enumerate(plan.uploads, 1):
                await environment.upload_archive(f"upload-{number}", upload)
            await environment.wait_until_healthy()
            for step in plan.setup:
                await environment.run_step(step)
            return image

        # Journaled in the Pod, because the status may describe a Pod that has since been replaced.
        await sandbox.memoize("furnished", ResolvedImage, run_setup)
        return environment

    async def _mark_ready(self, environment: TaskEnvironment, cli_version: str | None) -> None:
        scope = self._scope
        if not scope.status.stage.is_before(Stage.READY):
            return
        resources = get_task_resources(scope.task, scope.require_campaign(), self._dependencies.settings.task_pods)

        def update_status(status: TaskStatus) -> None:
            status.cli_version = cli_version
            status.trial = TrialRecord(image=environment.image.reference, resources=_format_resources(resources))

        await scope.buffer_stage(Stage.READY, update_status)

    async def _collect_outputs(self, environment: TaskEnvironment) -> None:
        plan, root_sandbox = self._plan, environment.root_sandbox
        for number, upload in enumerate(plan.collect_uploads, 1):
            await environment.upload_archive(f"collect-upload-{number}", upload, Reason.COLLECT_FAILED)
        for step in plan.collect:
            await environment.run_step(step)
        if plan.artifacts:
            job = await root_sandbox.run_job(
                "artifacts", artifacts.build_archive_argv(plan.artifacts, environment.workdir)
            )
            # A verifier in the same container reads the original files, so the score does not depend on the archive.
            is_required = plan.verifier is None
            if is_required and not job.ok:
                raise TerminalError(Reason.COLLECT_FAILED, await root_sandbox.describe_failure("artifacts", job))
            snapshot = await root_sandbox.snapshot_outbox(artifacts.ARTIFACTS_DIR)
            await self._store_snapshot(root_sandbox, snapshot, Reason.COLLECT_FAILED if is_required else None)
        if plan.exports:
            _, snapshot = await root_sandbox.export_paths(layout.EXPORTS_DIRECTORY, plan.exports)
            await self._store_snapshot(root_sandbox, snapshot, None if plan.agent else Reason.UTILITY_TASK_FAILED)

    async def _store_snapshot(self, sandbox: Sandbox, snapshot: OutboxSnapshot, failure_reason: str | None) -> None:
        await self._evidence.store_files(sandbox, snapshot.files)
        if failure_reason and snapshot.left_out:
            raise TerminalError(failure_reason, f"These files cannot be stored: {json.dumps(snapshot.left_out)[:400]}")

    async def _record_result(self, sandbox: Sandbox, rewards: dict[str, float] | None) -> None:
        measurements = await self._store_sidecar_records(sandbox)
        score = None if rewards is None else scoring.compute_score(rewards)
        if score is not None and score < scoring.PASS_THRESHOLD:
            for phase, traffic in measurements["traffic"].items():
                if traffic.proxy_unreachable and phase != TrialPhase.SETUP:
                    outage = scoring.describe_proxy_outage(phase)
                    raise TerminalError(outage.reason, outage.message)
        await self._validate_output()

        def update_status(status: TaskStatus) -> None:
            status.score = score
            update_trial_status(status, **measurements, rewards=rewards and scoring.truncate_rewards(rewards))

        await self._scope.buffer_stage(Stage.STORED if score is None else Stage.GRADED, update_status)

    async def _store_sidecar_records(self, sandbox: Sandbox) -> dict[str, Any]:
        """Store job output, model exchanges and traffic. Return the fields of `status.trial` derived from them."""
        agent, relay = self._plan.agent, self._create_relay_client(sandbox)
        jobs = await self._evidence.store_jobs(sandbox)
        if agent and agent.model and (report := await self._create_gateway_client(sandbox).read_usage()):
            await self._evidence.store_files(sandbox, report.files)
        if traffic := await relay.read_traffic():
            records = {phase: record.to_json() for phase, record in traffic.items()}
            await self._evidence.directory.write_json(layout.TRAFFIC_FILE, records)
        return {"traffic": relay.summarize_traffic(traffic), **_compute_durations(jobs)}

    def _create_gateway_client(self, sandbox: Sandbox) -> GatewayClient:
        return GatewayClient(sandbox, self._dependencies.kube, self._scope.task.namespace)

    def _create_relay_client(self, sandbox: Sandbox) -> RelayClient:
        dependencies = self._dependencies
        return RelayClient(
            sandbox, self._scope.task, self._plan, dependencies.settings, dependencies.clock, dependencies.tls_key
        )


def _compute_durations(jobs: dict[str, JobResult]) -> dict[str, Any]:
    """Sum job durations by phase, which excludes time spent waiting for a slot or for the operator."""
    durations = {"setup_seconds": 0.0, "collect_seconds": 0.0}
    current_field = "setup_seconds"
    for name, job in jobs.items():
        if name in (layout.AGENT_JOB, layout.VERIFIER_JOB):
            current_field = "collect_seconds"
        else:
            durations[current_field] = round(durations[current_field] + (job.seconds or 0), 3)
    if verifier := jobs.get(layout.VERIFIER_JOB):
        return durations | {"verifier_started_at": verifier.started_at, "verifier_seconds": verifier.seconds}
    return durations


def _format_resources(resources: dict[str, dict[str, object]]) -> str:
    return "; ".join(
        f"{section} {' '.join(f'{name}={quantity}' for name, quantity in sorted(quantities.items())) or 'none'}"
        for section, quantities in resources.items()
    )
