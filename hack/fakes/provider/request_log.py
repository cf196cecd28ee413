"""The provider's request log, by API key. A reset does not clear it, because concurrent tests share it."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from fakes.canonical import Json
from fakes.provider.wire import ReportedUsage


@dataclass
class RequestLogEntry:
    api: str
    model: str
    effort: str | None
    status: int
    usage: ReportedUsage | None
    is_first_turn: bool
    """True if the conversation has no tool output yet."""
    prompt: str
    held: bool = False
    role: str | None = None
    """The request's role in an evolution."""
    new_texts: tuple[str, ...] = ()
    """Each prompt, context and tool output of the request that this key had not sent before."""


class KeyRequestLog:
    """The requests, responder counters and held responses of one API key."""

    def __init__(self) -> None:
        self.entries: list[RequestLogEntry] = []
        self.counters: Counter[str] = Counter()
        self._seen_texts: set[str] = set()
        self._release_events: list[asyncio.Event] = []
        self._is_hold_disabled = False

    def count_statuses(self) -> Counter[int]:
        return Counter(entry.status for entry in self.entries)

    def record_new_texts(self, *texts: str) -> tuple[str, ...]:
        """Record `texts`, and return those that this key had not sent before."""
        new_texts = tuple(text for text in dict.fromkeys(texts) if text and text not in self._seen_texts)
        self._seen_texts.update(new_texts)
        return new_texts

    def to_json(self) -> list[Json]:
        return [asdict(entry) for entry in self.entries]

    @contextmanager
    def hold_request(self, entry: RequestLogEntry) -> Iterator[asyncio.Event]:
        """Mark `entry` as held, and yield the event that `release_requests` sets."""
        released = asyncio.Event()
        if self._is_hold_disabled:
            released.set()
        self._release_events.append(released)
        entry.held = True
        try:
            yield released
        finally:
            entry.held = False
            self._release_events.remove(released)

    def release_requests(self, count: int | None = None) -> int:
        """Release the oldest `count` requests, or all current and future ones. Return the number released."""
        pending_events = [event for event in self._release_events if not event.is_set()][:count]
        self._is_hold_disabled |= count is None
        for event in pending_events:
            event.set()
        return len(pending_events)
