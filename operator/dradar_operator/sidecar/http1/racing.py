"""Runs coroutines concurrently until the first one completes."""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def run_until_first_completes(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Cancel and await the other coroutines before returning, so that the caller can close their sockets."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(coroutine) for coroutine in coroutines]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
