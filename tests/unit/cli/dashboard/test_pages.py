"""The content of the dashboard's pages, fetched over HTTP."""

import html
import io
import json
import re
import tarfile
import tracemalloc

import pytest

from dradar_operator.cli.dashboard.pages import file, trajectory
from dradar_operator.evidence import layout
from tests.support.dashboard_client import HOSTILE_TEXT, add_evaluation, add_trial, encode_codex_events
from tests.support.evolution_builders import build_evolution_results
from tests.support.exchange_builders import ONE_CALL_EXCHANGES
from tests.unit.cli.views.test_transcript import EVENTS_BY_CLI

PATCH = b"diff --git a/x b/x\n@@ -1 +1 @@\n-old\n+new\n"
STDOUT_PATH = "jobs/agent.stdout"


def extract_text(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def extract_grid_cells(page):
    """Return the status and the task name of each cell."""
    return re.findall(r'<a class="(\w+)" href="task\?name=([-\w]+)"', page)


def extract_table_tasks(page):
    return re.findall(r'value="(night-\d+)"', page)


async def write_evidence(evidence_api, task, contents_by_path):
    for path, content in contents_by_path.items():
        await evidence_api.get_task_evidence(task).write(path, content)


async def test_campaign_list_includes_all_kinds_and_marks_unknown_values(evidence_api, client):
    assert "No campaigns in namespace team" in await client.get_page()
    evidence_api.add_run(total=4, scored=1, meanScore=0.5)
    add_evaluation(evidence_api)
    text = extract_text(await client.get_page())
    assert "tonight DRadar run New 1 of 4 graded 0 0 0.50 -" in text
    assert re.search(r"night Evaluation Active 0 [\w ]+ 0 0 - -", text)


async def test_grid_distinguishes_halted_and_unscored_tasks_from_failures(evidence_api, client):
    evaluation = add_evaluation(evidence_api)
    for number, score in enumerate((1, 0.5, 0, None), 1):
        add_trial(evidence_api, evaluation, number, score=score)
    evidence_api.set_condition(add_trial(evidence_api, evaluation, 5), "Halted", "PodLost")
    evidence_api.set_condition(add_trial(evidence_api, evaluation, 6))
    statuses = [status for status, _ in extract_grid_cells(await client.get_page("campaign", name="deval/night"))]
    assert statuses == ["passed", "partial", "failed", "running", "halted", "done"]
    filtered_page = await client.get_page("campaign", name="night", status="halted")
    assert extract_table_tasks(filtered_page) == ["night-5"]
    assert "PodLost" in filtered_page


async def test_task_table_supports_pagination_and_search(evidence_api, client):
    evaluation = add_evaluation(evidence_api)
    for number in range(1, 103):
        add_trial(evidence_api, evaluation, number, f"Task{number}", score=1)
    assert "1 to 100 of 102 Next Last" in extract_text(await client.get_page("campaign", name="night"))
    last_page = await client.get_page("campaign", name="night", page=99)
    assert extract_text(last_page).endswith("101 to 102 of 102 First Previous")
    assert extract_table_tasks(await client.get_page("campaign", name="night", search=" task42 ")) == ["night-42"]


async def test_slot_chart_assigns_first_free_lane(evidence_api, client):
    evaluation = add_evaluation(evidence_api)
    for number, interval_seconds in enumerate([(0, 50), (10, 100), (50, 75)], 1):
        add_trial(evidence_api, evaluation, number, score=1, interval_seconds=interval_seconds)
    page = await client.get_page("timeline", name="night")
    bars = re.findall(r'<rect class="passed" x="(\d+).000%" y="(\d+)" width="(\d+).000%"', page)
    assert bars == [("0", "2", "50"), ("50", "2", "25"), ("10", "22", "90")]


async def test_task_page_compares_evidence_of_two_trials(evidence_api, client):
    evaluation, archive = add_evaluation(evidence_api), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        (member := tarfile.TarInfo("logs/artifacts/model.patch")).size = len(PATCH)
        tar.addfile(member, io.BytesIO(PATCH))
    first = {layout.EXCHANGES_FILE: b"".join(ONE_CALL_EXCHANGES), layout.ARTIFACTS_FILE: archive.getvalue()}
    second = {
        STDOUT_PATH: b"plain text",
        "exports/changes/patch.diff": b"+other\n",
        "jobs/verifier.stdout": b"2 failed",
    }
    await write_evidence(evidence_api, add_trial(evidence_api, evaluation, 1, score=1), first)
    await write_evidence(evidence_api, add_trial(evidence_api, evaluation, 2, arm="pi", score=0), second)
    names = ["night-1", "night-2"]
    assert "task?name=night-1&amp;name=night-2" in await client.get_page("task", name="night-1")
    trajectory_text = extract_text(await client.get_page("task", name=names))
    assert re.search("List it .* Looking shell ls x.py .* Done plain text", trajectory_text)
    assert re.findall(r'"added">(.*)\n', await client.get_page("task", name=names, tab="patch")) == ["+new", "+other"]
    verifier_text = extract_text(await client.get_page("task", name=names, tab="verifier"))
    assert re.search("reward 1 .* reward 0 Output 2 failed", verifier_text)


async def test_verifier_tab_shows_latest_separate_grading(evidence_api, client):
    evaluation = add_evaluation(evidence_api)
    evidence_api.set_condition(add_trial(evidence_api, evaluation, 1), "Halted")
    evidence_api.set_condition(add_trial(evidence_api, evaluation, 2))
    for number, key in enumerate(("grade-0/parser/codex/1", "grade-1/parser/codex/1", "grade-1/parser/pi/1"), 3):
        (grading := add_trial(evidence_api, evaluation, number, score=1)).spec.call.key = key
        await write_evidence(evidence_api, grading, {"jobs/verifier.stdout": key.encode()})
    graded_page = await client.get_page("task", name="night-2", tab="verifier")
    assert "Output grade-1/parser/codex/1" in extract_text(graded_page)
    assert "No verifier has run" in await client.get_page("task", name="night-1", tab="verifier")


async def test_run_task_page_shows_codex_events_patch_and_latest_receipt(evidence_api, client):
    start_event = {"type": "item.started", "item": {"id": "1", "type": "command_execution", "command": "make"}}
    completed_item = start_event["item"] | {"aggregated_output": "broken", "exit_code": 2}
    output = json.dumps(start_event).encode() + b"\n{damaged\n"
    output += encode_codex_events(completed_item, {"type": "agent_message", "text": "Sorry"})
    job = {"ending": "exited", "exitCode": 0, "startedAt": "2030-01-01T00:00:00Z", "seconds": 61}
    contents = {STDOUT_PATH: output, "originals-1/c/file-01": b"other", "originals-1/c/file-02": PATCH}
    contents |= {"grading/reply-9.body": b"queued", "grading/reply-10.body": b'{"score":1}'}
    contents[layout.JOBS_FILE] = json.dumps({"agent": job, "malformed": 1}).encode()
    await write_evidence(evidence_api, evidence_api.add_task(evidence_api.add_run(), radar={}), contents)
    trajectory_text = extract_text(await client.get_page("task", name="tonight-1"))
    assert trajectory_text.endswith("agent shell make broken exit code 2 system {damaged agent Sorry")
    patch_text = extract_text(await client.get_page("task", name="tonight-1", tab="patch"))
    assert "+new" in patch_text
    assert "other" not in patch_text
    receipts_text = extract_text(await client.get_page("task", name="tonight-1", tab="receipts"))
    assert '"score": 1' in receipts_text
    assert "queued" not in receipts_text
    assert "exit code 0, 1m01s" in receipts_text


async def test_deeply_nested_receipt_uses_bounded_memory(evidence_api, client):
    receipt = b'{"deep":' + b"[" * 10_000 + b"]" * 10_000 + b"}"
    task = evidence_api.add_task(evidence_api.add_run(), radar={})
    await write_evidence(evidence_api, task, {"grading/reply-1.body": receipt})
    tracemalloc.start()
    try:
        page = await client.get_page("task", name="tonight-1", tab="receipts")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert '"deep": [' in extract_text(page)
    assert peak_bytes < 20 << 20


@pytest.mark.parametrize("cli", EVENTS_BY_CLI)
async def test_trajectory_tab_parses_events_of_each_cli(evidence_api, client, cli):
    output = "\n".join(map(json.dumps, EVENTS_BY_CLI[cli])).encode()
    await write_evidence(evidence_api, add_trial(evidence_api, add_evaluation(evidence_api), 1), {STDOUT_PATH: output})
    assert re.search(r"agent \w+ ls a b agent Done\.$", extract_text(await client.get_page("task", name="night-1")))


async def test_trajectory_tab_reports_truncated_gateway_log(evidence_api, client, monkeypatch):
    gateway_log = b"".join(ONE_CALL_EXCHANGES)
    monkeypatch.setattr(trajectory, "MAX_GATEWAY_LOG_BYTES", len(gateway_log) - 5)
    task = add_trial(evidence_api, add_evaluation(evidence_api), 1)
    await write_evidence(evidence_api, task, {layout.EXCHANGES_FILE: gateway_log})
    page = await client.get_page("task", name="night-1")
    [notice] = re.findall(r'<p class="notice mixed">(.*?)</p>', page)
    assert notice.startswith("Only the first")


async def test_trajectory_tab_paginates_long_agent_output(evidence_api, client, monkeypatch):
    monkeypatch.setattr(trajectory, "OUTPUT_WINDOW_BYTES", 100)
    output = encode_codex_events(*({"type": "agent_message", "text": text} for text in ("Alpha", "Beta")))
    await write_evidence(evidence_api, add_trial(evidence_api, add_evaluation(evidence_api), 1), {STDOUT_PATH: output})
    [offset] = re.findall(r'page=(\d+)">Next', await client.get_page("task", name="night-1"))
    assert extract_text(await client.get_page("task", name="night-1", page=offset)).endswith("agent Beta Start")


async def test_file_windows_preserve_multibyte_characters(evidence_api, client, monkeypatch):
    monkeypatch.setattr(file, "WINDOW_BYTES", 16)
    expected, actual, next_offsets = "a漢字😀" * 5, "", [0]
    task = add_trial(evidence_api, add_evaluation(evidence_api), 1)
    await write_evidence(evidence_api, task, {STDOUT_PATH: expected.encode()})
    while next_offsets:
        page = await client.get_page("file", name="night-1", path=STDOUT_PATH, offset=next_offsets[0])
        actual += re.search(r"<pre.*?>(.*)</pre>", page)[1]
        next_offsets = re.findall(r'offset=(\d+)">Next', page)
    assert actual == expected


async def test_all_pages_escape_markup_and_control_characters(evidence_api, client):
    task = add_trial(evidence_api, add_evaluation(evidence_api), 1, HOSTILE_TEXT, score=0)
    evidence_api.set_condition(task, "Halted", message=HOSTILE_TEXT)
    content = HOSTILE_TEXT.encode() + b"\xff"
    output = encode_codex_events(
        {"type": HOSTILE_TEXT, "text": "\ud800"}, {"type": "agent_message", "text": f"{HOSTILE_TEXT}\ud800"}
    )
    contents = {STDOUT_PATH: output, "jobs/verifier.stdout": content, "exports/<img>.diff": content}
    await write_evidence(evidence_api, task, contents)
    pages = [
        await client.get_page(path, name="night", search=search)
        for path in ("campaign", "timeline")
        for search in ("", HOSTILE_TEXT)
    ]
    pages += [await client.get_page("task", name="night-1", tab=tab) for tab in ("", "patch", "verifier", "receipts")]
    pages.append(await client.get_page("file", name="night-1", path="exports/<img>.diff"))
    for page in pages:
        assert "&lt;img src=x" in page
        assert not re.search('<img|<script>|onerror="|\x1b|\u202e', page)


async def test_diff_control_characters_do_not_start_new_lines(evidence_api, client):
    task = add_trial(evidence_api, add_evaluation(evidence_api), 1)
    await write_evidence(evidence_api, task, {"exports/a.diff": b"-old\x0c+forged\n"})
    page = await client.get_page("file", name="night-1", path="exports/a.diff")
    assert '<pre class="diff"><span class="removed">-old\\x0c+forged\n</span></pre>' in page


async def test_report_page_embeds_html_report(evidence_api, client):
    add_evaluation(evidence_api)
    assert "has no results yet" in await client.get_page("report", 503, name="night")
    evidence_api.results["night"] = build_evolution_results().model_dump_json().encode()
    assert "Held-out gain: +85.7 points" in await client.get_page("report", name="night")


async def test_error_page_states_cause(evidence_api, client):
    add_trial(evidence_api, add_evaluation(evidence_api), 1)
    assert "there is no campaign gone" in await client.get_page("campaign", 503, name="gone")
    assert "Select one or two tasks; got 3" in await client.get_page("task", 503, name=["a", "b", "c"])
    assert "has no file ../x" in await client.get_page("file", 503, name="night-1", path="../x")
    invalid_offset_page = await client.get_page("file", 400, name="night-1", path=STDOUT_PATH, offset=-1)
    assert "offset must be a non-negative integer" in invalid_offset_page
    assert "The agent has no output" in await client.get_page("task", name="night-1")
    evidence_api.operator_running = False
    assert "is not running" in await client.get_page("task", 503, name="night-1")
    assert extract_grid_cells(await client.get_page("campaign", name="night")) == [("running", "night-1")]
