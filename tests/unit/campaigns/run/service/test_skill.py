"""Verification of the skill document."""

import pytest

from dradar_operator.campaigns.run.service.skill import verify_skill
from dradar_operator.controller.errors import TerminalError
from dradar_operator.evidence.store import open_store
from fakes import api, catalog
from fakes.canonical import compute_sha256
from fakes.state import RouteFault

NEWER_SKILL = b"---\r\ndescription: Newer.\r\nname: 'dradar'\r\n---\r\nText.\r\n"


@pytest.fixture
async def store(tmp_path):
    store = await open_store(tmp_path)
    await store.write("skill/dradar.md", b"older")
    return store


@pytest.fixture
def skill_publisher(monkeypatch):
    def publish_document(document):
        monkeypatch.setattr(api, "SKILL", document)
        monkeypatch.setattr(catalog, "SKILL", document)

    return publish_document


async def assert_rejected(client, store, message):
    with pytest.raises(TerminalError, match=message):
        await verify_skill(client, store)
    assert await store.read("skill/dradar.md") == b"older"


async def test_verified_document_replaces_stored_document(client, store, skill_publisher):
    skill_publisher(NEWER_SKILL)
    assert (await verify_skill(client, store)).sha256 == compute_sha256(NEWER_SKILL)
    assert await store.read("skill/dradar.md") == NEWER_SKILL


@pytest.mark.parametrize(
    "document",
    [b"Text.", b"---\nname: dradar\n---\n \n", b"---\nname: dradar2\n---\nText.", b"---\na: b\n---\nname: dradar\n"],
)
async def test_document_without_skill_front_matter_is_rejected(client, store, skill_publisher, document):
    skill_publisher(document)
    await assert_rejected(client, store, "is not the skill")


@pytest.mark.parametrize("changes", [{"size_bytes": 1}, {"sha256": "0" * 64}, {"sha256": None}])
async def test_document_that_differs_from_manifest_is_rejected(fake_services, client, store, changes):
    manifest = {"size_bytes": len(catalog.SKILL), "sha256": compute_sha256(catalog.SKILL)} | changes
    fake_services.state.faults.append(RouteFault(route="skill_manifest", status=200, body=manifest))
    await assert_rejected(client, store, "does not match its manifest")


@pytest.mark.parametrize("route", ["skill", "skill_manifest"])
async def test_fetch_error_reports_http_status(fake_services, client, store, route):
    fake_services.state.faults.append(RouteFault(route=route))
    await assert_rejected(client, store, "HTTP 503")


async def test_missing_skill_halts_with_benchmark_not_offered(fake_services, client, store):
    fake_services.state.faults.append(RouteFault(route="skill", status=404))
    with pytest.raises(TerminalError) as error:
        await verify_skill(client, store)
    assert error.value.detail.reason == "BenchmarkNotOffered"
