"""Runs the simulation tests in virtual time, and registers their fixtures."""

import asyncio

from tests.support.simulation.fixtures import fake_services, run_simulation, trial_simulation  # noqa: F401 (fixtures)
from tests.support.simulation.virtual_time import VirtualLoop


def pytest_asyncio_loop_factories(config, item):
    # A bulk transfer waits for the kernel, and virtual time would skip that wait to the transfer's timeout.
    return {"real": asyncio.new_event_loop} if item.path.name == "test_large_bundles.py" else {"virtual": VirtualLoop}
