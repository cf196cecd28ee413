"""Tests of the keyed work queue."""

import asyncio

from dradar_operator.controller.runtime.work_queue import WorkQueue


def start_queue(handler):
    queue = WorkQueue()
    queue.start(handler)
    return queue


async def test_queue_coalesces_enqueues_and_runs_keys_concurrently():
    handled_keys, released, finished = [], asyncio.Event(), asyncio.Event()

    async def handle_key(key):
        handled_keys.append(key)
        await released.wait()
        if handled_keys.count("a") == 2:
            finished.set()

    queue = start_queue(handle_key)
    queue.enqueue("a")
    await asyncio.sleep(0)
    for key in "aaab":
        queue.enqueue(key)
    await asyncio.sleep(0)
    assert handled_keys == ["a", "b"]
    released.set()
    await finished.wait()
    await queue.close()
    assert handled_keys == ["a", "b", "a"]


async def test_queue_processes_keys_only_between_start_and_close():
    handled_keys = []

    async def handle_key(key):
        handled_keys.append(key)

    queue = WorkQueue()
    for key in ("early", "early", "cancelled"):
        queue.enqueue(key)
    queue.cancel("cancelled")
    queue.start(handle_key)
    await asyncio.sleep(0)
    await queue.close()
    queue.enqueue("late")
    await asyncio.sleep(0)
    assert handled_keys == ["early"]


async def test_queue_logs_and_retries_failed_handler(caplog):
    errors, finished = [RuntimeError("injected failure")], asyncio.Event()

    async def handle_key(_key):
        if errors:
            raise errors.pop()
        finished.set()

    start_queue(handle_key).enqueue("a")
    await finished.wait()
    assert "injected failure" in caplog.text


async def test_handler_that_cancels_own_key_keeps_next_worker():
    handled_keys = []

    async def handle_key(key):
        handled_keys.append(key)
        if len(handled_keys) > 1:
            await asyncio.Event().wait()
        queue.cancel(key)
        queue.enqueue(key)

    queue = start_queue(handle_key)
    for _ in range(4):
        queue.enqueue("a")
        await asyncio.sleep(0)
    await queue.close()
    assert handled_keys == ["a", "a"]
