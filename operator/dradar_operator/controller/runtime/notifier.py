"""A broadcast notification for asyncio tasks."""

import asyncio
import contextlib
from collections.abc import Callable


class Notifier:
    """Wakes every current waiter on each `notify_all`. Unlike `asyncio.Condition`, it can be notified synchronously."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify_all(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    def get_next_event(self) -> asyncio.Event:
        """Return the event that the next notification sets. Get it before reading the state, to miss no change."""
        return self._event

    async def wait_until(self, predicate: Callable[[], object], timeout_seconds: float | None = None) -> bool:
        """Evaluate `predicate` after each notification until it is true. Return False on a timeout."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                while not predicate():
                    await self._event.wait()
        return bool(predicate())


async def wait_for_event(event: asyncio.Event, timeout_seconds: float | None) -> None:
    """Return when `event` is set or the timeout expires."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout_seconds):
            await event.wait()
