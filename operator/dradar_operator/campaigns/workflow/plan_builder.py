"""Builds the execution plans of a trial: the agent's Pod and a separate verifier's Pod."""

import asyncio
import dataclasses
import math
import tempfile

from dradar_operator.api.records.campaign_plan import CampaignPlan, PlannedTask
from dradar_operator.api.records.execution_plan import (
    ROOT_USER,
    AgentPlan,
    CommandStep,
    ExecutionPlan,
    FileUpload,
    PhaseEgress,
    VerifierPlan,
)
from dradar_operator.api.records.harbor_task import ContainerDefinition
from dradar_operator.api.records.results import ORACLE, AttemptResult
from dradar_operator.api.v1alpha1.evaluation import ModelSpec, TrialsSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.trial import artifacts, shell
from dradar_operator.campaigns.trial.blobs import store_blob
from dradar_operator.campaigns.trial.gateway_client import render_harness
from dradar_operator.campaigns.trial.images import read_resolved_image
from dradar_operator.campaigns.workflow import egress_policy
from dradar_operator.campaigns.workflow.arms import ArmConfig
from dradar_operator.campaigns.workflow.leak_check import LeakCheck
from dradar_operator.controller.task.pod_builder import AGENT_DIR, RECEIPTS_DIR
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats import tar
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR, prepend_guidance_preface
from dradar_operator.formats.harbor_task.task_directory import PRE_ARTIFACTS_SCRIPT
from dradar_operator.protocol.mounts import BUSYBOX

DEFAULT_AGENT_TIMEOUT_SECONDS = 7200
_HOOKS_DIR = f"{RECEIPTS_DIR}/hooks"


class ExecutionPlanBuilder:
    """Combines a campaign's spec and plan with one of its tasks."""

    def __init__(
        self, spec: TrialsSpec, campaign_plan: CampaignPlan, evidence: EvidenceStore, leak_check: LeakCheck
    ) -> None:
        self._spec = spec
        self._campaign_plan = campaign_plan
        self._evidence = evidence
        self._leak_check = leak_check
        # Artifact archives can be large, so only one is copied at a time.
        self._artifacts_lock = asyncio.Lock()

    def build_setup_plan(self, planned: PlannedTask, egress: dict[TrialPhase, PhaseEgress]) -> ExecutionPlan:
        """Return a plan that only brings the task's container into the state in which an agent starts."""
        return ExecutionPlan(
            title=planned.name,
            container=self._pin_container(planned.task.container),
            egress=egress,
            audit=self._spec.egress.audit,
            uploads=[FileUpload(blob=planned.environment)] if planned.environment else [],
            setup=self._leak_check.build_isolation_steps(planned),
        )

    async def build_agent_plan(self, planned: PlannedTask, arm: ArmConfig) -> ExecutionPlan:
        """Return a plan that runs the arm's agent on the task, without collection or verifier."""
        task = planned.task
        egress = {
            phase: await self._build_phase_egress(planned, phase) for phase in (TrialPhase.SETUP, TrialPhase.AGENT)
        }
        plan = self.build_setup_plan(planned, egress)
        plan.agent = agent = AgentPlan(user=task.agent.user, timeout_seconds=self.get_agent_timeout_seconds(planned))
        if arm.model:
            agent.instruction = planned.instruction
            self.set_harness(plan, arm.harness, arm.model)
            if arm.guidance:
                plan.uploads.append(FileUpload(blob=arm.guidance.blob, destination=GUIDANCE_DIR))
                agent.prompt = prepend_guidance_preface("")
        elif arm.harness == ORACLE and planned.solution and task.solution:
            plan.uploads.append(FileUpload(blob=planned.solution, destination="/solution"))
            agent.command = shell.build_command_argv("/solution/solve.sh")
            agent.env = {"DEBIAN_FRONTEND": "noninteractive", **task.solution.env}
        else:
            agent.command = [BUSYBOX, "true"]
        return plan

    async def build_trial_plan(self, planned: PlannedTask, arm: ArmConfig) -> ExecutionPlan:
        """Return the agent's plan with artifact collection, and with the verifier unless that has its own Pod."""
        plan = await self.build_agent_plan(planned, arm)
        _add_collection(plan, planned)
        if planned.task.verifier.container is None:
            plan.verifier = _build_verifier(planned)
            plan.egress[TrialPhase.VERIFIER] = await self._build_phase_egress(planned, TrialPhase.VERIFIER)
        return plan

    async def build_grading_plan(self, planned: PlannedTask, agent_attempt: AttemptResult) -> ExecutionPlan:
        """Return a plan that runs the task's separate verifier on the artifacts of `agent_attempt`."""
        container = planned.task.verifier.container
        assert container, "only a task with a separate verifier has a grading plan"
        plan = ExecutionPlan(
            title=planned.name,
            container=self._pin_container(container),
            egress={
                TrialPhase.SETUP: egress_policy.resolve_egress(TrialPhase.SETUP, self._spec.egress, container.network),
                TrialPhase.VERIFIER: await self._build_phase_egress(planned, TrialPhase.VERIFIER),
            },
            audit=self._spec.egress.audit,
            verifier=_build_verifier(planned),
        )
        if planned.environment and container.uploads_environment:
            plan.uploads.append(FileUpload(blob=planned.environment))
        try:
            plan.uploads.append(await self._build_artifacts_upload(planned, agent_attempt))
        except tar.InvalidArchiveError as error:
            # A step that always fails records the error as an invalid attempt, which survives a replay.
            argv = [BUSYBOX, "sh", "-c", 'echo "$0"; exit 1', f"The artifacts of {agent_attempt.name}: {error}"]
            step = CommandStep(name="restore", argv=argv, user=ROOT_USER, failure_reason=Reason.COLLECT_FAILED)
            plan.setup.append(step)
        return plan

    def set_harness(self, plan: ExecutionPlan, harness_name: str, model: ModelSpec) -> None:
        """Make `plan.agent` run the harness with `model`, adding the uploads and hosts that its installation needs."""
        assert plan.agent, "an agentless plan cannot run a harness"
        harness = self._campaign_plan.harnesses[harness_name]
        plan.agent.harness, plan.agent.model = render_harness(harness.spec, model.name, model.effort), model
        if harness.source:
            plan.uploads.append(FileUpload(blob=harness.source, destination=f"{AGENT_DIR}/source", writable=True))
        install_hosts = egress_policy.normalize_hosts(harness.spec.install_hosts, "installHosts")
        setup_egress = plan.egress[TrialPhase.SETUP]
        plan.egress[TrialPhase.SETUP] = setup_egress.model_copy(update={"hosts": [*setup_egress.hosts, *install_hosts]})

    def resolve_egress(self, planned: PlannedTask, phase: TrialPhase) -> PhaseEgress:
        """Return the task's egress rules for `phase`, before its own packages are blocked."""
        task = planned.task
        networks = {
            TrialPhase.SETUP: task.container.network,
            TrialPhase.AGENT: task.agent.network,
            TrialPhase.VERIFIER: task.verifier.network,
        }
        return egress_policy.resolve_egress(phase, self._spec.egress, networks[phase])

    def get_agent_timeout_seconds(self, planned: PlannedTask) -> int:
        seconds = self._spec.time_limit_seconds or planned.task.agent.timeout_sec or DEFAULT_AGENT_TIMEOUT_SECONDS
        return math.ceil(seconds)

    async def _build_phase_egress(self, planned: PlannedTask, phase: TrialPhase) -> PhaseEgress:
        return await self._leak_check.block_task_packages(planned, self.resolve_egress(planned, phase))

    async def _build_artifacts_upload(self, planned: PlannedTask, agent_attempt: AttemptResult) -> FileUpload:
        container = self._pin_container(planned.task.container)
        image = await read_resolved_image(self._evidence, container.image)
        workdir = container.workdir or (image.workdir if image else "/")
        declared_paths = artifacts.resolve_source_paths(planned.task.artifacts, workdir)
        async with self._artifacts_lock:
            untrusted = await (self._evidence / layout.get_task_path(agent_attempt.name)).open(layout.ARTIFACTS_FILE)
            if untrusted is None:
                raise tar.InvalidArchiveError(f"{layout.ARTIFACTS_FILE} is not in the evidence store")
            with untrusted, tempfile.TemporaryFile() as sanitized:
                directories = await asyncio.to_thread(artifacts.sanitize_archive, untrusted, sanitized, declared_paths)
                blob = await store_blob(self._evidence, sanitized)
        return FileUpload(blob=blob, destination="/", cleared_directories=directories)

    def _pin_container(self, container: ContainerDefinition) -> ContainerDefinition:
        return dataclasses.replace(container, image=self._campaign_plan.images.get(container.image, container.image))


def _add_collection(plan: ExecutionPlan, planned: PlannedTask) -> None:
    plan.artifacts = list(planned.task.artifacts)
    for number, hook in enumerate(planned.task.collect, 1):
        argv = shell.build_command_argv(hook.command)
        plan.collect.append(
            CommandStep(name=f"collect-{number}", argv=argv, user=hook.user, timeout_seconds=hook.timeout_sec)
        )
    if planned.pre_artifacts:
        upload = FileUpload(blob=planned.pre_artifacts, destination=_HOOKS_DIR, cleared_directories=[_HOOKS_DIR])
        plan.collect_uploads.append(upload)
        argv = shell.build_command_argv(f"{_HOOKS_DIR}/{PRE_ARTIFACTS_SCRIPT}")
        plan.collect.append(CommandStep(name="pre-artifacts", argv=argv))


def _build_verifier(planned: PlannedTask) -> VerifierPlan:
    verifier = planned.task.verifier
    return VerifierPlan(
        tests=planned.tests, user=verifier.user, env=dict(verifier.env), timeout_seconds=verifier.timeout_sec
    )
