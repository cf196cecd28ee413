"""Uploads a stored bundle. Every attempt sends the same bytes, and an uncertain one is looked up before a retry."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from http import HTTPStatus

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import Stage
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.delivery.metadata import load_or_build_metadata
from dradar_operator.campaigns.run.delivery.receipts import RETRY_HINT, AdapterUnavailableError, apply_receipt
from dradar_operator.campaigns.run.delivery.retry_budget import RetryBudget
from dradar_operator.campaigns.run.responses.results import ADAPTER_UNAVAILABLE, UploadReceipt
from dradar_operator.campaigns.run.run_secrets import RunSecrets
from dradar_operator.campaigns.run.service.client import NO_RESPONSE, RadarClient, RadarResponse
from dradar_operator.campaigns.run.service.identity import IDENTITY_HINT, ScoringIdentity
from dradar_operator.campaigns.run.task_state import get_radar_status, require_radar_spec, require_run
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import CampaignTerminalError, TerminalError
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.evidence.store import EvidenceStore

MIN_ATTEMPT_INTERVAL = timedelta(seconds=5)

_CONFLICT_HINT = "DRadar has a different upload under these IDs. Compare it with upload/ in the evidence."
_REJECTED_HINT = "The evidence is stored. Show it to DRadar's maintainers, and retry only if they advise it."
# The reason and hint for each HTTP status that no retry can change.
_PERMANENT_ERRORS: dict[int, tuple[Reason, str]] = {
    HTTPStatus.UNAUTHORIZED: (Reason.IDENTITY_REFUSED, f"{IDENTITY_HINT}, {RETRY_HINT}."),
    HTTPStatus.FORBIDDEN: (Reason.IDENTITY_REFUSED, f"{IDENTITY_HINT}, {RETRY_HINT}."),
    HTTPStatus.CONFLICT: (Reason.UPLOAD_CONFLICT, _CONFLICT_HINT),
    HTTPStatus.CONTENT_TOO_LARGE: (
        Reason.BUNDLE_TOO_LARGE,
        "The bundle is stored, and must not be truncated or split.",
    ),
    HTTPStatus.UNPROCESSABLE_CONTENT: (Reason.UPLOAD_REJECTED, _REJECTED_HINT),
}


class Uploader:
    def __init__(
        self,
        scope: TaskScope,
        evidence: EvidenceStore,
        contract: RadarContract,
        client: RadarClient,
        secrets: RunSecrets,
        clock: Clock,
    ) -> None:
        self.is_rejected = False
        """Whether DRadar's last response rejected or deferred the upload, as opposed to leaving its outcome unknown."""
        self._scope = scope
        self._evidence = evidence
        self._contract = contract
        self._client = client
        self._secrets = secrets
        limits = require_run(scope).spec.budgets
        self._max_attempts = limits.upload_attempts
        self._budget = RetryBudget(scope, evidence, clock, "upload", limits.upload_seconds)
        self._radar_status = get_radar_status(scope.status)
        self._execution_id = scope.task.spec.execution_id
        self._original_request_id = require_radar_spec(scope.task).request_id
        self._request_id = self._radar_status.request_id or self._original_request_id

    async def deliver_bundle(self, before_attempt: Callable[[bytes], Awaitable[None]]) -> None:
        """Upload until a receipt confirms the bundle, or raise TerminalError. `before_attempt` gets the metadata."""
        budget, response = self._budget, await self._budget.load_last_response()
        if response and not budget.used_count and not _is_deferral(response):
            response = None  # `retry-upload` renewed the budget, so an earlier error no longer applies.
        while (receipt := self._evaluate_response(response)) is None:
            is_uncertain = budget.has_sent_request and not (response and _is_deferral(response))
            # After the last attempt, one extra lookup may still find that an upload arrived.
            max_count = self._max_attempts + 1 if is_uncertain else self._max_attempts
            not_before = (response.retry_at or response.received_at + MIN_ATTEMPT_INTERVAL) if response else None
            if not await budget.wait_for_request(max_count, not_before):
                raise _build_exhausted_error(response, is_uncertain=is_uncertain)
            identity = await self._secrets.read_identity(require_run(self._scope))
            metadata = await self._load_metadata()
            await before_attempt(metadata)
            await budget.count_request(Stage.UPLOADING, MIN_ATTEMPT_INTERVAL)
            response = await self._attempt_upload(identity, metadata, look_up_first=is_uncertain)
            await budget.record_response(response)
        await self._scope.write_stage(Stage.SUBMITTED, partial(apply_receipt, receipt))

    async def _load_metadata(self) -> bytes:
        metadata = await load_or_build_metadata(self._evidence, self._contract)
        return metadata.replace(self._original_request_id.encode(), self._request_id.encode())

    async def _attempt_upload(
        self, identity: ScoringIdentity, metadata: bytes, *, look_up_first: bool
    ) -> RadarResponse:
        budget, content_type = self._budget, self._radar_status.content_type
        if look_up_first:
            lookup = await self._client.look_up_execution(self._execution_id, identity, budget.remaining_seconds)
            if not self._can_resend_after(lookup) or budget.used_count > self._max_attempts:
                return lookup
        bundle = await self._evidence.open(self._radar_status.bundle or "")
        if bundle is None or content_type is None:
            raise TerminalError(Reason.EVIDENCE_MISSING, "The bundle is no longer in the evidence store.")
        url = self._contract.options.results_url
        with bundle:
            return await self._client.upload_bundle(
                url, identity, metadata, bundle, content_type, budget.remaining_seconds
            )

    def _can_resend_after(self, lookup: RadarResponse) -> bool:
        """An inconclusive record allows a resend, because the same request ID only replays its receipt."""
        if not lookup.is_json_success:
            return lookup.status == HTTPStatus.NOT_FOUND
        receipt = UploadReceipt.parse(lookup.content)
        return not (self._is_confirmation(receipt, is_lookup=True) or self._is_conflict(receipt))

    def _evaluate_response(self, response: RadarResponse | None) -> UploadReceipt | None:
        """Return the confirming receipt, or None to try again. Raise TerminalError if a retry cannot succeed."""
        if response is None:
            return None
        self.is_rejected = not response.is_lookup and (400 <= response.status < 500 or _is_deferral(response))
        if response.status == NO_RESPONSE:
            return None
        if response.is_success:
            receipt = UploadReceipt.parse(response.content)
            if response.is_lookup and self._is_conflict(receipt):
                raise TerminalError(Reason.UPLOAD_CONFLICT, _CONFLICT_HINT)
            return receipt if self._is_confirmation(receipt, is_lookup=response.is_lookup) else None
        if response.error_body.code == ADAPTER_UNAVAILABLE:
            raise AdapterUnavailableError
        is_retryable = response.is_lookup or response.status >= 500 or _is_deferral(response)
        if is_retryable and response.status not in _PERMANENT_ERRORS:
            return None
        reason, hint = _PERMANENT_ERRORS.get(response.status, (Reason.UPLOAD_REJECTED, _REJECTED_HINT))
        error_type = CampaignTerminalError if response.is_auth_error else TerminalError
        raise error_type(reason, f"DRadar returned {response.format_summary()}. {hint}")

    def _is_confirmation(self, receipt: UploadReceipt, *, is_lookup: bool) -> bool:
        if (receipt.execution_id, receipt.bundle_sha256) != (self._execution_id, self._radar_status.bundle_sha256):
            return False
        # A lookup describes the execution and may omit the request ID, which is unambiguous only if there was one.
        if is_lookup and receipt.request_id is None:
            return self._request_id == self._original_request_id
        return receipt.request_id == self._request_id

    def _is_conflict(self, receipt: UploadReceipt) -> bool:
        return receipt.bundle_sha256 not in (None, self._radar_status.bundle_sha256)


def _is_deferral(response: RadarResponse) -> bool:
    """Return whether `response` states that the upload was not accepted and can be sent again later."""
    if response.is_lookup or response.is_success:
        return False
    error = response.error_body
    if response.status in _PERMANENT_ERRORS or error.code == ADAPTER_UNAVAILABLE:
        return False
    return response.status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE) or error.is_retryable


def _build_exhausted_error(response: RadarResponse | None, *, is_uncertain: bool) -> TerminalError:
    outcome = "whether the bundle arrived is unknown" if is_uncertain else "DRadar has not accepted the bundle"
    message = f"The upload budget is exhausted, and {outcome}."
    if response:
        message += f" The last request returned {response.format_summary()}."
    if response and response.retry_at:
        message += f" DRadar allows a retry at {response.retry_at:%Y-%m-%dT%H:%M:%SZ}."
    reason = Reason.UPLOAD_UNCONFIRMED if is_uncertain else Reason.UPLOAD_DEFERRED
    return TerminalError(reason, f"{message} Wait, {RETRY_HINT}.")
