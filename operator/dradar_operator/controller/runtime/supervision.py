"""Runs a coroutine alongside supervisors that can abort it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, NoReturn


async def run_supervised[T](coroutine: Coroutine[Any, Any, T], *supervisors: Coroutine[Any, Any, NoReturn]) -> T:
    """Return the result of `coroutine`, unless a supervisor raises first. All of them have ended on return."""
    # The supervisors are scheduled first, so that each has started before `coroutine` does.
    supervisor_tasks: list[asyncio.Task[T]] = [asyncio.create_task(supervisor) for supervisor in supervisors]
    tasks = [asyncio.create_task(coroutine), *supervisor_tasks]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
