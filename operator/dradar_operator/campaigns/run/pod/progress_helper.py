"""Runs the progress commands of DRadar's helper in the sidecar, where the agent cannot read the scoring key."""

import json
import re
from dataclasses import dataclass

from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.responses.helper_output import parse_output
from dradar_operator.campaigns.run.responses.results import RadarErrorBody
from dradar_operator.campaigns.run.service.identity import ScoringIdentity
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.protocol.mounts import PRIVATE_DIR

COMMAND_TIMEOUT_SECONDS = 15
DEFAULT_BACKOFF_SECONDS = 5.0

_DIRECTORY = f"{PRIVATE_DIR}/progress"
# The helper's error codes are not published, so they are matched loosely.
_AUTH_ERROR_PATTERN = re.compile(r"(\b|_)40[13]\b")
_TRANSIENT_ERROR_PATTERN = re.compile(r"429|503|unknown|timeout")


class ProgressError(Exception):
    """Ends the reporting. The message is shown in `status.radar.progress`."""


class ProgressAuthError(ProgressError):
    """DRadar rejected the scoring identity."""


@dataclass(frozen=True)
class ProgressCommandResult:
    exit_code: int | None
    stdout: str
    error: RadarErrorBody

    @property
    def is_success(self) -> bool:
        return self.exit_code == 0

    @property
    def is_mismatch(self) -> bool:
        """Whether the checked metadata contradicts the registration."""
        return "mismatch" in self._error_code

    @property
    def backoff_seconds(self) -> float | None:
        """The delay before the same report is sent again, or None if it must not be sent again."""
        if self.is_success:
            return None
        if self.error.retry_after_seconds:
            return self.error.retry_after_seconds
        return DEFAULT_BACKOFF_SECONDS if _TRANSIENT_ERROR_PATTERN.search(self._error_code) else None

    def raise_for_error(self) -> None:
        """The error shows only the code, because the helper's other output may quote private requests."""
        if not self.is_success:
            error_type = ProgressAuthError if _AUTH_ERROR_PATTERN.search(self._error_code) else ProgressError
            raise error_type(f"the helper failed with {self._error_code or f'exit code {self.exit_code}'}")

    @property
    def _error_code(self) -> str:
        return "" if self.is_success else (self.error.code or "").lower()


class ProgressHelper:
    def __init__(self, sandbox: Sandbox, contract: RadarContract, execution_id: str) -> None:
        self._sandbox = sandbox
        self._contract = contract
        self._execution_id = execution_id

    async def write_inputs(self, identity: ScoringIdentity) -> None:
        credentials = {"github_id": int(identity.github_id), "scoring_key": identity.scoring_key}
        files = {
            "options.json": self._contract.options.content,
            "recommendation.json": self._contract.recommendation.content,
            "credentials.json": json.dumps(credentials).encode(),
            "ca.pem": self._contract.settings.extra_ca.encode(),
        }
        for name, content in files.items():
            await self._sandbox.put_file(f"progress/{name}", content, private=True)

    async def prepare_report(self, sequence: int, phase: str) -> None:
        """Build report number `sequence` and its request. Raise ProgressError on failure."""
        for step in ("prepare", "request"):
            (await self._run_command(f"progress_{step}", f"{step}-{sequence}", sequence, phase)).raise_for_error()

    async def send_report(self, sequence: int, phase: str, attempt: int) -> ProgressCommandResult:
        return await self._run_command("progress_send", f"send-{sequence}-{attempt}", sequence, phase)

    async def check_upload(self, sequence: int, phase: str, metadata: bytes) -> ProgressCommandResult:
        """Compare the upload's `metadata` with the registration in the first report."""
        path = await self._sandbox.put_file("progress/metadata.json", metadata, private=True)
        return await self._run_command("progress_check_upload", "check", sequence, phase, metadata_path=path)

    async def _run_command(
        self, template_name: str, job_name: str, sequence: int, phase: str, metadata_path: str | None = None
    ) -> ProgressCommandResult:
        variables = {
            **{name: f"{_DIRECTORY}/{name}.json" for name in ("options", "recommendation", "credentials")},
            "execution_id": self._execution_id,
            "report_id": f"{self._execution_id}-{sequence}",
            "phase": phase,
            "report": f"{_DIRECTORY}/{sequence}",
            "output": f"{_DIRECTORY}/{sequence}",
        }
        if metadata_path:
            variables["metadata"] = metadata_path
        if sequence > 1:
            variables["previous"] = f"{_DIRECTORY}/{sequence - 1}"
        if sequence > 1 or metadata_path:
            variables["registration"] = f"{_DIRECTORY}/1"
        argv = self._contract.render_progress_command(template_name, variables, is_first_report=sequence == 1).argv
        env = {"TMPDIR": _DIRECTORY}
        if self._contract.settings.extra_ca:
            env["SSL_CERT_FILE"] = f"{_DIRECTORY}/ca.pem"
        result = await self._sandbox.run_in_sidecar(f"progress-{job_name}", argv, env, COMMAND_TIMEOUT_SECONDS)
        error = RadarErrorBody.from_json(parse_output(result["stdout"]) or parse_output(result["stderr"]))
        return ProgressCommandResult(result["exitCode"], result["stdout"], error)
