"""The operator's HTTP API answers a released `kubectl dradar` with the released bodies."""

import json

from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.task import DRadarTask
from tests.golden.files import assert_contains, extract_evidence, read_json
from tests.support.evidence_api_fixture import open_evidence_api

VARIABLE_KEYS = {"version"}
PROSE_KEYS = {"message"}


async def send_requests(exchanges, store_directory):
    """Send each exchange's request to the real API, and return the exchanges with its responses."""
    directory = extract_evidence("eval-finished", store_directory)
    _, campaign_body, *task_bodies = read_json("resources/eval-finished.json")
    async with open_evidence_api(store_directory) as fixture:
        campaign = DRadarEval.model_validate(campaign_body)
        fixture.objects[campaign.plural, campaign.namespace, campaign.name] = campaign
        fixture.caches.campaigns["DRadarEval"].put(campaign)
        for task in map(DRadarTask.model_validate, task_bodies):
            fixture.caches.get_task_index(campaign).put(task)
            fixture.caches.tasks.put(task)
        fixture.results[campaign.name] = (directory / "results.json").read_bytes()
        fixture.add_harness("codex", gateway={})
        replayed = []
        for exchange in exchanges:
            url, body = fixture.operator_server.make_url(exchange["path"]), bytes.fromhex(exchange["bodyHex"])
            async with fixture.http.request(
                exchange["method"], url, headers=exchange["headers"], data=body
            ) as response:
                text = await response.text()
            is_json = text.startswith(("{", "[")) and "/file?" not in exchange["path"]
            replayed.append(exchange | {"status": response.status, "response": json.loads(text) if is_json else text})
        return replayed


async def test_api_answers_released_requests(tmp_path):
    exchanges = read_json("http/exchanges.json")
    assert_contains(await send_requests(exchanges, tmp_path), exchanges, VARIABLE_KEYS | PROSE_KEYS)
