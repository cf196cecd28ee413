"""Tests of the progress routes and the helper's progress commands."""

import asyncio
import uuid

import pytest

from fakes.helper_runner import HelperCommandError
from fakes.progress import REGISTRATION_SCHEMA_ID, to_registered_selection
from fakes.state import GITHUB_ID, SCORING_KEY, RouteFault


@pytest.fixture(autouse=True)
def _progress_enabled(fake_services):
    fake_services.state.update_settings(progress=True)


@pytest.fixture
def post_report(fake_services, client, auth_headers):
    async def send_report(execution_id, sequence, phase, seconds, *, if_match=None, **extra):
        body = {
            "schema": "dradar-client-progress/1",
            "report_id": f"report-{sequence}",
            "sequence": sequence,
            "phase": phase,
            "client_monotonic_ms": int(seconds * 1000),
            **extra,
        }
        if sequence == 1:
            await client.get("/api/v2/agent/recommendation?harness=codex")
            selection = to_registered_selection(fake_services.state.recommended[0])
            body = {"schema": REGISTRATION_SCHEMA_ID, "selection": selection, "report": body}
        headers = auth_headers | {"If-Match": if_match or f'"progress-{sequence - 1}"'}
        url = f"/api/v2/agent/executions/{execution_id}/progress"
        return (await client.post(url, json=body, headers=headers)).json()

    return send_report


async def test_server_enforces_sequence_phase_and_rate(post_report, list_violation_codes):
    execution_id = uuid.uuid4().hex
    await post_report(execution_id, 1, "preparing", 0)
    await post_report(execution_id, 2, "executing", 1)
    invalid_requests = {
        "bad_if_match": post_report(execution_id, 3, "executing", 61, if_match="progress-2"),
        "sequence_gap": post_report(execution_id, 4, "executing", 61),
        "too_soon": post_report(execution_id, 3, "executing", 60),
        "bad_phase": post_report(execution_id, 3, "preparing", 61),
        "invalid_report": post_report(execution_id, 3, "executing", 61, population="all"),
        "too_large": post_report(execution_id, 3, "executing", 61, report_id="r" * 1024),
        "progress_conflict": post_report(execution_id, 2, "executing", 2),
    }
    for invalid_request in invalid_requests.values():
        await invalid_request
    assert list_violation_codes() == list(invalid_requests)
    replay = await post_report(execution_id, 1, "preparing", 0)
    assert (replay["receipt"]["sequence"], replay["revision"]) == (1, 2)


async def test_upload_must_match_progress_registration(
    helper_runner, post_report, post_upload, list_violation_codes, fake_services
):
    await post_report(helper_runner.placeholders["EXECUTION_ID"], 1, "preparing", 0)
    fake_services.state.update_settings(recommend=["swe-02"])
    await post_upload(await helper_runner.run_all_steps())
    assert list_violation_codes() == ["registration_mismatch"]


async def test_helper_retries_report_after_server_error(fake_services, helper_runner, list_violation_codes):
    prepared_upload = await helper_runner.run_all_steps()
    first, second, ca_path = (helper_runner.directory / name for name in ("first", "second", "ca.pem"))
    ca_path.write_text(fake_services.ca_pem)
    helper_runner.environment["SSL_CERT_FILE"] = str(ca_path)
    (options := helper_runner.directory / "options.json").write_bytes(
        await helper_runner.download("/api/v2/agent/options")
    )
    credentials = helper_runner.write_json("scoring.json", {"github_id": GITHUB_ID, "scoring_key": SCORING_KEY})
    helper_runner.placeholders |= {"OPTIONS_JSON": options, "CREDENTIALS_JSON": credentials, "REGISTRATION_DIR": first}

    helper_runner.placeholders["REPORT_DIR"] = first
    await helper_runner.run_template("progress_prepare", PHASE="preparing")
    await helper_runner.run_template("progress_request")
    with pytest.raises(HelperCommandError, match="credentials_not_private"):
        await helper_runner.run_template("progress_send")
    credentials.chmod(0o600)
    fake_services.state.faults.append(RouteFault(route="progress", retry_after=1))
    with pytest.raises(HelperCommandError, match="exit code 75") as retryable_error:
        await helper_runner.run_template("progress_send")
    await asyncio.sleep(retryable_error.value.error["retry_after_seconds"])
    assert (await helper_runner.run_template("progress_send"))["state"] == "ACKED"
    await helper_runner.run_template("progress_send")
    assert len(fake_services.state.requests["progress"]) == 2

    helper_runner.placeholders |= {"REPORT_DIR": second, "PREVIOUS_REPORT_DIR": first}
    with pytest.raises(HelperCommandError, match="too_soon"):
        await helper_runner.run_template("progress_prepare_next", PHASE="preparing")
    await helper_runner.run_template("progress_prepare_next", PHASE="executing")
    await helper_runner.run_template("progress_request_next")
    assert (await helper_runner.run_template("progress_send"))["revision"] == 2
    assert list_violation_codes() == []

    await helper_runner.run_template(
        "progress_check_upload", METADATA_JSON=helper_runner.write_json("right.json", prepared_upload.metadata)
    )
    mismatched_metadata = helper_runner.write_json("wrong.json", prepared_upload.metadata | {"effort": "low"})
    with pytest.raises(HelperCommandError, match="registration_mismatch"):
        await helper_runner.run_template("progress_check_upload", METADATA_JSON=mismatched_metadata)
