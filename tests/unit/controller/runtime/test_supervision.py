"""Tests of `run_supervised`."""

import asyncio

import pytest

from dradar_operator.controller.runtime.supervision import run_supervised


async def test_supervisor_error_propagates_after_coroutine_has_ended():
    cleaned_up = asyncio.Event()

    async def wait_forever():
        try:
            await asyncio.Event().wait()
        finally:
            cleaned_up.set()

    async def raise_error():
        await asyncio.sleep(0)
        raise LookupError

    with pytest.raises(LookupError):
        await run_supervised(wait_forever(), raise_error())
    assert cleaned_up.is_set()
