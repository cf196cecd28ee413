"""The agent phase of a trial: installs the agent, passes the start gate, runs the agent and classifies its exit."""

import dataclasses
from collections.abc import Callable

from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.harness import HarnessSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome, TaskFault, TaskStatus
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.trial import scoring
from dradar_operator.campaigns.trial.blobs import read_blob
from dradar_operator.campaigns.trial.environment import TaskEnvironment
from dradar_operator.campaigns.trial.gateway_client import GatewayClient
from dradar_operator.campaigns.trial.relay_client import RelayClient
from dradar_operator.campaigns.trial.status import record_usage
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.runtime.supervision import run_supervised
from dradar_operator.controller.sandbox.agent import AgentResult, AgentRunner, fill_placeholders, run_agent
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate
from dradar_operator.evidence import layout
from dradar_operator.protocol.mounts import BUSYBOX


class AgentPhase:
    """Runs `plan.agent` in a prepared task container."""

    def __init__(
        self,
        scope: TaskScope,
        pod_manager: PodManager,
        plan: ExecutionPlan,
        *,
        evidence: TaskEvidence,
        start_gate: StartGate,
        environment: TaskEnvironment,
        relay: RelayClient,
        gateway: GatewayClient,
        get_slot_count: Callable[[Campaign], int],
        reduce_concurrency: Callable[[Campaign], None],
    ) -> None:
        assert plan.agent, "an agentless plan has no agent phase"
        self._scope = scope
        self._evidence = evidence
        self._start_gate = start_gate
        self._pod_manager = pod_manager
        self._plan = plan
        self._agent = plan.agent
        self._environment = environment
        self._relay = relay
        self._gateway = gateway
        self._get_slot_count = get_slot_count
        self._reduce_concurrency = reduce_concurrency
        self._sandbox = environment.as_user(plan.agent.user, plan.agent.env)
        self._cli = None
        if plan.agent.harness:
            harness = _expand_workdir(plan.agent.harness, environment.workdir)
            self._cli = AgentRunner(harness, scope.task.spec, self._sandbox, environment.workdir)

    async def install_agent(self) -> str | None:
        """Install the CLI, if any, and return its version. A nonexistent user fails here, before the start gate."""
        if self._cli:
            return await self._cli.install()
        if self._agent.user:
            await self._sandbox.run_checked("check-user", [BUSYBOX, "true"], Reason.TASK_SETUP_FAILED)
        return None

    async def run(self) -> None:
        """Run the agent, and store its result and logs. Raise TerminalError if the attempt is invalid."""
        scope, agent = self._scope, self._agent
        instruction = (
            await read_blob(self._evidence.campaign_directory, agent.instruction) if agent.instruction else b""
        )
        await self._pass_start_gate()
        watchers = [self._gateway.watch_throttling(self._handle_throttling)] if agent.model else []
        result = await run_supervised(self._run_agent_job(agent.prompt.encode() + instruction), *watchers)
        report = await self._gateway.read_usage() if agent.model else None
        # An agent can send the eviction signal to its own container, and must not get another attempt that way.
        if result.outcome == AgentOutcome.EVICTED and not await self._pod_manager.wait_for_disruption():
            result = dataclasses.replace(result, outcome=AgentOutcome.FAILED)
        error = self._get_interruption(result) or (scoring.classify_provider_error(report) if report else None)

        def update_status(status: TaskStatus) -> None:
            if report:
                record_usage(status, agent, report.usage)
            # The fault is part of the write that frees the slot, so the breaker trips before another agent starts.
            status.fault = self._get_error_fault(error) if error else self._get_metering_fault(status)

        await scope.record_agent(result, update_status)
        await self._store_logs()
        if error:
            message = error.message
            if error.reason == Reason.MODEL_UNUSED:
                message += f" {await self._sandbox.describe_failure('agent', result.job)}"
            raise TerminalError(error.reason, message)

    async def _pass_start_gate(self) -> None:
        scope = self._scope
        if scope.status.gate is None:
            await self._relay.enter_phase(TrialPhase.AGENT)
            await self._configure_gateway()
        await self._start_gate.acquire(self._sandbox, self._configure_gateway)
        if scope.status.agent is None:
            # The next status write may be hours away, so clear a stale Blocked condition now.
            await scope.set_blocked(None)

    async def _configure_gateway(self) -> bool:
        """Send the current API key to the gateway. Return True, since the start gate uses this as its precondition."""
        if model := self._agent.model:
            offline = not self._plan.egress[TrialPhase.AGENT].is_unrestricted
            proxy = self._relay.build_gateway_proxy(model)
            await self._gateway.configure_upstream(self._agent, model, proxy, offline=offline)
        return True

    async def _run_agent_job(self, prompt: bytes) -> AgentResult:
        # Background processes must survive if a verifier or a collect step may use a service that the agent started.
        kill_descendants = self._plan.verifier is None and not self._plan.collect
        if self._cli:
            return await self._cli.run(prompt, in_git=True, sweep=kill_descendants)
        agent = self._agent
        return await run_agent(
            self._sandbox, agent.command, agent.timeout_seconds, [], stdin=prompt, sweep=kill_descendants
        )

    async def _store_logs(self) -> None:
        harness = self._agent.harness
        paths = ["/logs/agent", *([harness.transcripts] if harness and harness.transcripts else [])]
        _, logs = await self._environment.root_sandbox.export_paths(layout.AGENT_LOGS_DIRECTORY, paths, "agent-logs")
        await self._evidence.store_files(self._sandbox, logs.files)

    def _handle_throttling(self) -> None:
        if campaign := self._scope.campaign:
            self._reduce_concurrency(campaign)

    def _get_interruption(self, result: AgentResult) -> ConditionDetail | None:
        if result.outcome == AgentOutcome.EVICTED:
            return ConditionDetail(Reason.EVICTED, "The Pod was evicted or deleted while the agent ran.")
        if result.outcome == AgentOutcome.STOPPED:
            reason = Reason.STOPPED if self._scope.is_stop_requested_for_task else Reason.CAMPAIGN_STOPPED
            return ConditionDetail(reason, "The user stopped the agent, so its partial work is not graded.")
        return None

    def _get_metering_fault(self, status: TaskStatus) -> TaskFault | None:
        """Return a fatal fault if the campaign has a spending cap and the attempt's cost is unknown."""
        campaign, trial = self._scope.campaign, status.trial
        if campaign and campaign.spending_cap is not None and trial and trial.usage and trial.cost_usd is None:
            return self._scope.build_fault(Reason.USAGE_UNREPORTED, fatal=True)
        return None

    def _get_error_fault(self, error: ConditionDetail) -> TaskFault | None:
        """Return the fault that the circuit breaker counts for `error`, or None if it is exempt."""
        campaign = self._scope.campaign
        # Throttling is exempt only while concurrency can still be reduced.
        is_throttled_at_minimum = (
            error.reason == Reason.MODEL_THROTTLED and campaign and self._get_slot_count(campaign) <= 1
        )
        if error.reason in scoring.BREAKER_EXEMPT_REASONS and not is_throttled_at_minimum:
            return None
        return self._scope.build_fault(error.reason, fatal=error.reason in scoring.FATAL_REASONS)


def _expand_workdir(harness: HarnessSpec, workdir: str) -> HarnessSpec:
    values = {"workdir": workdir}
    env = {name: fill_placeholders(value, values) for name, value in harness.env.items()}
    files = {path: fill_placeholders(text, values) for path, text in harness.files.items()}
    return harness.model_copy(update={"env": env, "files": files})
