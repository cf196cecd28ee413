"""Tests of the upload: its retries, its lookups after an unknown outcome, and each rejection."""

import asyncio
import dataclasses
import json
from datetime import timedelta
from email.utils import format_datetime

import pytest

from dradar_operator.campaigns.run.pod import capture
from dradar_operator.campaigns.run.responses.results import UploadReceipt
from fakes.canonical import compute_sha256
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.faults import InjectedFault
from tests.support.simulation.virtual_time import EPOCH


async def test_evidence_contains_uploaded_metadata_and_receipt(simulation):
    task = await simulation.run_campaign()
    evidence, (submission,) = simulation.get_evidence_directory(task), simulation.submissions
    assert submission.metadata == json.loads((evidence / "upload/metadata.json").read_bytes())
    assert submission.fields["request_id"] == task.spec.radar.request_id
    assert submission.fields["bundle_sha256"] == task.status.radar.bundle_sha256
    assert json.loads((evidence / "upload/reply-1.body").read_bytes())["submission_id"] == submission.submission_id


@pytest.mark.parametrize(
    ("fault", "delay_seconds"),
    [
        ({"status": 503}, 5),
        ({"status": 429}, 5),
        ({"status": 400, "retryable": True}, 5),
        ({"status": 429, "retry_after": 240}, 240),
        ({"status": 503, "body": {"error": {"retry_after_seconds": 90}}}, 90),
    ],
)
async def test_deferred_upload_is_retried_after_delay(simulation, fault, delay_seconds):
    simulation.fail_route("upload", **fault)
    task = await simulation.run_campaign()
    assert (simulation.get_request_intervals("upload"), task.status.score) == ([delay_seconds], 1)
    assert simulation.dradar.requests["lookup"][0] >= simulation.dradar.requests["upload"][1]


async def test_retry_after_accepts_http_date(simulation):
    retry_time = EPOCH + timedelta(seconds=400)
    simulation.fail_route("upload", retry_after=format_datetime(retry_time, usegmt=True))
    await simulation.run_campaign()
    assert simulation.dradar.requests["upload"][1] == pytest.approx(retry_time.timestamp(), abs=0.01)


@pytest.mark.parametrize(
    ("budgets", "retry_after", "attempt_count"),
    [({}, None, 3), ({}, 350, 2), ({}, 601, 1), ({"uploadAttempts": 2}, None, 2), ({"uploadSeconds": 8}, None, 2)],
)
async def test_upload_retries_stop_at_attempt_limit_or_deadline(simulation, budgets, retry_after, attempt_count):
    simulation.fail_route("upload", times=99, retry_after=retry_after)
    task = await simulation.run_campaign(budgets=budgets)
    await simulation.restart_operator()
    await asyncio.sleep(3600)
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == ("UploadDeferred", attempt_count)


async def test_retry_upload_respects_retry_after(simulation):
    simulation.fail_route("upload", retry_after=900)
    task = await simulation.request_action("retry-upload", await simulation.run_campaign())
    assert (get_stop_condition(task).type, simulation.count_requests("upload")) == ("Halted", 1)
    await asyncio.sleep(400)
    task = await simulation.request_action("retry-upload", task)
    assert (simulation.get_request_intervals("upload"), task.status.score) == ([900], 1)


@pytest.mark.parametrize(
    "fault", [InjectedFault("store", "upload/reply", is_crash=is_crash) for is_crash in (True, False)]
)
async def test_retry_after_applies_if_response_cannot_be_stored(simulation, fault):
    simulation.faults.append(fault)
    simulation.fail_route("upload", retry_after=200)
    await simulation.run_campaign()
    await simulation.wait_for_stage("Graded")
    assert simulation.get_request_intervals("upload") == [200]


async def test_upload_deadline_includes_operator_downtime(simulation):
    simulation.restart_delay_seconds = 700
    simulation.faults.append(InjectedFault("dradar", "POST"))
    task = await simulation.run_campaign()
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == ("UploadUnconfirmed", 0)


async def test_unacknowledged_upload_is_confirmed_by_lookup_without_retry(simulation):
    simulation.fail_route("upload", action="drop_after")
    task = await simulation.run_campaign()
    assert simulation.count_requests("upload") == 1
    assert task.status.score == 1
    assert task.status.radar.submission_id == simulation.submissions[0].submission_id


@pytest.mark.parametrize(
    "fault",
    [
        {"action": "drop_before"},
        {"action": "html"},
        {"status": 502},
        {"status": 200, "body": {"status": "accepted", "execution_id": "another"}},
    ],
)
async def test_unknown_outcome_is_looked_up_before_retry_with_same_ids(simulation, fault):
    simulation.fail_route("upload", **fault)
    task = await simulation.run_campaign()
    assert simulation.dradar.request_routes[-4:] == ["upload", "lookup", "upload", "lookup"]
    assert simulation.submissions[0].fields["request_id"] == task.spec.radar.request_id


async def test_stalled_upload_times_out_after_two_minutes(simulation):
    simulation.fail_route("upload", action="stall")
    await simulation.run_campaign()
    assert simulation.get_request_intervals("upload") == [125]


async def test_upload_is_not_retried_while_lookup_fails(simulation):
    simulation.fail_route("upload", action="drop_before")
    simulation.fail_route("lookup", times=99)
    task = await simulation.run_campaign()
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == ("UploadUnconfirmed", 1)


async def test_unknown_outcomes_consume_attempts(simulation):
    simulation.fail_route("upload", action="drop_before", times=99)
    task = await simulation.run_campaign()
    assert get_stop_condition(task).reason == "UploadUnconfirmed"
    assert simulation.count_requests("upload") == 3
    assert simulation.count_requests("lookup") == 3


async def test_final_lookup_confirms_last_attempt(simulation):
    simulation.fail_route("upload", times=2)
    simulation.fail_route("upload", action="drop_after")
    assert ((await simulation.run_campaign()).status.score, simulation.count_requests("upload")) == (1, 3)


async def test_server_record_of_different_bundle_is_not_overwritten(simulation):
    simulation.fail_route("upload", action="drop_before")
    simulation.fail_route("lookup", status=200, body={"bundle_sha256": "f" * 64, "status": "accepted"})
    assert get_stop_condition(await simulation.run_campaign()).reason == "UploadConflict"
    assert simulation.count_requests("upload") == 1


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (401, "IdentityRefused"),
        (403, "IdentityRefused"),
        (409, "UploadConflict"),
        (413, "BundleTooLarge"),
        (422, "UploadRejected"),
    ],
)
async def test_rejection_is_final_despite_retryable_flag(simulation, status, reason):
    simulation.fail_route("upload", status=status, code="not_accepted", retryable=True)
    task = await simulation.run_campaign()
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == (reason, 1)
    assert f"{status} not_accepted" in get_stop_condition(task).message
    assert (simulation.get_evidence_directory(task) / task.status.radar.bundle).exists()


async def test_upload_redirect_is_not_followed(simulation):
    simulation.fail_route("upload", status=307)
    assert get_stop_condition(await simulation.run_campaign()).reason == "UploadRejected"
    assert simulation.count_requests("upload") == 1


@pytest.mark.parametrize(("headroom_bytes", "upload_count"), [(0, 1), (-1, 0)])
async def test_oversized_bundle_is_stored_but_not_uploaded(simulation, monkeypatch, headroom_bytes, upload_count):
    assert capture.MAX_BUNDLE_BYTES == 95_000_000
    simulation.node.image_files["/dradar-evidence/bundle-1"] = bundle = b"x" * 1000
    receipt = {"bundle_sha256": compute_sha256(bundle), "size_bytes": 1000, "content_type": "application/gzip"}
    simulation.node.command_results |= {"pack-1": (0, json.dumps(receipt)), "verify-bundle-1": (0, "")}
    monkeypatch.setattr(capture, "MAX_BUNDLE_BYTES", 1000 + headroom_bytes)
    simulation.fail_route("upload", status=413)
    task = await simulation.run_campaign()
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == ("BundleTooLarge", upload_count)
    assert (simulation.get_evidence_directory(task) / "packed-1/bundle-1").stat().st_size == 1000


@pytest.mark.parametrize("status", [422, 503])
async def test_retry_upload_uses_new_request_id_after_adapter_unavailable(simulation, status):
    simulation.fail_route("upload", status=status, code="adapter_unavailable")
    task = await simulation.run_campaign()
    assert (get_stop_condition(task).reason, simulation.count_requests("upload")) == ("AdapterUnavailable", 1)
    first_metadata = json.loads((simulation.get_evidence_directory(task) / "upload/metadata.json").read_bytes())
    task = await simulation.request_action("retry-upload", task)
    assert task.status.radar.request_id != first_metadata["request_id"]
    assert simulation.submissions[0].metadata == first_metadata | {"request_id": task.status.radar.request_id}


async def test_metadata_failure_retains_bundle_for_retry_upload(simulation):
    simulation.dradar.update_settings(extra_field="site")
    simulation.dradar_settings = {"fields": {"metadata.site": "site-a"}}
    simulation.start_campaign()
    await simulation.wait_for_stage("Running")
    simulation.dradar_settings = {}
    await simulation.restart_operator()
    task = await simulation.wait_until_idle()
    assert (task.status.stage, get_stop_condition(task).reason, simulation.pods) == ("Stored", "ContractUnmet", [])

    simulation.dradar_settings = {"fields": {"metadata.site": "site-a"}}
    await simulation.restart_operator()
    assert (await simulation.request_action("retry-upload", task)).status.score == 1


async def test_lookup_response_may_omit_request_id(simulation, monkeypatch):
    parse = UploadReceipt.parse
    monkeypatch.setattr(UploadReceipt, "parse", lambda content: dataclasses.replace(parse(content), request_id=None))
    assert ((await simulation.run_campaign()).status.score, simulation.count_requests("upload")) == (1, 1)
