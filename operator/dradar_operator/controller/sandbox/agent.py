"""Installs, authenticates and runs an agent's CLI, as its DRadarHarness describes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from dradar_operator.api.credentials import ModelLogin
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.harness import DRadarHarness, EventClass, EventRule, HarnessSpec, LoginSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome, AgentRecord, TaskFault, TaskSpec
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.sandbox.agent_events import classify_events
from dradar_operator.controller.sandbox.client import ContainerLostError, JobResult, Sandbox
from dradar_operator.controller.sandbox.usage_limits import (
    RESET_MARGIN,
    has_reset_time,
    parse_reset_time,
    parse_utc_offset,
)
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.kube.client import KubeClient
from dradar_operator.protocol.messages import JobEndReason
from dradar_operator.protocol.rpc import CHUNK_BYTES

MAX_ERROR_CHARACTERS = 300
INSTALL_TIMEOUT_SECONDS = 1800
UTC_OFFSET_JOB = "utc-offset"
UTC_OFFSET_TIMEOUT_SECONDS = 10

_FATAL_EVENT_CLASSES = (EventClass.QUOTA_EXHAUSTED, EventClass.LOGIN_REJECTED)


async def find_harness(kube: KubeClient, operator_namespace: str, namespace: str, name: str) -> HarnessSpec:
    """Return the harness in `namespace`, or else the built-in one. Raise RetryableError if neither exists."""
    for lookup_namespace in (namespace, operator_namespace):
        if harness := await kube.get(DRadarHarness, lookup_namespace, name):
            return harness.spec
    built_in_names = ", ".join(harness.name for harness in await kube.list_all(DRadarHarness, operator_namespace))
    message = f"There is no DRadarHarness {name}. Create it, or use a built-in one: {built_in_names}."
    raise RetryableError(Reason.UNKNOWN_HARNESS, message)


def fill_placeholders(text: str, values: Mapping[str, str]) -> str:
    """Replace each `{name}` that is in `values`, in one pass, so that placeholders in a value are not expanded."""
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), text)


def _has_prompt_argument(harness: HarnessSpec) -> bool:
    return any("{prompt}" in arg for arg in harness.args)


@dataclass(frozen=True)
class AgentResult:
    """How the agent's job ended. `events` has the text of the last event of each class, for a failed job."""

    job: JobResult
    outcome: AgentOutcome
    events: dict[EventClass, str]
    limit_resets_at: datetime | None = None

    @property
    def record(self) -> AgentRecord:
        job = self.job
        return AgentRecord(
            outcome=self.outcome, started_at=job.started_at, ended_at=job.ended_at, exit_code=job.exit_code
        )

    @property
    def reason(self) -> str:
        return next(
            (event_class for event_class in _FATAL_EVENT_CLASSES if event_class in self.events), f"Agent{self.outcome}"
        )

    @property
    def error_message(self) -> str:
        """The CLI's own error message, or an empty string."""
        event_classes = (*_FATAL_EVENT_CLASSES, EventClass.FAILURE)
        messages = (self.events[event_class] for event_class in event_classes if event_class in self.events)
        return sanitize_line(next(messages, ""), MAX_ERROR_CHARACTERS)

    def to_fault(self, now: datetime, *, waits_for_usage_reset: bool) -> TaskFault | None:
        """Return the fault for the circuit breaker, or None if the agent succeeded or made progress."""
        fatal = self.reason in _FATAL_EVENT_CLASSES
        failed_without_progress = (
            self.outcome in (AgentOutcome.FAILED, AgentOutcome.TIMED_OUT) and EventClass.PROGRESS not in self.events
        )
        if not (fatal or failed_without_progress):
            return None
        fault = TaskFault(reason=self.reason, signature=f"{self.reason}/{self.job.exit_code}", fatal=fatal, at=now)
        if self.limit_resets_at and waits_for_usage_reset:
            # The reset must be in the future, even if the operator was down at the reported time.
            fault.fatal, fault.resets_at = False, max(self.limit_resets_at, now + RESET_MARGIN)
        return fault


class AgentRunner:
    """Runs a harness's jobs in one Pod. A failed setup job raises TerminalError."""

    def __init__(self, harness: HarnessSpec, task: TaskSpec, sandbox: Sandbox, workdir: str) -> None:
        self._harness = harness
        self._task = task
        self._sandbox = sandbox
        self._placeholders = {"workdir": workdir, "model": task.model or "", "effort": task.effort or ""}

    async def install(self) -> str:
        """Write the harness's files and install its CLI. Return the version that the CLI reports."""
        harness = self._harness
        for number, (path, text) in enumerate(sorted(harness.files.items()), 1):
            await self._sandbox.write_file(f"configure-{number}", path, text.encode(), Reason.AGENT_SETUP_FAILED)
        if harness.install:
            # In the project directory, a package manager would read the task's own configuration.
            await self._run_setup_job(
                "install", ["/bin/sh", "-ec", harness.install], cwd="/", timeout=INSTALL_TIMEOUT_SECONDS
            )
        output = sanitize_line(await self._run_setup_job("version", [harness.executable, *harness.version_args]), 100)
        version_match = re.search(r"\d+\.\d+\S*", output)
        return version_match[0] if version_match else output

    async def log_in(self, login_number: int, login: ModelLogin, login_spec: LoginSpec) -> None:
        """Write and verify the login file. `login_number` makes the job names unique within the Pod."""
        await self._sandbox.add_redactions(login.credentials)
        await self._sandbox.write_file(
            f"login-{login_number}", login_spec.path, login.file.encode(), Reason.AGENT_SETUP_FAILED
        )
        if check_args := login_spec.check_args:
            # Codex prints parts of the key, so only the exit code is kept.
            discard_output = ["/bin/sh", "-c", 'exec "$@" >/dev/null 2>&1', "silently"]
            await self._run_setup_job(
                f"login-status-{login_number}", [*discard_output, self._harness.executable, *check_args]
            )

    async def run(self, prompt: bytes, *, in_git: bool, sweep: bool = True) -> AgentResult:
        """Run the agent, or return its journaled result. Call it only after the start gate."""
        as_argument = _has_prompt_argument(self._harness)
        values = self._placeholders | ({"prompt": prompt.decode()} if as_argument else {})
        args = [fill_placeholders(arg, values) for arg in self._harness.args]
        if not in_git:
            args[-1:-1] = self._harness.non_git_args
        return await run_agent(
            self._sandbox,
            [self._harness.executable, *args],
            self._task.time_limit_seconds,
            self._harness.signals,
            stdin=b"" if as_argument else prompt,
            env=self._harness.env,
            path=self._harness.path,
            sweep=sweep,
        )

    async def add_limit_reset(self, result: AgentResult) -> AgentResult:
        """Return `result` with the reset time of the usage limit that ended the agent, if the CLI printed one."""
        return replace(result, limit_resets_at=await self._read_limit_reset(result))

    async def _read_limit_reset(self, result: AgentResult) -> datetime | None:
        """The CLI prints the reset time in the container's time zone, so a job reads the UTC offset there."""
        message, harness = result.events.get(EventClass.QUOTA_EXHAUSTED, ""), self._harness
        if result.outcome != AgentOutcome.FAILED or result.job.ended_at is None or not has_reset_time(message):
            return None
        try:
            job = await self._sandbox.run_job(
                UTC_OFFSET_JOB, ["date", "+%z"], env=harness.env, cwd="/", timeout=UTC_OFFSET_TIMEOUT_SECONDS
            )
        except ContainerLostError:
            return None
        zone = parse_utc_offset(await self._sandbox.read_tail(job.stdout, 16))
        return parse_reset_time(message, zone, result.job.ended_at) if zone else None

    async def _run_setup_job(self, name: str, argv: list[str], **options: Any) -> str:
        harness = self._harness
        return await self._sandbox.run_checked(
            name, argv, Reason.AGENT_SETUP_FAILED, env=harness.env, path=harness.path, **options
        )


async def run_agent(
    sandbox: Sandbox, argv: list[str], timeout_seconds: int, rules: list[EventRule], **options: Any
) -> AgentResult:
    """Run the agent's job with the `options` of `Sandbox.run_job`. If it fails, classify its events by `rules`."""
    job = await sandbox.run_job(AGENT_JOB, argv, timeout=timeout_seconds, interruptible=True, **options)
    if job.ok:
        return AgentResult(job, AgentOutcome.COMPLETED, {})
    events = classify_events(await sandbox.read_tail(job.stdout, CHUNK_BYTES), rules) if rules else {}
    # Only the tail is classified, and an agent that wrote more than that has made progress.
    if job.stdout.size > CHUNK_BYTES:
        events.setdefault(EventClass.PROGRESS, "")
    return AgentResult(job, _get_failure_outcome(job), events)


def _get_failure_outcome(job: JobResult) -> AgentOutcome:
    if job.exit_code is None:
        return AgentOutcome.UNCONFIRMED
    return AgentOutcome.FAILED if job.ending == JobEndReason.EXITED else AgentOutcome(job.ending)
