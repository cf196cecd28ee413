"""Invalid input appears as a condition with a cause and a hint, before any agent starts."""

import pytest

from fakes.state import GITHUB_ID, SCORING_KEY
from testbed.installation import MODEL_KEY


@pytest.mark.default_tenant
def test_run_continues_after_secrets_are_fixed(user, dradar):
    user.apply_run(scoringSecret="later", modelSecret="wrong")
    user.set_secret("wrong", {"auth.json": "{not json"})
    assert "github_id" in user.wait_for_condition("drun/r", "Blocked", "SecretMissing")["message"]

    user.set_secret("later", {"github_id": "octocat", "scoring_key": SCORING_KEY})
    assert "numeric ID" in user.wait_for_condition("drun/r", "Blocked", "SecretMalformed")["message"]

    # `echo` appends a newline, and Notepad adds a byte order mark and CRLF.
    user.set_secret("later", {"GITHUB_ID": f"{GITHUB_ID}\n", "scoring_key": f"\ufeff{SCORING_KEY}\r\n"})
    user.wait_for_object("drun/r", lambda run: "auth.json that is not JSON" in str(run["status"]))
    assert dradar.state["requests"] == {}

    user.set_secret("wrong", {"OPENAI_API_KEY": f"{MODEL_KEY}\n"})
    assert user.wait_for_run()[0]["score"] == 1


@pytest.mark.default_tenant
def test_unknown_choices_list_valid_values_and_model_is_editable(user, dradar):
    user.apply_run("library", library="deepsw")
    user.apply_run("harness", harness="codx")
    user.apply_run(model="gpt-nine")
    assert "deepswe (15 of 15" in user.wait_for_condition("drun/library", "Halted", "UnknownLibrary")["message"]
    assert "codex, codex-toolkit" in user.wait_for_condition("drun/harness", "Blocked", "UnknownHarness")["message"]
    assert "gpt-6.1-sol, gpt-5.5" in user.wait_for_condition("drun/r", "Halted", "UnknownModel")["message"]
    assert "recommendation" not in dradar.state["requests"]

    user.patch_spec(model="gpt-5.5", effort="medium")
    assert user.wait_for_run()[0]["score"] == 1
    assert [(agent["model"], agent["effort"]) for agent in dradar.state["agents"]] == [("gpt-5.5", "medium")]


def test_image_pull_failure_blocks_run(user, dradar, installation):
    image = f"{installation.values['images']['sidecar'].partition('@')[0]}@sha256:{'0' * 64}"
    dradar.update_settings(image=image)
    user.apply_run()
    message = user.wait_for_condition("drun/r", "Blocked", "ImagePullFailed")["message"]
    assert image in message
    assert "imagePullSecrets" in message
    assert dradar.started_tasks == []


def test_unschedulable_run_continues_after_pod_spec_edit(user, dradar):
    user.apply_run(pod={"resources": {"requests": {"cpu": 4000}}})
    message = user.wait_for_condition("drun/r", "Blocked", "Unschedulable")["message"]
    assert "Insufficient cpu" in message
    assert "spec.pod" in message
    assert dradar.started_tasks == []

    user.patch_spec(pod=None)
    assert user.wait_for_run()[0]["score"] == 1


@pytest.mark.thorough
@pytest.mark.exclusive
def test_unreachable_api_halts_run_until_resumed(user, dradar, upgrade_chart, installation):
    upgrade_chart(dradar={"apiUrl": "https://127.0.0.1:9"})
    user.apply_run()
    message = user.wait_for_condition("drun/r", "Halted", "DRadarUnreachable")["message"]
    assert "dradar.apiUrl" in message
    assert "kubectl dradar resume r" in message
    assert user.run_kubectl("dradar", "status", "r", "--watch", check=False).returncode == 1

    installation.install_chart()
    assert dradar.started_tasks == []
    user.run_kubectl("dradar", "resume", "r")
    assert user.wait_for_run()[0]["score"] == 1
