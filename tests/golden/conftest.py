import asyncio

from tests.support.simulation.virtual_time import VirtualLoop


def pytest_asyncio_loop_factories(config, item):
    return {"virtual": VirtualLoop} if item.path.name == "test_campaigns.py" else {"real": asyncio.new_event_loop}
