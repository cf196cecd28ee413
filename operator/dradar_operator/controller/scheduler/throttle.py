"""An AIMD limit on a campaign's concurrency, applied while its model provider rate-limits requests."""

from datetime import datetime, timedelta

# Concurrent agents are rate-limited together, and that must count as one signal.
COOLDOWN = timedelta(seconds=30)


class ConcurrencyThrottle:
    """The limit is in memory only. After a restart, the next rate-limited request creates it again."""

    def __init__(self) -> None:
        self.limit = 0
        self._decreased_at: datetime | None = None
        self._next_increase_at: datetime | None = None

    def decrease(self, running_count: int, now: datetime) -> None:
        """Lower the limit by a quarter, at most once per COOLDOWN, and postpone the next increase."""
        if self._decreased_at is None or now >= self._decreased_at + COOLDOWN:
            self.limit = max(1, min(self.limit or running_count, running_count) * 3 // 4)
            self._decreased_at = now
        self._next_increase_at = now + COOLDOWN

    def increase(self, concurrency: int, now: datetime) -> float | None:
        """Raise the limit by a tenth of `concurrency`, if an increase is due.

        Return the seconds until the next increase, or None if the limit has reached `concurrency`.
        """
        if self._next_increase_at is None or now >= self._next_increase_at:
            self.limit += max(1, concurrency // 10)
            self._next_increase_at = now + COOLDOWN
        return (self._next_increase_at - now).total_seconds() if self.limit < concurrency else None
