"""An event loop that advances to its next timer whenever it is idle, so that a sleep takes no real time."""

import asyncio
import selectors
from datetime import UTC, datetime, timedelta

from dradar_operator.concurrency.clock import Clock

EPOCH = datetime(2030, 1, 1, tzinfo=UTC)
# The kernel usually delivers loopback traffic immediately. This real wait covers the cases in which it defers it.
TRAFFIC_GRACE_SECONDS = 0.001
MAX_BUSY_ITERATIONS = 10_000


class VirtualClock(Clock):
    def now(self):
        return EPOCH + timedelta(seconds=asyncio.get_running_loop().time())


class _VirtualTimeSelector(selectors.DefaultSelector):
    """Adds the timeout to `virtual_seconds` instead of blocking, if no socket is ready and no thread is running."""

    def __init__(self):
        super().__init__()
        self.virtual_seconds = 0.0
        self.thread_count = 0
        self._has_recent_traffic = False
        self._busy_iterations = 0

    def select(self, timeout=None):
        self._busy_iterations = 0 if timeout else self._busy_iterations + 1
        if self._busy_iterations > MAX_BUSY_ITERATIONS:
            self._busy_iterations = 0
            raise AssertionError(f"busy loop: virtual time did not advance in {MAX_BUSY_ITERATIONS} iterations")
        if timeout is None or (timeout and self.thread_count):
            events = super().select(None)
        else:
            events = super().select(TRAFFIC_GRACE_SECONDS if timeout and self._has_recent_traffic else 0)
            if timeout and not events:
                self.virtual_seconds += timeout
                self._has_recent_traffic = False
        self._has_recent_traffic |= bool(events)
        return events


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._virtual_selector = _VirtualTimeSelector()
        super().__init__(self._virtual_selector)

    def time(self):
        return self._virtual_selector.virtual_seconds

    def run_in_executor(self, executor, function, *args):
        """Call `function` synchronously, so that the order of events is deterministic."""
        future = self.create_future()
        try:
            self.call_soon(_resolve_future, future, future.set_result, function(*args))
        except Exception as error:
            self.call_soon(_resolve_future, future, future.set_exception, error)
        return future

    async def shutdown_default_executor(self, timeout=None):
        """Ignore `timeout`, which would expire in virtual time before the real threads have exited."""
        await super().shutdown_default_executor()

    async def run_in_real_thread(self, function, *args):
        """Run blocking code that sends requests to this loop. Virtual time stops until it returns."""
        self._virtual_selector.thread_count += 1
        try:
            return await super().run_in_executor(None, function, *args)
        finally:
            self._virtual_selector.thread_count -= 1


def _resolve_future(future, set_outcome, outcome):
    if not future.cancelled():
        set_outcome(outcome)
