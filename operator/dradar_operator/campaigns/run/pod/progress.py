"""Decides when to send each live progress report.

Reporting is best-effort: once the agent has started, an error here ends the reporting and nothing else.
"""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial

from pydantic import BaseModel

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome, TaskStatus
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.pod.progress_helper import ProgressAuthError, ProgressError, ProgressHelper
from dradar_operator.campaigns.run.pod.progress_state import (
    ReportingState,
    format_reporting_state,
    parse_reporting_state,
)
from dradar_operator.campaigns.run.responses.helper_output import is_progress_advanced
from dradar_operator.campaigns.run.responses.json_fields import ContractError
from dradar_operator.campaigns.run.run_secrets import RunSecrets
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.identity import IDENTITY_HINT, ScoringIdentity
from dradar_operator.campaigns.run.service.response_store import save_response
from dradar_operator.campaigns.run.task_state import get_radar_status, require_run, update_radar_status
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import CampaignTerminalError, RetryableError, TerminalError
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.sandbox.connections import SidecarError
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.evidence.store import EvidenceStore, StoreError

MAX_REPORTS = 128
# Reserved for the phases after the agent's exit.
RESERVED_REPORTS = 4
HEARTBEAT_INTERVAL_SECONDS = 60
AGENT_POLL_INTERVAL_SECONDS = 0.2
MIN_REPORT_INTERVAL = timedelta(seconds=1)
MAX_SEND_ATTEMPTS = 3
SEND_WINDOW = timedelta(seconds=30)
REPORT_TIMEOUT_SECONDS = 60
LOOKUP_TIMEOUT_SECONDS = 5


class ProgressPhase(StrEnum):
    PREPARING = "preparing"
    EXECUTING = "executing"
    STOPPED = "stopped"
    MODEL_EXITED = "model_exited"
    MODEL_FAILED = "model_failed"
    UPLOADING = "uploading"
    UPLOAD_ERROR = "upload_error"


class ReportNote(BaseModel):
    """The journal note `progress-N`: the decision to make report N."""

    phase: str
    at: datetime


class SendNote(BaseModel):
    """The journal note `progress-sent-N-M`: the end of attempt M to send report N."""

    at: datetime


class ProgressReporter:
    """The sidecar's journal holds every report and every command's result, so a replay repeats no request."""

    def __init__(
        self,
        *,
        scope: TaskScope,
        evidence: EvidenceStore,
        pod_manager: PodManager,
        contract: RadarContract,
        client: RadarClient,
        secrets: RunSecrets,
        clock: Clock,
    ) -> None:
        self._scope = scope
        self._evidence = evidence
        self._pod_manager = pod_manager
        self._contract = contract
        self._client = client
        self._secrets = secrets
        self._clock = clock
        self._execution_id = scope.task.spec.execution_id
        self._sandbox: Sandbox | None = None
        self._reports: list[ReportNote] = []
        self._last_sent_at: datetime | None = None
        self._monitor_task: asyncio.Task[None] | None = None

    @property
    def is_active(self) -> bool:
        return self._state == ReportingState.ACTIVE

    def close(self) -> None:
        if self._monitor_task:
            self._monitor_task.cancel()

    def record_if_unsupported(self, status: TaskStatus) -> None:
        """Set the state Off in `status` if DRadar offers no supported version of live progress."""
        options = self._contract.options
        if options.progress is None:
            detail = "DRadar does not offer it"
            if options.is_progress_enabled:
                detail = "DRadar offers a version that this release does not implement"
            update_radar_status(status, progress=format_reporting_state(ReportingState.OFF, detail))

    async def start_reporting(self, sandbox: Sandbox, helper_files: dict[str, bytes]) -> None:
        """Report the phase `preparing`, then report on the agent in the background until `close`."""
        if self._state is None and (capability := self._contract.options.progress):
            digests = {hashlib.sha256(content).hexdigest() for content in helper_files.values()}
            if capability.runtime_sha256 not in digests | {self._contract.recommendation.helper.sha256}:
                await self._end_reporting("the task's helper does not match the runtime_sha256 in DRadar's options")
                return
            progress = format_reporting_state(ReportingState.ACTIVE)
            await self._scope.update_status(
                partial(update_radar_status, progress=progress, progress_pod_uid=sandbox.pod_uid)
            )
        await self.restore_reports(sandbox)
        if self.is_active and not self._reports:
            async with self._end_reporting_on_error():
                await self._create_helper(sandbox).write_inputs(await self._read_identity())
            await self.report_phase(ProgressPhase.PREPARING)
        if self.is_active:
            self._monitor_task = asyncio.create_task(self._monitor_agent(sandbox))

    async def restore_reports(self, sandbox: Sandbox | None) -> None:
        """Load the reports from before a restart, and finish sending the last one."""
        await self._end_if_pod_is_gone()
        if not (self.is_active and sandbox) or self._sandbox:
            return
        self._sandbox = sandbox
        async with self._end_reporting_on_error():
            while report := await sandbox.get_memoized(f"progress-{len(self._reports) + 1}", ReportNote):
                self._reports.append(report)
            if self._reports:
                await self._check_last_report_is_current(sandbox)
                await self._send_last_report(sandbox)

    async def report_phase(self, phase: ProgressPhase) -> None:
        """Report `phase`. Only `executing` is repeated, and nothing follows `stopped`."""
        await self._end_if_pod_is_gone()
        reported_phases, sandbox = [report.phase for report in self._reports], self._sandbox
        is_duplicate = phase in reported_phases and phase != ProgressPhase.EXECUTING
        if not (self.is_active and sandbox) or ProgressPhase.STOPPED in reported_phases or is_duplicate:
            return

        async def build_note() -> ReportNote:
            return ReportNote(phase=phase, at=self._clock.now())

        async with self._end_reporting_on_error():
            await self._clock.sleep_until(self._last_sent_at and self._last_sent_at + MIN_REPORT_INTERVAL)
            self._reports.append(await sandbox.memoize(f"progress-{len(reported_phases) + 1}", ReportNote, build_note))
            await self._send_last_report(sandbox)

    async def flush_exit_reports(self) -> None:
        """If the agent has exited, wait until its exit is reported."""
        if self._scope.status.agent is None:
            return
        if self._monitor_task:
            await self._monitor_task
        await self._report_exit()

    async def report_upload(self, metadata: bytes) -> None:
        """Report the phase `uploading`. Raise TerminalError if `metadata` contradicts the registration."""
        await self.flush_exit_reports()
        if self.is_active and self._sandbox and self._reports:
            async with self._end_reporting_on_error():
                helper = self._create_helper(self._sandbox)
                result = await helper.check_upload(len(self._reports), self._reports[-1].phase, metadata)
                if result.is_mismatch:
                    message = "The upload would contradict what live progress registered, and is not sent."
                    raise TerminalError(Reason.PROGRESS_MISMATCH, message)
                result.raise_for_error()
        await self.report_phase(ProgressPhase.UPLOADING)

    @property
    def _state(self) -> ReportingState | None:
        return parse_reporting_state(get_radar_status(self._scope.status).progress)

    async def _monitor_agent(self, sandbox: Sandbox) -> None:
        scope, max_heartbeat_sequence = self._scope, MAX_REPORTS - RESERVED_REPORTS
        # The reports `preparing` and the first `executing` use two sequence numbers.
        min_interval_seconds = scope.task.spec.time_limit_seconds / (max_heartbeat_sequence - 2)
        interval = timedelta(seconds=max(HEARTBEAT_INTERVAL_SECONDS, min_interval_seconds))
        await scope.changed.wait_until(lambda: scope.status.gate)
        while self.is_active and scope.status.agent is None and len(self._reports) < max_heartbeat_sequence:
            is_heartbeat = self._reports[-1].phase == ProgressPhase.EXECUTING
            due_at = self._last_sent_at + interval if is_heartbeat and self._last_sent_at else None
            if not self._clock.get_seconds_until(due_at) and await self._is_agent_running(sandbox):
                await self.report_phase(ProgressPhase.EXECUTING)
            else:
                timeout_seconds = self._clock.get_seconds_until(due_at) or AGENT_POLL_INTERVAL_SECONDS
                await scope.changed.wait_until(lambda: scope.status.agent, timeout_seconds)
        await scope.changed.wait_until(lambda: scope.status.agent)
        await self._report_exit()

    async def _is_agent_running(self, sandbox: Sandbox) -> bool:
        async with self._end_reporting_on_error():
            return await sandbox.is_job_running(AGENT_JOB)
        return False

    async def _check_last_report_is_current(self, sandbox: Sandbox) -> None:
        """The helper timestamps a report when it prepares it, so a stale `executing` would appear to be current."""
        is_unsent = await sandbox.get_memoized(f"progress-sent-{len(self._reports)}-1", SendNote) is None
        is_executing = self._reports[-1].phase == ProgressPhase.EXECUTING
        if is_unsent and is_executing and not await sandbox.is_job_running(AGENT_JOB):
            raise ProgressError("the agent exited while an `executing` report was pending")

    async def _report_exit(self) -> None:
        agent = self._scope.status.agent
        if agent is None or agent.outcome == AgentOutcome.UNCONFIRMED:
            return
        is_stopped = agent.outcome == AgentOutcome.STOPPED
        await self.report_phase(ProgressPhase.STOPPED if is_stopped else ProgressPhase.MODEL_EXITED)
        if agent.outcome == AgentOutcome.FAILED:
            await self.report_phase(ProgressPhase.MODEL_FAILED)

    async def _send_last_report(self, sandbox: Sandbox) -> None:
        async def build_note() -> SendNote:
            return SendNote(at=self._clock.now())

        helper, sequence, report = self._create_helper(sandbox), len(self._reports), self._reports[-1]
        await helper.prepare_report(sequence, report.phase)
        for attempt in range(1, MAX_SEND_ATTEMPTS + 1):
            result = await helper.send_report(sequence, report.phase, attempt)
            note = await sandbox.memoize(f"progress-sent-{sequence}-{attempt}", SendNote, build_note)
            self._last_sent_at = note.at
            if result.backoff_seconds is None or attempt == MAX_SEND_ATTEMPTS:
                break
            retry_at = note.at + timedelta(seconds=min(result.backoff_seconds, SEND_WINDOW.total_seconds()))
            if retry_at >= report.at + SEND_WINDOW:
                break
            await self._clock.sleep_until(retry_at)
        result.raise_for_error()
        if is_progress_advanced(result.stdout):
            identity = await self._read_identity()
            view = await self._client.look_up_execution(
                self._execution_id, identity, LOOKUP_TIMEOUT_SECONDS, "/progress"
            )
            await save_response(self._evidence, "progress/view", view)
            raise ProgressError("DRadar has a later report than this task sent (ADVANCED)")

    def _create_helper(self, sandbox: Sandbox) -> ProgressHelper:
        return ProgressHelper(sandbox, self._contract, self._execution_id)

    async def _read_identity(self) -> ScoringIdentity:
        return await self._secrets.read_identity(require_run(self._scope))

    @contextlib.asynccontextmanager
    async def _end_reporting_on_error(self) -> AsyncIterator[None]:
        """Suppress errors, except that a rejected identity halts the run while the agent has not started."""
        try:
            async with asyncio.timeout(REPORT_TIMEOUT_SECONDS):
                yield
        except (ProgressError, ContractError, RetryableError, SidecarError, StoreError, TimeoutError) as error:
            if isinstance(error, ProgressAuthError) and self._scope.status.gate is None:
                message = f"DRadar rejects your scoring identity ({error}). {IDENTITY_HINT}."
                raise CampaignTerminalError(Reason.IDENTITY_REFUSED, message) from None
            await self._end_reporting(str(error) or "the sidecar did not respond")

    async def _end_if_pod_is_gone(self) -> None:
        pod = self._pod_manager.pod
        if self.is_active and (pod and pod.uid) != get_radar_status(self._scope.status).progress_pod_uid:
            await self._end_reporting("the Pod whose clock timestamped the reports is gone")

    async def _end_reporting(self, detail: str) -> None:
        progress = format_reporting_state(ReportingState.ENDED, detail)
        await self._scope.update_status(partial(update_radar_status, progress=progress))
