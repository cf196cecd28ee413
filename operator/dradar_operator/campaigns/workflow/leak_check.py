"""Prevents an agent from reading a task's solution in Git history or a package index, and verifies that it cannot.

The checks run in agentless Pods, so they cost no model request.
"""

import hashlib
import json

from dradar_operator.api.records.campaign_plan import PlannedTask
from dradar_operator.api.records.execution_plan import ROOT_USER, CommandStep, ExecutionPlan, PhaseEgress
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.trial.blobs import read_job_stdout
from dradar_operator.campaigns.trial.proxy_probes import ProxyProbe, build_probes, check_probe_output
from dradar_operator.campaigns.trial.relay_client import build_proxy_policy
from dradar_operator.campaigns.workflow.attempt_history import AttemptHistory
from dradar_operator.campaigns.workflow.dispatcher import TaskDispatcher
from dradar_operator.campaigns.workflow.messages import Priority
from dradar_operator.campaigns.workflow.retry_policy import is_final
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.task.pod_builder import RECEIPTS_DIR
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats.git.commands import HistoryMode, RepositoryCommands
from dradar_operator.formats.git.preflight import parse_preflight_report
from dradar_operator.formats.swebench.convert import SWEBENCH_FORMAT
from dradar_operator.protocol.mounts import BUSYBOX

GIT_COMMANDS = RepositoryCommands(BUSYBOX, f"{RECEIPTS_DIR}/mark")
# Each is a call key prefix, a job name and an output type.
PREFLIGHT = "preflight"
PROXY_CHECK = "proxy-check"
_STEP_TIMEOUT_SECONDS = 1800


class LeakCheck:
    """Isolates and checks tasks. SWE-bench Pro's images contain their fixes, so those tasks are always included."""

    def __init__(
        self, dispatcher: TaskDispatcher, history: AttemptHistory, evidence: EvidenceStore, *, includes_all_tasks: bool
    ) -> None:
        self._dispatcher = dispatcher
        self._history = history
        self._evidence = evidence
        self._includes_all_tasks = includes_all_tasks

    def build_isolation_steps(self, task: PlannedTask) -> list[CommandStep]:
        """Return the setup steps that remove later commits and mark the initial state of the working tree."""
        history_mode, base_commit = self._get_history_mode(task), task.get_metadata("base_commit_hash")
        if history_mode is None:
            return []
        steps = []
        if history_mode == HistoryMode.SNAPSHOT:
            steps.append(_build_step("isolate", GIT_COMMANDS.build_snapshot_command(base_commit)))
        elif history_mode == HistoryMode.PRUNED:
            steps.append(_build_step("isolate", GIT_COMMANDS.build_prune_command(base_commit)))
        return [*steps, _build_step("mark", GIT_COMMANDS.build_baseline_command())]

    async def run_checks(
        self, task: PlannedTask, base_plan: ExecutionPlan, agent_egress: PhaseEgress, priority: Priority
    ) -> AttemptResult | None:
        """Check the container that `base_plan` sets up, and return the failed check's attempt, if any."""
        if (history_mode := self._get_history_mode(task)) is None:
            return None
        base_commit, fix_commit = task.get_metadata("base_commit_hash"), task.get_metadata("fix_commit_hash")
        step = _build_step(PREFLIGHT, GIT_COMMANDS.build_preflight_command(history_mode, base_commit, fix_commit))
        plan = base_plan.model_copy(update={"setup": [*base_plan.setup, step], "output_type": PREFLIGHT})
        preflight = await self._dispatcher.run_plan(_get_preflight_key(task), plan, priority)
        # The preflight discovers the package names, and a Pod's plan is immutable, so the proxy check is a second Pod.
        if preflight.valid and agent_egress.indexes:
            egress = await self.block_task_packages(task, agent_egress)
            step = _build_step(
                PROXY_CHECK, GIT_COMMANDS.build_probe_command(probe.url for probe in _build_probes(egress))
            )
            plan = base_plan.model_copy(
                update={"setup": [step], "output_type": PROXY_CHECK, "egress": {TrialPhase.SETUP: egress}}
            )
            await self._dispatcher.run_plan(_get_proxy_check_key(task), plan, priority)
        return self.get_failed_check(task)

    def get_failed_check(self, task: PlannedTask) -> AttemptResult | None:
        """Return the last attempt of a check that has failed and will not be retried, if any."""
        checks = map(self._history.get_attempts, (_get_preflight_key(task), _get_proxy_check_key(task)))
        return next((attempts[-1] for attempts in checks if is_final(attempts) and not attempts[-1].valid), None)

    def has_passed(self, task: PlannedTask) -> bool:
        attempts = self._history.get_attempts(_get_preflight_key(task))
        return any(attempt.valid for attempt in attempts) and not self.get_failed_check(task)

    async def block_task_packages(self, task: PlannedTask, egress: PhaseEgress) -> PhaseEgress:
        """Return `egress` with the task's own packages blocked. The task's preflight must have finished."""
        if not egress.indexes:
            return egress
        preflight = self._history.get_attempts(_get_preflight_key(task))[-1]
        stdout = await read_job_stdout(self._evidence / layout.get_task_path(preflight.name), PREFLIGHT)
        package_names = parse_preflight_report(stdout, task.get_metadata("repository_url")).package_names
        return egress.model_copy(update={"blocked_packages": list(package_names)})

    def _get_history_mode(self, task: PlannedTask) -> HistoryMode | None:
        """Return how the task's Git history is cleaned, or None if the task is not isolated."""
        if task.get_metadata("format") == SWEBENCH_FORMAT:
            return HistoryMode.SNAPSHOT
        if not self._includes_all_tasks:
            return None
        # The task's own hooks diff against the base commit, so that commit must remain.
        return HistoryMode.PRUNED if task.get_metadata("base_commit_hash") else HistoryMode.UNTOUCHED


async def validate_check_output(plan: ExecutionPlan, task_evidence: EvidenceStore) -> None:
    """Raise TerminalError if `plan` is a check and its output reports a leak."""
    if plan.output_type == PREFLIGHT:
        errors = parse_preflight_report(await read_job_stdout(task_evidence, PREFLIGHT)).problems
    elif plan.output_type == PROXY_CHECK:
        stdout = await read_job_stdout(task_evidence, PROXY_CHECK)
        errors = check_probe_output(_build_probes(plan.egress[TrialPhase.SETUP]), stdout)
    else:
        return
    if errors:
        raise TerminalError(Reason.PREFLIGHT_FAILED, " ".join(errors))


def _get_preflight_key(task: PlannedTask) -> str:
    return f"{PREFLIGHT}/{task.name}"


def _get_proxy_check_key(task: PlannedTask) -> str:
    """Tasks with the same files have the same package names, so they share one key."""
    container, environment_digest = task.task.container, task.environment and task.environment.sha256
    inputs = json.dumps([container.image, container.workdir, environment_digest, task.get_metadata("repository_url")])
    return f"{PROXY_CHECK}/{hashlib.sha256(inputs.encode()).hexdigest()[:16]}"


def _build_probes(egress: PhaseEgress) -> list[ProxyProbe]:
    return build_probes(build_proxy_policy(egress).indexes, egress.blocked_packages)


def _build_step(name: str, argv: list[str]) -> CommandStep:
    return CommandStep(
        name=name,
        argv=argv,
        user=ROOT_USER,
        timeout_seconds=_STEP_TIMEOUT_SECONDS,
        failure_reason=Reason.PREFLIGHT_FAILED,
    )
