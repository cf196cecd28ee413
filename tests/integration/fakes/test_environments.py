"""Tests of execution environments and imported tasks."""

import io
import json
import tarfile

import pytest

from fakes.libraries import PATCH_PATH


@pytest.mark.parametrize("changes", [{"evidence_sha256": "0" * 64}, {"image": "another"}, None])
async def test_upload_with_wrong_execution_environment_is_rejected(
    helper_runner, post_upload, list_violation_codes, changes
):
    prepared_upload = await helper_runner.run_all_steps()
    declared = prepared_upload.metadata.pop("execution_environment")
    await post_upload(prepared_upload, **({"execution_environment": declared | changes} if changes else {}))
    assert list_violation_codes() == ["execution_environment_mismatch"]


async def test_imported_task_stays_queued_until_grade_is_posted(
    fake_services, client, auth_headers, helper_runner, post_upload
):
    recommendation = json.loads(await helper_runner.download("/api/v2/agent/recommendation?harness=codex"))
    recommendation["task"]["task_id"] = "imported"
    recommendation["collect"]["helper"] = {"url": "/upstream.tar.gz"}
    fake_services.state.update_settings(recommendation=recommendation)
    await helper_runner.prepare_task()
    assert helper_runner.recommendation["task"] == recommendation["task"]
    (helper_runner.project_directory / "large.txt").write_text("line\n" * 300_000)
    await helper_runner.solve_task()
    await helper_runner.run_template("capture")
    execution_id = (await post_upload(await helper_runner.pack_bundle())).json()["execution_id"]

    async def get_grading():
        return (await client.get(f"/api/v2/agent/executions/{execution_id}", headers=auth_headers)).json()["grading"]

    submission_url = f"{fake_services.http_url}/control/submissions/{execution_id}"
    with tarfile.open(fileobj=io.BytesIO((await client.get(f"{submission_url}/files")).content)) as files:
        assert files.extractfile(PATCH_PATH.lstrip("/")).read().count(b"+line\n") == 300_000
    assert await get_grading() == {"state": "queued", "score": None}
    await client.post(f"{submission_url}/grade", json={"score": 0})
    assert await get_grading() == {"state": "graded", "score": 0}


async def test_settings_reject_incomplete_recommendation(fake_services, client):
    response = await client.post(f"{fake_services.http_url}/control/settings", json={"recommendation": {"task": {}}})
    assert (response.status_code, "has no 'library'" in response.json()["error"]) == (400, True)
