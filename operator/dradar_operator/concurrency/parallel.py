"""Structured concurrency on asyncio: fail-fast gathering, a bounded worker pool and cooperative iteration."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from typing import Any

DEFAULT_CONCURRENCY = 8
ITEMS_PER_YIELD = 50


async def iterate_cooperatively[T](items: Iterable[T]) -> AsyncIterator[T]:
    """Yield `items`, and return control to the event loop periodically so that a long loop does not block it."""
    for count, item in enumerate(items, 1):
        yield item
        if not count % ITEMS_PER_YIELD:
            await asyncio.sleep(0)


async def gather_or_cancel[T](coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Return the results in order. The first exception cancels the other coroutines, and is raised unwrapped."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(coroutine) for coroutine in coroutines]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


async def run_concurrently[T](
    items: Iterable[T], function: Callable[[T], Awaitable[object]], concurrency: int = DEFAULT_CONCURRENCY
) -> None:
    """Await `function(item)` for every item, at most `concurrency` at a time. The first exception cancels the rest."""
    remaining = iter(items)

    async def run_worker() -> None:
        for item in remaining:
            await function(item)

    await gather_or_cancel(run_worker() for _ in range(concurrency))
