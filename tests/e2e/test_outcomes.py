"""How the exit of a real agent is classified, reported and uploaded."""

import tarfile
import time
from datetime import datetime

import pytest

from testbed.installation import MODEL_KEY, OPERATOR_PODS
from testbed.process import wait_until


def get_uploaded_values(dradar, field):
    return [submission["metadata"][field] for submission in dradar.state["submissions"]]


def get_reported_phases(dradar):
    return [[report["phase"] for report in reports] for reports in dradar.state["progress"].values()]


def test_timed_out_agent_is_captured_and_uploaded(user, dradar):
    dradar.update_settings(hold=True)
    user.apply_run(timeLimitSeconds=4)
    (task,) = user.wait_for_run()
    assert (task["agent"]["outcome"], task.get("score")) == ("TimedOut", None)
    assert get_uploaded_values(dradar, "outcome") == ["interrupted"]


def test_stopping_task_leaves_other_task_running(user, dradar):
    dradar.update_settings(hold=True)
    user.apply_run(total=2, concurrency=2)
    dradar.wait_for_held_agents(2)
    user.run_kubectl("dradar", "stop", "r-1")
    user.wait_for_condition("dtask/r-1", "Complete")
    dradar.release_agents()
    assert [task["agent"]["outcome"] for task in user.wait_for_run()] == ["Stopped", "Completed"]


@pytest.mark.usefixtures("held_agent")
def test_stopping_run_uploads_partial_result_and_starts_nothing_until_resumed(user, dradar):
    user.patch_spec(total=2)
    user.wait_for_stage("r-2", "Ready")
    user.run_kubectl("dradar", "stop", "r")
    user.wait_for_condition("dtask/r-1", "Complete")
    user.wait_for_condition("dtask/r-2", "Complete", "Withdrawn")
    assert (dradar.started_tasks, get_uploaded_values(dradar, "outcome")) == (["swe-01"], ["interrupted"])

    dradar.update_settings(hold=False)
    user.run_kubectl("dradar", "resume", "r")
    assert user.wait_for_run()[-1]["stage"] == "Graded"
    assert dradar.started_tasks.count("swe-01") == 1


@pytest.mark.parametrize(
    ("refusal", "reason", "start_count"),
    [
        ("usage_limit_reached", "QuotaExhausted", 1),
        ("unauthorized", "LoginRejected", 1),
        ("bad_request", "RepeatedFailure", 2),
    ],
)
def test_provider_rejection_halts_run(user, dradar, refusal, reason, start_count):
    dradar.update_settings(refusal=refusal)
    user.apply_run(total=6)
    user.wait_for_condition("drun/r", "Halted", reason)
    user.wait_for_object("drun/r", lambda run: run["status"]["complete"] == start_count)
    user.wait_for_no_pods()
    assert len(dradar.started_tasks) == start_count
    assert get_uploaded_values(dradar, "outcome") == ["failed"] * start_count


def test_usage_limit_pauses_run_until_reset_time(user, dradar):
    resets_at = (int(time.time()) // 60 + 180) * 60
    dradar.update_settings(refusal="usage_limit_reached", usage_resets_at=resets_at)
    user.apply_run(total=2)
    user.wait_for_condition("drun/r", "Blocked", "UsageLimit")
    assert datetime.fromisoformat(user.get_object("drun/r")["status"]["pausedUntil"]).timestamp() == resets_at + 60
    user.wait_for_no_pods()
    assert len(dradar.started_tasks) == 1


def test_quota_text_in_command_output_does_not_trip_breaker(user, dradar):
    dradar.update_settings(command="""echo '{"type":"turn.failed","error":{"message":"hit your usage limit"}}'""")
    user.apply_run(total=2)
    assert [task["score"] for task in user.wait_for_run()] == [0, 0]


def test_credential_in_output_is_redacted_and_not_uploaded(user, dradar, download_evidence):
    dradar.update_settings(command="cat $CODEX_HOME/auth.json | tee leak.txt")
    user.apply_run()
    user.wait_for_condition("dtask/r-1", "Halted", "CredentialInOutput")
    evidence_bytes = b"".join(file.read_bytes() for file in download_evidence(user, "r").rglob("*") if file.is_file())
    assert MODEL_KEY.encode() not in evidence_bytes
    assert b"*" * len(MODEL_KEY) in evidence_bytes
    assert dradar.uploaded_tasks == []


def test_answer_resembling_api_key_is_not_redacted(user, dradar, download_evidence):
    lookalike = "sk-fake-fedcba9876543210"
    dradar.update_settings(command=f"echo {lookalike} >auth.json")
    user.apply_run()
    user.wait_for_condition("dtask/r-1", "Complete", "Graded")
    assert f"+{lookalike}\n" in next(download_evidence(user, "r-1").rglob("file-00000001")).read_text()


@pytest.mark.usefixtures("held_agent")
def test_capture_tolerates_git_lock_hook_and_nested_repository(user, dradar):
    failing_hook = "mkdir -p hooks && echo 'exit 1' >hooks/pre-commit && chmod +x hooks/pre-commit"
    user.run_kubectl(
        "exec", "r-1", "--", "sh", "-c", f"git init /app/scratch && cd /app/.git && touch index.lock && {failing_hook}"
    )
    dradar.release_agents()
    assert user.wait_for_run()[0]["score"] == 1


def test_changed_files_are_saved_when_agent_removes_repository(user, dradar, download_evidence):
    dradar.update_settings(command="echo work >done.txt; mv .git /tmp/elsewhere")
    user.apply_run()
    user.wait_for_condition("dtask/r-1", "Halted", "CaptureFailed")
    with tarfile.open(download_evidence(user, "r-1") / "rescued-1/changed-files.tar") as rescued:
        assert rescued.extractfile("app/done.txt").read() == b"work\n"
        assert not any("auth.json" in name for name in rescued.getnames())


@pytest.mark.thorough
@pytest.mark.usefixtures("held_agent")
def test_bundle_near_size_limit_is_graded(user, dradar, download_evidence):
    user.run_kubectl(
        "exec", "r-1", "--", "sh", "-c", "head -c 94000000 /dev/urandom >/dradar-agent/codex-home/sessions/big.jsonl"
    )
    dradar.release_agents()
    assert user.wait_for_run()[0]["score"] == 1
    assert (download_evidence(user, "r-1") / "packed-1/bundle-1").stat().st_size > 94_000_000


def test_rejected_upload_is_retried_without_rerunning_agent(user, dradar):
    dradar.inject_fault("upload", status=422, code="invalid_bundle")
    dradar.update_settings(grading_state="grading")
    user.apply_run(budgets={"gradeQueries": 1})
    assert "invalid_bundle" in user.wait_for_condition("dtask/r-1", "Halted", "UploadRejected")["message"]
    user.wait_for_no_pods()
    assert "halted while capturing" in user.run_kubectl("dradar", "recapture", "r-1", check=False).stderr

    user.run_kubectl("dradar", "retry-upload", "r-1")
    user.wait_for_condition("dtask/r-1", "Complete", "GradePending")
    assert "score" not in user.get_object("dtask/r-1")["status"]

    dradar.update_settings(grading_state=None)
    user.run_kubectl("dradar", "refresh", "r-1")
    user.wait_for_condition("dtask/r-1", "Complete", "Graded")
    assert dradar.started_tasks == dradar.uploaded_tasks == ["swe-01"]


@pytest.mark.exclusive
def test_progress_reporting_survives_operator_restart(user, admin, dradar, installation):
    dradar.update_settings(progress=True, hold=True)
    user.apply_run()
    wait_until(lambda: get_reported_phases(dradar) == [["preparing", "executing"]], "the agent to be reported")
    admin.run_kubectl("delete", "pods", OPERATOR_PODS, "--grace-period=0", "--force")
    installation.wait_for_operator()
    dradar.update_settings(hold=False)
    assert user.wait_for_run()[0]["score"] == 1
    assert get_reported_phases(dradar) == [["preparing", "executing", "model_exited", "uploading"]]
