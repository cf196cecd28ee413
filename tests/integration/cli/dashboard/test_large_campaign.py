"""The dashboard in Chromium, with 10,000 tasks and a 200 MB log."""

import contextlib
import random

import pytest
from aiohttp import web

from dradar_operator.evidence import tickets
from testbed.browser import open_browser
from tests.support.dashboard_client import add_evaluation, add_trial, encode_codex_events, start_dashboard
from tests.support.evidence_api_fixture import EvidenceApiFixture, open_evidence_api
from tests.support.results_builders import build_attempt, build_results, build_trial

pytestmark = pytest.mark.thorough

TASK_COUNT = 2500
ARMS = ("claude-code", "codex", "opencode", "pi")
SLOT_COUNT = 50
LOG_BYTES = 200_000_000
MAX_PROXIED_BYTES = LOG_BYTES // 5


async def proxy_streaming_request(evidence_api, request):
    """Count the proxied bytes, and stop reading when the client disconnects, as the API server's proxy does."""
    url = evidence_api.operator_server.make_url(request.match_info["rest"]).with_query(request.query)
    headers = {tickets.HEADER: request.headers.get(tickets.HEADER, "")}
    async with evidence_api.http.request(request.method, url, headers=headers) as upstream:
        response = web.StreamResponse(status=upstream.status, headers={"Content-Type": upstream.content_type})
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            async for chunk in upstream.content.iter_any():
                evidence_api.proxied_bytes += len(chunk)
                await response.write(chunk)
    return response


def add_large_evaluation(evidence_api):
    """Add an evaluation whose agents fill all slots, with its results, and return its last task."""
    evaluation, rng, slot_end_seconds, trials = add_evaluation(evidence_api), random.Random(0), [0.0] * SLOT_COUNT, []
    for index in range(TASK_COUNT * len(ARMS)):
        title, arm, score = f"task-{index // len(ARMS):04}", ARMS[index % len(ARMS)], int(rng.random() < 0.6)
        slot_end_seconds.remove(start := min(slot_end_seconds))
        slot_end_seconds.append(end := start + rng.uniform(60, 900))
        task = add_trial(evidence_api, evaluation, index + 1, title, arm, score, (start, end))
        trials.append(build_trial(title, arm, build_attempt(score)))
    evidence_api.results["night"] = build_results(*trials).model_dump_json(exclude_none=True).encode()
    return task


async def test_each_page_loads_without_reading_entire_log(tmp_path, monkeypatch):
    monkeypatch.setattr(EvidenceApiFixture, "_proxy_request", proxy_streaming_request)
    async with open_evidence_api(tmp_path / "store") as evidence_api:
        task = add_large_evaluation(evidence_api)
        item = {"type": "command_execution", "command": "make", "aggregated_output": "a line\n" * 300}
        line = encode_codex_events(item)
        await evidence_api.get_task_evidence(task).write("jobs/agent.stdout", line * (LOG_BYTES // len(line)))
        log_url = f"file?name={task.name}&path=jobs/agent.stdout"
        expected_text_by_url = {
            "": "night",
            "campaign?name=night": "task-0000",
            "timeline?name=night": "Slots",
            "report?name=night": "opencode",
            f"task?name={task.name}": "a line",
            log_url: "Bytes 0 to",
            f"{log_url}&offset={LOG_BYTES // 2}": f"Bytes {LOG_BYTES // 2:,} to",
        }
        async with start_dashboard(evidence_api) as login_url, open_browser(tmp_path / "profile") as browser:
            await browser.open_url(login_url)
            base_url = await browser.evaluate_expression("location.href")
            for url, expected_text in expected_text_by_url.items():
                await browser.open_url(
                    base_url
                )  # stops the previous page's refreshes, which would add to the byte count
                evidence_api.proxied_bytes = 0
                await browser.open_url(base_url + url)
                assert await browser.evaluate_expression(f"document.body.textContent.includes({expected_text!r})"), url
                assert evidence_api.proxied_bytes < MAX_PROXIED_BYTES, url
