"""A keyed work queue with coalescing and exponential backoff."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

from dradar_operator.controller.runtime.notifier import wait_for_event

logger = logging.getLogger(__name__)

INITIAL_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 30.0

type KeyHandler[K] = Callable[[K], Awaitable[float | None]]
"""Processes a key, and returns the seconds after which to process it again, or None."""


class _Worker(NamedTuple):
    task: asyncio.Task[None]
    requeued: asyncio.Event


class WorkQueue[K: Hashable]:
    """Processes each key serially, and different keys concurrently.

    Enqueues of a key that is being processed coalesce into one more call. A call that raises is retried with backoff.
    The queue is in memory only: after a restart, the initial list enqueues every key again.
    """

    def __init__(self) -> None:
        self._handler: KeyHandler[K] | None = None
        self._workers: dict[K, _Worker] = {}
        # An ordered set of the keys that were enqueued while the queue was not running.
        self._pending_keys: dict[K, None] = {}

    def start(self, handler: KeyHandler[K]) -> None:
        """Begin to process keys with `handler`, including those that are already enqueued."""
        self._handler = handler
        for key in self._pending_keys:
            self.enqueue(key)
        self._pending_keys.clear()

    def enqueue(self, key: K) -> None:
        if self._handler is None:
            self._pending_keys[key] = None
        elif key in self._workers:
            self._workers[key].requeued.set()
        else:
            requeued = asyncio.Event()
            self._workers[key] = _Worker(asyncio.create_task(self._run_worker(self._handler, key, requeued)), requeued)

    def cancel(self, key: K) -> None:
        """Remove `key` from the queue, and cancel its handler if that is running."""
        self._pending_keys.pop(key, None)
        if worker := self._workers.pop(key, None):
            worker.task.cancel()

    async def close(self) -> None:
        """Cancel every running handler and wait for it. No key is processed afterwards."""
        self._handler = None
        tasks = [worker.task for worker in self._workers.values()]
        for key in list(self._workers):
            self.cancel(key)
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run_worker(self, handler: KeyHandler[K], key: K, requeued: asyncio.Event) -> None:
        backoff_seconds = INITIAL_BACKOFF_SECONDS
        while True:
            requeued.clear()
            try:
                requeue_seconds = await handler(key)
            except Exception:
                logger.exception("reconcile of %s failed; retrying in %g s", key, backoff_seconds)
                await asyncio.sleep(backoff_seconds)
                backoff_seconds = min(MAX_BACKOFF_SECONDS, backoff_seconds * 2)
                continue
            backoff_seconds = INITIAL_BACKOFF_SECONDS
            if requeue_seconds is None and not requeued.is_set():
                # The handler may have cancelled its own key, which may already have a new worker.
                if key in self._workers and self._workers[key].requeued is requeued:
                    del self._workers[key]
                return
            await wait_for_event(requeued, requeue_seconds)
