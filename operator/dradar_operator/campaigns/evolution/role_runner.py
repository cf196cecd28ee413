"""Builds and runs the tasks for an evolution's roles. None of them contains a task's tests, solution or grade."""

import io
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from dradar_operator.api.records.campaign_plan import PlannedGuidance, PlannedTask
from dradar_operator.api.records.execution_plan import (
    ROOT_USER,
    AgentPlan,
    CommandStep,
    ExecutionPlan,
    FileUpload,
    PhaseEgress,
)
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.evaluation import ModelSpec
from dradar_operator.api.v1alpha1.evolution import EvolutionSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.evolution import outputs, prompts
from dradar_operator.campaigns.evolution.review_inputs import RolloutRecord
from dradar_operator.campaigns.evolution.roles import Role, RoleCall
from dradar_operator.campaigns.trial.blobs import read_blob, store_blob
from dradar_operator.campaigns.trial.gateway_client import GATEWAY_URL, PLACEHOLDER_API_KEY
from dradar_operator.campaigns.workflow.arms import ArmConfig
from dradar_operator.campaigns.workflow.base import WorkflowDependencies
from dradar_operator.campaigns.workflow.dispatcher import PlanFactory
from dradar_operator.campaigns.workflow.leak_check import GIT_COMMANDS
from dradar_operator.campaigns.workflow.plan_builder import ExecutionPlanBuilder
from dradar_operator.campaigns.workflow.utility_tasks import (
    build_builtin_container,
    build_toolbox_argv,
    require_toolbox_image,
)
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats.codex_history import session_tasks
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR
from dradar_operator.protocol.mounts import BUSYBOX

# The most demanding built-in CLI needs about a third of this.
_REVIEWER_MEMORY_MB = 2048
_REVIEW_PROMPTS = {
    Role.DIAGNOSE: prompts.DIAGNOSER_PROMPT,
    Role.PROPOSE: prompts.OPTIMIZER_PROMPT,
    Role.JUDGE: prompts.JUDGE_PROMPT,
}


class RoleRunner:
    """Runs the calls of one evolution and counts the finished ones. Each `run_` method returns the final attempt."""

    def __init__(
        self, spec: EvolutionSpec, plan_builder: ExecutionPlanBuilder, dependencies: WorkflowDependencies
    ) -> None:
        self._spec = spec
        self._plan_builder = plan_builder
        self._dispatcher = dependencies.dispatcher
        self._evidence = dependencies.evidence
        self._settings = dependencies.settings
        self._request_reconcile = dependencies.request_reconcile
        # Sets, because candidates with identical content await the same calls.
        self._finished_keys: defaultdict[Role, set[str]] = defaultdict(set)

    def count_finished_calls(self) -> dict[str, int]:
        """Return the number of finished calls by role. The embedding call is not counted."""
        return {role: len(keys) for role, keys in self._finished_keys.items()}

    def record_finished_call(self, role: Role, key: str) -> None:
        self._finished_keys[role].add(key)
        self._request_reconcile()

    def build_arm(self, name: str, guidance: PlannedGuidance) -> ArmConfig:
        return ArmConfig(name, self._spec.harness, self._spec.model, self._spec.request_budget, guidance)

    def get_task_evidence(self, attempt: AttemptResult) -> EvidenceStore:
        return self._evidence / layout.get_task_path(attempt.name)

    async def read_instruction(self, task: PlannedTask) -> str:
        return (await read_blob(self._evidence, task.instruction)).decode()

    async def read_imported_rollout(self, task: PlannedTask) -> RolloutRecord:
        """Return the session that the user imported with `task`."""
        files = {name: (await read_blob(self._evidence, blob)).decode() for name, blob in task.past.items()}
        return RolloutRecord(
            trajectory=files.get(session_tasks.TRAJECTORY_FILE, ""),
            final_message=files.get(session_tasks.FINAL_MESSAGE_FILE, ""),
            changes=None,
            exit_description=outputs.EXIT_DESCRIPTIONS[AgentOutcome.COMPLETED],
            follow_ups=files.get(session_tasks.FOLLOW_UPS_FILE, ""),
        )

    async def run_solver(self, call: RoleCall, task: PlannedTask, guidance: PlannedGuidance) -> AttemptResult:
        """Run the agent on `task` with `guidance`, and export its changes instead of grading them."""

        async def build_plan() -> ExecutionPlan:
            plan = await self._plan_builder.build_agent_plan(task, self.build_arm(call.role, guidance))
            plan.collect = [
                CommandStep(
                    name="changes", argv=GIT_COMMANDS.build_changes_command(outputs.CHANGES_DIR), user=ROOT_USER
                )
            ]
            plan.exports = [outputs.CHANGES_DIR]
            return plan

        return await self._run_call(call, build_plan, self._spec.request_budget)

    async def run_rater(
        self, call: RoleCall, task: PlannedTask, read_summary: Callable[[], Awaitable[str]]
    ) -> AttemptResult:
        """Ask the model to rate `task`, given the trajectory summary that `read_summary` returns."""

        async def build_plan() -> ExecutionPlan:
            prompt = prompts.render_rater_prompt(await self.read_instruction(task), await read_summary())
            return self._build_program_plan(call, task.name, build_toolbox_argv("ask"), prompt, self._spec.model)

        return await self._run_call(call, build_plan)

    async def run_embedder(self, call: RoleCall, texts: Sequence[str]) -> AttemptResult:
        """Embed `texts` with the spec's embedding model, or else with the local model in the embedder image."""
        model = self._spec.coreset.embeddings
        argv = build_toolbox_argv("embed") if model else build_toolbox_argv("embed", "--local")
        plan = self._build_program_plan(call, call.role, argv, json.dumps(texts), model)
        if model is None:
            plan.container = build_builtin_container(require_embedder_image(self._settings), _REVIEWER_MEMORY_MB)
        return await self._dispatcher.run_plan(call.call_key, plan, call.priority)

    async def run_reviewer(
        self,
        call: RoleCall,
        title: str,
        build_input: Callable[[], Awaitable[bytes]],
        guidance: PlannedGuidance | None = None,
    ) -> AttemptResult:
        """Run the harness as diagnoser, optimizer or judge, on the tar archive that `build_input` returns."""

        async def build_plan() -> ExecutionPlan:
            agent = AgentPlan(prompt=_REVIEW_PROMPTS[call.role], timeout_seconds=self._spec.review_seconds)
            plan = self._build_toolbox_plan(call, title, agent)
            self._plan_builder.set_harness(plan, self._spec.harness, self._spec.model)
            input_blob = await store_blob(self._evidence, io.BytesIO(await build_input()))
            plan.uploads.append(FileUpload(blob=input_blob, destination=prompts.REVIEW_INPUT_DIR))
            if guidance:
                plan.uploads.append(FileUpload(blob=guidance.blob, destination=GUIDANCE_DIR))
            plan.setup = [CommandStep(name="make-room", argv=[BUSYBOX, "mkdir", "-p", prompts.REPLY_DIR])]
            plan.exports = [prompts.REPLY_FILE]
            if call.role == Role.PROPOSE:
                # The proposal is exported as an archive, because the evidence store does not retain file modes.
                argv = [BUSYBOX, "tar", "-cf", outputs.PROPOSAL_FILE, "-C", GUIDANCE_DIR, "."]
                plan.collect, plan.exports = [CommandStep(name="pack", argv=argv)], [outputs.PROPOSAL_FILE]
            return plan

        return await self._run_call(call, build_plan)

    async def _run_call(
        self, call: RoleCall, build_plan: PlanFactory, request_budget: int | None = None
    ) -> AttemptResult:
        attempt = await self._dispatcher.run_task(call.call_key, build_plan, call.priority, request_budget)
        self.record_finished_call(call.role, call.key)
        return attempt

    def _build_program_plan(
        self, call: RoleCall, title: str, argv: list[str], stdin: str, model: ModelSpec | None
    ) -> ExecutionPlan:
        """Return a plan that runs a toolbox program as the agent, so that the gateway meters its requests."""
        env = {"DRADAR_GATEWAY_URL": f"{GATEWAY_URL}/v1", "DRADAR_GATEWAY_KEY": PLACEHOLDER_API_KEY}
        agent = AgentPlan(
            command=argv,
            prompt=stdin,
            model=model,
            env=(env | {"DRADAR_MODEL": model.name}) if model else {},
            timeout_seconds=self._spec.review_seconds,
        )
        return self._build_toolbox_plan(call, title, agent)

    def _build_toolbox_plan(self, call: RoleCall, title: str, agent: AgentPlan) -> ExecutionPlan:
        """Return a plan that runs `agent` in the toolbox image, with no egress."""
        return ExecutionPlan(
            title=title,
            container=build_builtin_container(require_toolbox_image(self._settings), _REVIEWER_MEMORY_MB),
            uses_builtin_image=True,
            egress={TrialPhase.SETUP: PhaseEgress(), TrialPhase.AGENT: PhaseEgress()},
            agent=agent,
            output_type=call.role,
        )


def require_embedder_image(settings: OperatorSettings) -> str:
    """Return the embedder image. Raise RetryableError if the admin has not configured one."""
    if not settings.embedder_image:
        hint = "Set spec.coreset.embeddings, or ask the admin to set images.embedder in Helm."
        raise RetryableError(Reason.EMBEDDER_MISSING, f"Selecting a coreset by DPP needs embeddings. {hint}")
    return settings.embedder_image
