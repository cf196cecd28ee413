"""Tests of upload validation and grading."""

import uuid

import httpx
import pytest

from fakes.helper_runner import HelperRunner
from fakes.state import SCORING_KEY, RouteFault


@pytest.mark.parametrize(
    ("api_variant", "library", "task", "score"),
    [
        ("plain", "deepswe", "swe-01", 1),
        ("angle", "deepswe", "swe-02", 1),
        ("nested", "deepswe", "swe-03", 0),
        ("plain", "pompeii", "pompeii-01", 1),
        ("angle", "tb4", "tb-nested", 1),
        ("nested", "tb4", "tb-root", 1),
        ("plain", "science", "science-solved", 1),
        ("plain", "science", "science-absent", 0),
    ],
)
async def test_packed_bundle_is_graded(fake_services, tmp_path, post_upload, api_variant, library, task, score):
    fake_services.state.update_settings(api_variant=api_variant, recommend=[task])
    helper_runner = HelperRunner(fake_services, tmp_path, library)
    prepared_upload = await helper_runner.run_all_steps()
    assert (await helper_runner.run_template("verify_bundle"))["verified"]
    assert (await post_upload(prepared_upload)).json()["grading"] == {"state": "queued"}
    [submission] = fake_services.state.to_json()["submissions"]
    assert (submission["task_id"], submission["state"], submission["score"]) == (task, "graded", score)


async def test_uncommitted_answer_scores_zero(fake_services, helper_runner, post_upload):
    await helper_runner.prepare_task()
    await helper_runner.solve_task(commit=False)
    await helper_runner.run_template("capture")
    await post_upload(await helper_runner.pack_bundle())
    assert [submission.score for submission in fake_services.state.submissions.values()] == [0]


async def test_failed_run_is_queued_then_model_failed(fake_services, helper_runner, post_upload, client, auth_headers):
    fake_services.state.update_settings(grading_delay=60)
    await post_upload(
        await helper_runner.run_all_steps(outcome="failed", exit_code=1, failure={"code": "exit", "message": "1"})
    )
    url = f"/api/v2/agent/executions/{helper_runner.placeholders['EXECUTION_ID']}"
    assert (await client.get(url, headers=auth_headers)).json()["grading"] == {"state": "queued", "score": None}
    fake_services.state.update_settings(grading_delay=0)
    assert (await client.get(url, headers=auth_headers)).json()["grading"]["state"] == "model_failed"


async def test_invalid_upload_is_rejected_and_recorded_as_violation(
    fake_services, helper_runner, post_upload, list_violation_codes
):
    prepared_upload = await helper_runner.run_all_steps()
    invalid_uploads = [
        ({"parts": {"extra": ("extra", b"")}}, "bad_parts"),
        ({"parts": {"bundle": ("bundle", prepared_upload.bundle.read_bytes(), "text/plain")}}, "bundle_mismatch"),
        ({"headers": {"Idempotency-Key": "1"}}, "unexpected_header"),
        ({"request_id": str(uuid.uuid4())}, "invalid_metadata"),
        ({"exit_confirmed": False}, "invalid_metadata"),
        ({"cost": 0}, "invalid_metadata"),
        ({"bundle_sha256": "0" * 64}, "bundle_mismatch"),
        ({"task": prepared_upload.metadata["task"] | {"collection_id": None}}, "not_recommended"),
        ({"effort": "low"}, "not_recommended"),
        ({"exit_code": 1}, "inconsistent_outcome"),
        ({"missing": []}, "inconsistent_missing"),
        ({"elapsed_ms": 0}, "inconsistent_times"),
        ({"elapsed_ms": 60_001}, "record_mismatch"),
    ]
    for changes, code in invalid_uploads:
        assert (await post_upload(prepared_upload, **changes)).json()["error"]["code"] == code
    assert list_violation_codes() == [code for _, code in invalid_uploads]
    assert not fake_services.state.submissions


async def test_bundle_containing_scoring_key_is_rejected(helper_runner, post_upload, list_violation_codes):
    await post_upload(await helper_runner.run_all_steps(harness_version=SCORING_KEY, missing=[]))
    assert list_violation_codes() == ["credential_in_bundle"]


async def test_only_identical_replay_returns_original_receipt(fake_services, helper_runner, post_upload):
    prepared_upload = await helper_runner.run_all_steps()
    fake_services.state.faults.append(RouteFault(route="upload", action="drop_after"))
    with pytest.raises(httpx.TransportError):
        await post_upload(prepared_upload)
    [submission] = fake_services.state.submissions.values()
    assert (await post_upload(prepared_upload)).json()["submission_id"] == submission.submission_id
    assert (await post_upload(prepared_upload, elapsed_ms=60_001)).status_code == 409
    assert (await post_upload(prepared_upload, request_id=uuid.uuid4().hex)).status_code == 409
