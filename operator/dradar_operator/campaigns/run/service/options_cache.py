"""Caches DRadar's options for each run, and falls back to the last valid response on a transient error."""

from datetime import datetime, timedelta
from functools import partial

from dradar_operator.campaigns.run.responses.options import OPTIONS_PATH, ServiceOptions
from dradar_operator.campaigns.run.service.client import RadarClient, RadarResponse
from dradar_operator.campaigns.run.service.errors import build_fetch_error
from dradar_operator.campaigns.run.service.response_store import ResponseBuffer, load_response, save_response
from dradar_operator.concurrency.clock import Clock
from dradar_operator.evidence.store import EvidenceStore

OPTIONS_TTL = timedelta(minutes=5)

_VALID_RESPONSE_NAME = "options"
_FAILED_RESPONSE_NAME = "options-error"


class OptionsCache:
    """After a restart the options are fetched again. The fallback and any Retry-After are read from the evidence."""

    def __init__(self, client: RadarClient, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self._entries: dict[str, tuple[datetime, bytes]] = {}
        self._buffer = ResponseBuffer()

    def invalidate_options(self, run_uid: str) -> None:
        self._entries.pop(run_uid, None)

    async def get_options(self, run_uid: str, evidence: EvidenceStore) -> ServiceOptions:
        """Raise RadarFetchError if the request fails and no fallback applies."""
        now = self._clock.now()
        self._entries = {uid: entry for uid, entry in self._entries.items() if now <= entry[0]}
        if entry := self._entries.get(run_uid):
            return ServiceOptions(entry[1])
        content = await self._fetch_content(run_uid, evidence)
        self._entries[run_uid] = (now + OPTIONS_TTL, content)
        return ServiceOptions(content)

    async def _fetch_content(self, run_uid: str, evidence: EvidenceStore) -> bytes:
        response = await load_response(evidence, _FAILED_RESPONSE_NAME)
        if not (response and self._clock.get_seconds_until(response.retry_at)):
            fetch = partial(self._client.fetch_from_api, OPTIONS_PATH)
            response = await self._buffer.fetch_and_save(run_uid, fetch, partial(_save_options, evidence))
        if response.is_json_success:
            return response.content
        fallback = await load_response(evidence, _VALID_RESPONSE_NAME) if response.is_transient_error else None
        if fallback and fallback.is_json_success:
            return fallback.content
        hint = "Check the Helm value dradar.apiUrl and the operator's network, or wait for DRadar."
        raise build_fetch_error("DRadar's options", response, hint)


async def _save_options(evidence: EvidenceStore, response: RadarResponse) -> None:
    await save_response(evidence, _VALID_RESPONSE_NAME if response.is_json_success else _FAILED_RESPONSE_NAME, response)
