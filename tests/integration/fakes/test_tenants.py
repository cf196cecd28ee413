"""Tests of the isolation between tenants."""

import asyncio
import uuid

import httpx
import pytest

from fakes.libraries import TASKS
from fakes.state import SCORING_KEY


@pytest.fixture
async def control(fake_services):
    async with httpx.AsyncClient(base_url=f"{fake_services.http_url}/control", trust_env=False) as http_client:
        yield http_client


@pytest.fixture
async def tenants(control):
    return [(await control.post("/tenants", json={"name": name})).json() for name in ("a", "b")]


async def get_recommendation(client, tenant):
    return await client.get("/api/v2/agent/recommendation", params={"harness": "codex", "model": tenant["model"]})


async def list_models(client):
    return [model["id"] for model in (await client.get("/api/v2/agent/options")).json()["harnesses"][0]["models"]]


async def test_options_list_models_of_registered_tenants(client, control, tenants):
    assert (await list_models(client))[2:] == [tenant["model"] for tenant in tenants]
    await control.delete("/tenants/a")
    assert (await list_models(client))[2:] == [tenants[1]["model"]]
    assert (await control.get("/tenants/a/state")).status_code == 404


async def test_recommendation_uses_settings_of_tenant_that_owns_model(fake_services, client, control, tenants):
    await control.post("/tenants/a/settings", json={"recommend": ["swe-07"], "image": "no-node"})
    recommendations = [(await get_recommendation(client, tenant)).json() for tenant in tenants]
    assert [recommendation["task"]["task_id"] for recommendation in recommendations] == ["swe-07", "swe-01"]
    assert fake_services.state.request_routes == []
    for recommendation in recommendations:
        for descriptor in (recommendation["execution_environment"]["mapping"], recommendation["collect"]["helper"]):
            assert len((await client.get(descriptor["url"])).content) == descriptor["size_bytes"]


async def test_authenticated_route_uses_faults_and_violations_of_tenant(fake_services, client, control, tenants):
    async def get_lookup_status(tenant, execution_id, scoring_key=SCORING_KEY):
        headers = {"Authorization": f"DRadar-Scoring {tenant['github_id']}:{scoring_key}"}
        return (await client.get(f"/api/v2/agent/executions/{execution_id}", headers=headers)).status_code

    await control.post("/tenants/b/faults", json={"route": "lookup"})
    assert [await get_lookup_status(tenant, uuid.uuid4().hex) for tenant in tenants] == [404, 503]
    assert await get_lookup_status(tenants[0], uuid.uuid4().hex, "wrong-key") == 401
    assert await get_lookup_status(tenants[0], "invalid") == 422
    assert [len((await control.get(f"/tenants/{name}/state")).json()["violations"]) for name in "ab"] == [1, 0]
    assert fake_services.state.violations == []


async def test_held_route_blocks_until_agent_of_tenant_is_held(fake_services, client, control, tenants):
    await control.post("/tenants/a/settings", json={"hold": True})
    timed_out = await control.get("/tenants/a/held", params={"count": 1, "timeout_seconds": 0})
    assert (timed_out.status_code, timed_out.text) == (408, "expected 1 held agents within 0 s, got 0")

    long_poll = asyncio.create_task(control.get("/tenants/a/held", params={"count": 1}))
    history = [
        {"role": "user", "content": [{"text": TASKS["swe-01"].statement}]},
        {"type": "function_call_output", "output": "Process exited with code 0"},
    ]
    body = {"model": tenants[0]["model"], "input": history, "prompt_cache_key": "session"}
    headers = {"Authorization": "Bearer any"}
    async with client.stream("POST", f"{fake_services.model_url}/responses", json=body, headers=headers) as response:
        assert [agent["task"] for agent in (await long_poll).json()["agents"]] == ["swe-01"]
        assert (await control.get("/tenants/b/state")).json()["agents"] == fake_services.state.agents == []
        await control.delete("/tenants/a")
        assert b"Done." in await response.aread()


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/tenants", {"name": "a"}),
        ("POST", "/tenants", {"name": "a/b"}),
        ("POST", "/tenants/a/settings", {"progress": True}),
        ("POST", "/tenants/a/faults", {"route": "options"}),
        ("DELETE", "/tenants/default", None),
    ],
)
async def test_control_api_rejects_change_that_affects_other_tenants(control, tenants, method, path, body):
    assert (await control.request(method, path, json=body)).status_code == 400
