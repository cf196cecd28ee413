"""Fixtures: the fake DRadar server, and clients for it."""

import pytest

from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.settings import RadarSettings
from fakes.service import serve_fakes


@pytest.fixture(autouse=True)
def _disabled_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
async def fake_services():
    async with serve_fakes() as services:
        yield services


@pytest.fixture
async def client_factory():
    """A function that creates clients, which are closed after the test."""
    clients = []

    def create_client(url, ca_pem=""):
        clients.append(RadarClient(RadarSettings(api_url=url, site_url=url, extra_ca=ca_pem), Clock()))
        return clients[-1]

    yield create_client
    for client in clients:
        await client.close()


@pytest.fixture
def client(fake_services, client_factory):
    return client_factory(fake_services.url, fake_services.ca_pem)
