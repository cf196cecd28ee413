"""PublicClient, against the fake DRadar server."""

import pytest

from dradar_operator.campaigns.run.public_client import PublicClient
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.settings import RadarSettings
from dradar_operator.evidence.store import open_store
from fakes.state import FakeRadarSettings, RouteFault


@pytest.fixture
async def public_client(fake_services, tmp_path):
    dradar = RadarSettings(api_url=fake_services.url, site_url=fake_services.url, extra_ca=fake_services.ca_pem)
    yield (client := PublicClient(dradar, Clock(), await open_store(tmp_path)))
    await client.close()
    assert fake_services.state.violations == []


async def test_check_contract_uses_served_recommendation(fake_services, public_client):
    fake_services.state.settings = FakeRadarSettings(available={"tb4": 0})
    libraries = (await public_client.fetch_options()).libraries
    assert [name for name, library in libraries.items() if not library.open] == ["tb4"]
    assert [(await public_client.check_contract(name)).passed for name in ("pompeii", "tb4")] == [True, False]
    fake_services.state.settings = FakeRadarSettings(extra_field="shoe_size")
    await public_client.fetch_options()
    assert "shoe_size" in (await public_client.check_contract("deepswe")).message


async def test_check_contract_passes_with_warning_for_unknown_skill_digest(public_client):
    await public_client.fetch_options()
    result = await public_client.check_contract("deepswe")
    assert (result.passed, "this release implements 9dc2d9be3050" in result.message) == (True, True)


@pytest.mark.parametrize("fault", [{"status": 404}, {"status": 410}, {"action": "html"}])
async def test_missing_options_error_does_not_mention_network(fake_services, public_client, fault):
    fake_services.state.faults.append(RouteFault(route="options", **fault))
    problem = (await public_client.fetch_options()).problem
    assert ("may no longer offer this" in problem, "network" in problem) == (True, False)


async def test_fetch_options_honors_retry_after(fake_services, public_client):
    fake_services.state.faults.append(RouteFault(route="options", status=429, retry_after=600))
    assert ["HTTP 429" in (await public_client.fetch_options()).problem for _ in range(2)] == [True, True]
