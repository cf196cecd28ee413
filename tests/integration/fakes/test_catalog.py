"""Tests of the anonymous routes, authentication, fault injection and the control API."""

import uuid

import httpx
import pytest

from fakes.canonical import compute_sha256
from fakes.state import RouteFault

OPTIONS_PATH = "/api/v2/agent/options"
RECOMMENDATION_PATH = "/api/v2/agent/recommendation?harness=codex"


async def test_invalid_request_is_rejected_and_recorded_as_violation(client, auth_headers, list_violation_codes):
    invalid_requests = [
        (f"{OPTIONS_PATH}?library=tb4", {}, "unexpected_parameter"),
        (OPTIONS_PATH, auth_headers, "credentials_on_anonymous_route"),
        (f"{RECOMMENDATION_PATH}&task_id=swe-01", {}, "unexpected_parameter"),
        (f"{RECOMMENDATION_PATH}&effort=high", {}, "effort_without_model"),
        (f"{RECOMMENDATION_PATH}&model=gpt-5.5&effort=xhigh", {}, "unknown_effort"),
        ("/api/v2/agent/tasks/next?harness=codex", {}, "unknown_route"),
        ("/api/v2/agent/executions/abc", {}, "unauthenticated"),
        ("/api/v2/agent/executions/abc", auth_headers, "bad_execution_id"),
        ("/api/v2/agent/executions/abc/progress", auth_headers, "progress_disabled"),
    ]
    for url, headers, code in invalid_requests:
        assert (await client.get(url, headers=headers)).json()["error"]["code"] == code
    assert list_violation_codes() == [code for _, _, code in invalid_requests]


async def test_rotation_cycles_through_open_tasks(fake_services, client):
    async def get_three_task_ids():
        return [(await client.get(RECOMMENDATION_PATH)).json()["task"]["task_id"] for _ in range(3)]

    fake_services.state.update_settings(selection="rotation", available={"deepswe": 2})
    assert await get_three_task_ids() == ["swe-01", "swe-02", "swe-01"]
    fake_services.state.update_settings(recommend=["swe-07", "swe-07", "swe-09"])
    assert await get_three_task_ids() == ["swe-07", "swe-07", "swe-09"]
    fake_services.state.update_settings(available={"deepswe": 0})
    assert (await client.get(RECOMMENDATION_PATH)).status_code == 503


async def test_least_graded_task_is_recommended_until_graded(fake_services, client, helper_runner, post_upload):
    async def get_task_ids():
        return [(await client.get(RECOMMENDATION_PATH)).json()["task"]["task_id"] for _ in range(2)]

    fake_services.state.update_settings(grade_counts={"swe-01": 2}, grading_delays={"swe-02": 3600})
    await post_upload(await helper_runner.run_all_steps())
    assert await get_task_ids() == ["swe-02", "swe-02"]
    fake_services.state.update_settings(grading_delays={})
    assert await get_task_ids() == ["swe-03", "swe-03"]


@pytest.mark.parametrize(
    ("settings", "lookup_status", "upload_status"),
    [({}, 401, 401), ({"wrong_key_status": 403}, 403, 403), ({"lookup_checks_key_first": False}, 404, 401)],
)
async def test_wrong_scoring_key_is_rejected(
    fake_services, client, auth_headers, settings, lookup_status, upload_status
):
    fake_services.state.update_settings(**settings)
    lookup_url, wrong_key = f"/api/v2/agent/executions/{uuid.uuid4().hex}", {"Authorization": "DRadar-Scoring 1:typo"}
    assert (await client.get(lookup_url, headers=auth_headers)).status_code == 404
    assert (await client.get(lookup_url, headers=wrong_key)).status_code == lookup_status
    assert (await client.post("/api/v2/agent/results", headers=wrong_key)).status_code == upload_status


async def test_html_fault_applies_skip_and_status(fake_services, client):
    fake_services.state.faults.append(RouteFault(route="options", action="html", status=410, skip=1, times=2))
    assert [(await client.get(OPTIONS_PATH)).status_code for _ in range(4)] == [200, 410, 410, 200]


@pytest.mark.parametrize("broken", [False, True])
async def test_digests_match_unless_configured_as_broken(fake_services, client, broken):
    fake_services.state.update_settings(broken_skill_digest=broken, broken_helper_digest=broken)
    helper = (await client.get(RECOMMENDATION_PATH)).json()["collect"]["helper"]
    skill = (await client.get("/v2/dradar.json")).json() | {"url": "/skill/dradar.md"}
    for descriptor in helper, skill:
        content = (await client.get(descriptor["url"])).content
        assert len(content) == descriptor["size_bytes"]
        assert (compute_sha256(content) != descriptor["sha256"]) == broken


async def test_faults_are_injected_in_order(fake_services, client):
    fake_services.state.faults += [
        RouteFault(route="options", status=429, retry_after=7),
        RouteFault(route="options", action="html"),
        RouteFault(route="options", action="drop_before"),
        RouteFault(route="options", action="stall"),
    ]
    assert (await client.get(OPTIONS_PATH)).headers["Retry-After"] == "7"
    assert (await client.get(OPTIONS_PATH)).text.startswith("<!doctype")
    with pytest.raises((httpx.RemoteProtocolError, httpx.ReadError)):
        await client.get(OPTIONS_PATH)
    with pytest.raises(httpx.ReadTimeout):
        await client.get(OPTIONS_PATH, timeout=httpx.Timeout(5, read=0.1))
    assert (await client.get(OPTIONS_PATH)).json()["new_work_enabled"]


async def test_control_api_updates_settings_adds_faults_and_resets(fake_services, client):
    control_url = f"{fake_services.http_url}/control"
    assert (await client.post(f"{control_url}/settings", json={"dialekt": "angle"})).status_code == 400
    await client.post(f"{control_url}/settings", json={"api_variant": "angle"})
    await client.post(f"{control_url}/faults", json={"route": "options", "code": "busy"})
    assert (await client.get(OPTIONS_PATH)).json() == {"detail": "busy"}
    assert len((await client.get(f"{control_url}/state")).json()["requests"]["options"]) == 1
    await client.post(f"{control_url}/reset")
    assert isinstance((await client.get(OPTIONS_PATH)).json()["libraries"], list)
