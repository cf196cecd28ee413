"""The injectable clock, which tests replace with virtual time."""

import asyncio
from datetime import UTC, datetime


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def get_seconds_until(self, deadline: datetime | None) -> float:
        """Return the seconds until `deadline`, or 0 if it is None or has passed."""
        return max(0.0, (deadline - self.now()).total_seconds()) if deadline else 0.0

    async def sleep_until(self, deadline: datetime | None) -> None:
        while seconds := self.get_seconds_until(deadline):
            await self.sleep(seconds)
