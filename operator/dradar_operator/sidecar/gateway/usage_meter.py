"""Request and token counters. They are journaled, so a restart of the sidecar does not reset the budget."""

import asyncio
import contextlib
import time
from typing import TypedDict

from dradar_operator.protocol.messages import ProviderFailureRecord
from dradar_operator.protocol.provider_errors import is_rate_limit_error
from dradar_operator.protocol.rpc import JsonObject
from dradar_operator.sidecar.gateway.errors import RequestRejectedError
from dradar_operator.sidecar.gateway.exchange import ModelExchange
from dradar_operator.sidecar.gateway.json_lines import JsonLinesWriter
from dradar_operator.sidecar.gateway.token_counts import TOKEN_COUNT_KEYS
from dradar_operator.sidecar.jobs.journal import Journal

MAX_LOGGED_REJECTIONS = 100

_JOURNAL_KEY = "ledger"
_REQUEST_COUNT_KEYS = ("requests", "answered", "unmetered", "overBudget", "throttled")


class _MeterState(TypedDict):
    counts: dict[str, int]
    tokens: dict[str, int] | None
    last: ProviderFailureRecord | None
    open: dict[str, JsonObject]
    """The incomplete log entry of each request in flight, by request number."""
    refusals: int


class UsageMeter:
    def __init__(self, journal: Journal, request_log: JsonLinesWriter) -> None:
        self._journal = journal
        self._request_log = request_log
        self._request_finished = asyncio.Event()
        self._state: _MeterState = journal.get(_JOURNAL_KEY) or _MeterState(
            counts=dict.fromkeys(_REQUEST_COUNT_KEYS, 0), tokens=None, last=None, open={}, refusals=0
        )
        for number in list(self._state["open"]):
            entry = self._state["open"].pop(number)
            self._request_log.write_object(entry | {"status": None, "error": "sidecar_restarted"})
            self._try_save_state()

    @property
    def request_count(self) -> int:
        return self._state["counts"]["requests"]

    @property
    def throttled_count(self) -> int:
        return self._state["counts"]["throttled"]

    @property
    def usage(self) -> dict[str, int]:
        return self._state["counts"] | (self._state["tokens"] or {})

    @property
    def last_failure(self) -> ProviderFailureRecord | None:
        return self._state["last"]

    def start_request(self, path: str) -> int:
        """Count a request and return its number. Raise OSError, and count nothing, if it cannot be journaled.

        The request counts as unmetered until `finish_request`, which is correct if the sidecar crashes first.
        """
        state, number = self._state.copy(), self.request_count + 1
        state["counts"] = state["counts"] | {"requests": number, "unmetered": state["counts"]["unmetered"] + 1}
        state["open"] = state["open"] | {str(number): {"request": number, "time": time.time(), "path": path}}
        self._journal.put(_JOURNAL_KEY, state)
        self._state = state
        return number

    def finish_request(self, number: int, exchange: ModelExchange) -> None:
        """Add the exchange's outcome to the counters and to the request log."""
        counts, token_counts, failure = self._state["counts"], exchange.token_counts, exchange.failure
        counts["answered"] += exchange.is_successful
        counts["unmetered"] -= token_counts is not None or not exchange.is_billable
        if failure and is_rate_limit_error(failure["status"], failure["type"], failure["message"]):
            counts["throttled"] += 1
        if token_counts is not None:
            self._state["tokens"] = _add_token_counts(self._state["tokens"], token_counts)
        if failure or exchange.is_successful:
            self._state["last"] = failure
        entry = self._state["open"].pop(str(number))
        self._try_save_state()
        entry |= {
            "status": exchange.response and exchange.response.status,
            "seconds": round(time.time() - entry["time"], 3),
        }
        entry |= {"tokens": token_counts} | ({"error": failure["type"]} if failure else {})
        self._request_log.write_object(entry)
        self._request_finished.set()

    def record_over_budget(self) -> None:
        self._state["counts"]["overBudget"] += 1
        self._try_save_state()

    def record_rejection(self, path: str, rejection: RequestRejectedError) -> None:
        if self._state["refusals"] < MAX_LOGGED_REJECTIONS:
            self._state["refusals"] += 1
            self._try_save_state()
            self._request_log.write_object(
                {"time": time.time(), "path": path[:200], "status": rejection.status, "refused": rejection.error_type}
            )

    async def wait_for_throttling(self, seen_count: int) -> None:
        """Return once `throttled_count` exceeds `seen_count`."""
        while self.throttled_count <= seen_count:
            self._request_finished.clear()
            await self._request_finished.wait()

    def _try_save_state(self) -> None:
        # On a full disk the journal retains its previous state, in which the request is still unmetered.
        with contextlib.suppress(OSError):
            self._journal.put(_JOURNAL_KEY, self._state)


def _add_token_counts(totals: dict[str, int] | None, counts: dict[str, int]) -> dict[str, int]:
    """Return the new totals. A count that any request lacks is dropped, because its total is unknown."""
    if totals is None:
        return counts | ({"firstCacheReadTokens": counts["cacheReadTokens"]} if "cacheReadTokens" in counts else {})
    return {
        key: total + counts.get(key, 0) for key, total in totals.items() if key in counts or key not in TOKEN_COUNT_KEYS
    }
