"""Tests of the evidence API's authorization and input validation."""

import asyncio
from datetime import timedelta

import aiohttp
import pytest

from dradar_operator.api.pod import Pod
from dradar_operator.evidence import batches, tickets
from dradar_operator.evidence.volume import VolumeBackend
from tests.support.evidence_api_fixture import open_evidence_api
from tests.support.resource_builders import build_metadata

LOG_QUERY = {"job": "agent", "stream": "stdout", "offset": "0"}


@pytest.fixture
async def fixture(tmp_path):
    async with open_evidence_api(tmp_path) as fixture:
        fixture.own_run, fixture.other_run = fixture.add_run("own"), fixture.add_run("other")
        fixture.own_task, fixture.other_task = fixture.add_task(fixture.own_run), fixture.add_task(fixture.other_run)
        for task in (fixture.own_task, fixture.other_task):
            await fixture.get_task_evidence(task).write("jobs/agent.stdout", f"log of {task.name}".encode())
        yield fixture


async def send_request(fixture, route, ticket="", *, run="own", method="GET", body=None, **query):
    url = fixture.operator_server.make_url(f"/v1/team/DRadarRun/{run}/{route}")
    async with fixture.http.request(method, url, params=query, json=body, headers={tickets.HEADER: ticket}) as response:
        return response.status, await response.text()


async def get_ticket(fixture, run):
    await send_request(fixture, "ticket", run=run.name, method="POST")
    return run.metadata.annotations[tickets.ANNOTATION]


async def test_ticket_authorizes_own_campaign(fixture):
    ticket, path = await get_ticket(fixture, fixture.own_run), "tasks/own-1/jobs/agent.stdout"
    assert await send_request(fixture, "index", ticket) == (200, f'{{"{path}": 12}}')
    assert await send_request(fixture, "file", ticket, path=path) == (200, "log of own-1")
    assert await send_request(fixture, "log", ticket, task="own-1", **LOG_QUERY | {"offset": "7"}) == (200, "own-1")
    assert (await send_request(fixture, "file", ticket, path="tasks"))[0] == 404


@pytest.mark.parametrize(("method", "route"), [("GET", "index"), ("GET", "file"), ("POST", "files"), ("GET", "log")])
async def test_invalid_or_foreign_ticket_is_forbidden(fixture, method, route):
    for ticket in ("", "é", "0" * 64, await get_ticket(fixture, fixture.other_run)):
        assert (await send_request(fixture, route, ticket, method=method, task="own-1", **LOG_QUERY))[0] == 403


async def test_ticket_expires_after_next_period(fixture):
    ticket, statuses = await get_ticket(fixture, fixture.own_run), []
    for _ in range(3):
        statuses.append((await send_request(fixture, "index", ticket))[0])
        fixture.now += timedelta(seconds=tickets.PERIOD_SECONDS)
    assert statuses == [200, 200, 403]


async def test_ticket_is_invalid_for_recreated_campaign(fixture):
    ticket = await get_ticket(fixture, fixture.own_run)
    successor = fixture.add_run("own")
    assert (await send_request(fixture, "index", ticket))[0] == 403
    assert await send_request(fixture, "index", await get_ticket(fixture, successor)) == (200, "{}")


async def test_ticket_route_hides_existence_and_patches_once(fixture):
    del fixture.objects["dradarruns", "team", "other"]
    responses = {
        await send_request(fixture, "ticket", run=run, method="POST") for run in ("own", "own", "absent", "other")
    }
    assert responses == {(200, "{}")}
    assert fixture.patches == [("own", tickets.ANNOTATION)]


async def test_path_traversal_cannot_read_other_campaign(fixture):
    ticket, other_path = await get_ticket(fixture, fixture.own_run), fixture.get_task_evidence(fixture.other_task).path
    for path in (f"../../../{other_path}", f"../../../../{other_path}", str(fixture.store_directory / other_path)):
        assert (await send_request(fixture, "index", ticket, path=path))[0] == 400
        assert (await send_request(fixture, "file", ticket, path=f"{path}/jobs/agent.stdout"))[0] == 400
        assert (await send_request(fixture, "files", ticket, method="POST", body=[f"{path}/jobs/agent.stdout"]))[
            0
        ] == 400
        assert (await send_request(fixture, "files", ticket, method="POST", body=["jobs/agent.stdout"], path=path))[
            0
        ] == 400
        assert await send_request(fixture, "log", ticket, task=path, **LOG_QUERY) != (200, "log of other-1")
    assert await send_request(fixture, "log", ticket, task="other-1", **LOG_QUERY) == (200, "")


@pytest.mark.parametrize("query", [{"job": "../../journal/x"}, {"offset": "-1"}, {"offset": "x"}])
async def test_malformed_log_query_is_rejected(fixture, query):
    assert (
        await send_request(
            fixture, "log", await get_ticket(fixture, fixture.own_run), task="own-1", **LOG_QUERY | query
        )
    )[0] == 400


async def test_batch_omits_large_and_missing_files(fixture):
    await fixture.get_task_evidence(fixture.own_task).write("large", bytes(batches.MAX_BATCHED_FILE_BYTES + 1))
    ticket, paths = await get_ticket(fixture, fixture.own_run), ["jobs/agent.stdout", "large", "absent", "jobs"]
    _, body = await send_request(fixture, "files", ticket, method="POST", body=paths, path="tasks/own-1")
    assert batches.RESPONSE_ADAPTER.validate_json(body) == {"jobs/agent.stdout": b"log of own-1"}


@pytest.mark.parametrize(
    ("body", "status"),
    [(["x"] * (batches.MAX_BATCH_FILES + 1), 400), ({"x": 1}, 400), (["x" * batches.MAX_REQUEST_BYTES], 413)],
)
async def test_malformed_batch_is_rejected(fixture, body, status):
    assert (await send_request(fixture, "files", await get_ticket(fixture, fixture.own_run), method="POST", body=body))[
        0
    ] == status


class EchoConnection:
    async def call(self, request, _payload):
        return None, f"{request['path']}, growing: {request['growing']}".encode()


@pytest.mark.parametrize(
    ("name", "owner", "text"),
    [
        ("own_task", "own_task", "jobs/agent.stderr, growing: True"),
        ("own_task", "other_task", ""),
        ("other_task", "other_task", ""),
    ],
)
async def test_live_log_is_read_only_from_owned_pod(fixture, name, owner, text):
    task, owner = getattr(fixture, name), getattr(fixture, owner)
    pod = fixture.caches.pods.put(
        Pod(metadata=build_metadata(task.name, "team", ownerReferences=[owner.to_owner_reference()]))
    )
    fixture.sidecars._connections[pod.uid] = EchoConnection()
    ticket = await get_ticket(fixture, fixture.own_run)
    assert await send_request(fixture, "log", ticket, task=task.name, **LOG_QUERY | {"stream": "stderr"}) == (200, text)


async def test_store_error_is_not_served_as_short_file(fixture, monkeypatch):
    async def stream_with_error(_volume, path, _offset):
        if path.endswith("midway"):
            yield b"half"
        raise OSError("Input/output error")

    monkeypatch.setattr(VolumeBackend, "stream", stream_with_error)
    ticket = await get_ticket(fixture, fixture.own_run)
    assert await send_request(fixture, "file", ticket, path="a") == (
        500,
        "the evidence store cannot be read: Input/output error",
    )
    with pytest.raises(aiohttp.ClientPayloadError):
        await send_request(fixture, "file", ticket, path="midway")


async def test_concurrent_ticket_requests_patch_once(fixture):
    await asyncio.gather(*(send_request(fixture, "ticket", method="POST") for _ in range(10)))
    assert len(fixture.patches) == 1
