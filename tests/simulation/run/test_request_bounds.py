"""Tests that a failing evidence store does not make a run repeat its requests to DRadar."""

import asyncio

import pytest

from dradar_operator.evidence.store import EvidenceStore, StoreError
from tests.support.simulation.assertions import get_stop_condition


@pytest.mark.parametrize(("path_prefix", "route"), [("options", "options"), ("identity/", "identity_check")])
async def test_unsaved_response_is_not_requested_again(simulation, monkeypatch, path_prefix, route):
    write = EvidenceStore.write

    async def write_or_fail(store, path, *arguments):
        if path.startswith(path_prefix):
            raise StoreError("No space left on device")
        await write(store, path, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(EvidenceStore, "write", write_or_fail)
        simulation.start_campaign(total=1)
        await asyncio.sleep(120)
        assert get_stop_condition(simulation.campaign).reason == "EvidenceStoreFailed"
        assert simulation.count_requests(route) == 1
    await simulation.wait_until(lambda: simulation.campaign.status.scored == 1)
