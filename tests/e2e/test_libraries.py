"""Each DRadar library, task image and Codex installation method, in real containers."""

import base64
import hashlib
import json
import time

import pytest

from fakes.environments import SUPERSEDED_IMAGE
from fakes.libraries import build_pompeii_package
from testbed.installation import FAKES_NAMESPACE
from testbed.namespace_client import get_true_condition
from testbed.process import wait_until


def read_jobs(task_directory):
    return json.loads((task_directory / "jobs.json").read_text())


def build_recommendation(uid, home, **runtime):
    """Return a recommendation for /app, which only root can write to in the fake's image."""
    return {
        "task": {"benchmark": "test", "task_id": "imported", "task_content_hash": "0", "image": SUPERSEDED_IMAGE},
        "library": "tb4",
        "statement": "Write /app/answer.",
        "project_dir": "/app",
        "runtime": {"execution_user": {"uid": uid, "gid": uid}, "home": home, "skip_git_repo_check": True, **runtime},
        "collect": {"command": None, "declared": ["/app/answer"]},
    }


@pytest.mark.default_tenant
def test_terminal_bench_task_uses_declared_runtime_and_makes_no_commit(user, dradar, download_evidence):
    dradar.update_settings(api_variant="angle")
    user.apply_run(library="tb4", total=3, concurrency=3)
    assert [task["score"] for task in user.wait_for_run()] == [1, 1, 1]
    declared = {task["spec"]["title"]: task["spec"]["environment"] for task in user.list_objects("dtask")}
    assert (declared["tb-nobody"]["uid"], declared["tb-nobody"]["home"]) == (65534, "/tmp")
    assert [declared[task]["workdir"] for task in ("tb-nested", "tb-root")] == ["/srv/shop/backend", "/"]

    jobs = read_jobs(download_evidence(user, "r-1"))
    assert jobs["agent"]["argv"][-2:] == ["--skip-git-repo-check", "-"]
    assert "commit-1" not in jobs


def test_execution_image_runs_and_observed_identity_is_uploaded(user, dradar, download_evidence):
    dradar.update_settings(preparation={"commands": ["exit 1"]})
    user.apply_run()
    assert user.wait_for_run()[0]["score"] == 1
    metadata, image = (
        dradar.state["submissions"][0]["metadata"],
        user.get_object("dtask/r-1")["spec"]["environment"]["image"],
    )
    assert metadata["execution_environment"]["image"] == image != metadata["task"]["image"] == SUPERSEDED_IMAGE
    task_directory = download_evidence(user, "r-1")
    observed = json.loads((task_directory / "execution/execution-environment.json").read_text())
    assert observed["runtime"] == {"cwd": "/app", "gid": 0, "home": "/root", "uid": 0}
    assert "prepare-image-1" not in read_jobs(task_directory)


def test_wrong_config_digest_starts_no_agent(user, dradar):
    dradar.update_settings(image_id="sha256:" + "0" * 64)
    user.apply_run()
    assert (
        "rejects the container: Id is sha256:"
        in user.wait_for_condition("dtask/r-1", "Halted", "ImageUnfit")["message"]
    )
    assert dradar.started_tasks == []


@pytest.mark.default_tenant
def test_unwritable_project_directory_starts_no_agent(user, dradar):
    dradar.update_settings(recommendation=build_recommendation(uid=65534, home="/tmp"))
    user.apply_run(library="tb4")
    assert "uid 65534 cannot write to /app" in user.wait_for_condition("dtask/r-1", "Halted", "ImageUnfit")["message"]
    assert dradar.started_tasks == []


@pytest.mark.default_tenant
def test_preparation_commands_run_when_image_check_fails(user, dradar):
    preparation = {"commands": ["touch /tmp/prepared"], "verify_python_command": "test -e /tmp/prepared"}
    recommendation = build_recommendation(uid=0, home="/root", preparation=preparation)
    dradar.update_settings(recommendation=recommendation, command="cp /tmp/prepared /app/answer")
    user.apply_run(library="tb4")
    wait_until(lambda: dradar.uploaded_tasks, "the upload")
    assert "/app/answer" in dradar.state["submissions"][0]["files"]


@pytest.mark.default_tenant
def test_science_distinguishes_absent_answer_from_read_error_and_recaptures(user, dradar, download_evidence):
    dradar.update_settings(api_variant="nested")
    user.apply_run(library="science", total=3, concurrency=3)
    solved, absent, unreadable = user.wait_for_run()
    assert (solved["score"], absent["score"], unreadable.get("score")) == (1, 0, None)
    assert unreadable["state"] == "Halted:CaptureFailed"
    assert "not_found" in next(download_evidence(user, "r-2").rglob("collection.json")).read_text()
    assert dradar.uploaded_tasks == ["science-absent", "science-solved"]

    user.run_kubectl("exec", "r-3", "--", "rm", "/root/results/value.txt")
    user.run_kubectl("dradar", "recapture", "r-3")
    user.wait_for_condition("dtask/r-3", "Complete", "Graded")
    jobs = read_jobs(download_evidence(user, "r-3"))
    assert (jobs["capture-1"]["exitCode"], jobs["capture-2"]["exitCode"]) == (1, 0)
    assert len(dradar.started_tasks) == 3


def test_pompeii_waits_for_authorized_input_package(user, dradar, installation):
    user.apply_run(library="pompeii")
    assert "spec.inputs" in user.wait_for_condition("drun/r", "Halted", "InputsMissing")["message"]

    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    user.apply_manifest(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "inputs"}, "spec": claim}
    )
    user.start_pod("loader", installation.values["images"]["sidecar"], ["sleep", "600"], claim="inputs")

    def write_input_package(content):
        script = "base64 -d >/claim/p.tar.gz"
        user.run_kubectl("exec", "-i", "loader", "--", "sh", "-c", script, input=base64.b64encode(content).decode())

    corrupt_package = build_pompeii_package()[:-1] + b"x"
    write_input_package(corrupt_package)
    user.patch_spec(inputs={"claimName": "inputs", "path": "p.tar.gz"})
    assert (
        hashlib.sha256(corrupt_package).hexdigest()
        in user.wait_for_condition("drun/r", "Blocked", "InputsMissing")["message"]
    )
    assert dradar.started_tasks == []

    write_input_package(build_pompeii_package())
    assert user.wait_for_run()[0]["score"] == 1
    task = dradar.state["submissions"][0]["metadata"]["task"]
    assert (len(task), "source_commit" in task) == (6, False)


@pytest.mark.parametrize(
    ("library", "image", "harness", "node_source"),
    [
        pytest.param("tb4", None, "codex", "from the image", id="npm-without-root"),
        pytest.param("tb4", "no-node", "codex", "from an archive", id="node-without-root"),
        pytest.param("deepswe", "no-node", "codex", "from packages", id="node-with-root", marks=pytest.mark.thorough),
        pytest.param("tb4", "no-node", "codex-toolkit", "nowhere", id="toolkit-needs-no-node"),
    ],
)
@pytest.mark.default_tenant
def test_codex_is_installed(user, dradar, download_evidence, library, image, harness, node_source):
    mirror = {"type": "ExternalName", "externalName": f"fakes.{FAKES_NAMESPACE}.svc.cluster.local"}
    user.apply_manifest({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "fakes"}, "spec": mirror})
    dradar.update_settings(image=image, execution_environment=False)
    user.apply_run(library=library, harness=harness)
    (task,) = user.wait_for_run()
    assert (task["score"], bool(task["cliVersion"])) == (1, True)

    jobs = download_evidence(user, "r-1") / "jobs"
    assert ("node: absent" in (jobs / "check-image.stdout").read_text()) == (node_source != "from the image")
    assert (jobs / "install.stdout").exists() == (node_source != "nowhere")
    assert any("Setting up nodejs" in file.read_text() for file in jobs.iterdir()) == (node_source == "from packages")


@pytest.mark.default_tenant
def test_image_without_ca_roots_starts_no_agent_and_keeps_failed_pod(user, dradar, download_evidence):
    dradar.update_settings(image="no-roots", execution_environment=False)
    user.apply_run(keepFailedPodSeconds=10)
    assert "system_roots_missing" in user.wait_for_condition("dtask/r-1", "Halted", "CaPreflightFailed")["message"]
    user.patch_spec(suspend=True)  # otherwise the run replaces the task
    assert user.run_kubectl("exec", "r-1", "--", "echo", "alive").stdout == "alive\n"
    assert (
        json.loads(next(download_evidence(user, "r-1").rglob("CA_PREFLIGHT.json")).read_text())["ready_for_model_start"]
        is False
    )
    user.wait_for_no_pods()
    assert dradar.started_tasks == []
    assert (
        get_true_condition(user.get_object("drun/r"), "Complete"),
        user.get_object("dtask/r-1")["status"]["unstarted"],
    ) == ({}, True)


def test_chatgpt_login_must_outlast_task_and_omits_refresh_token(user, dradar):
    def build_login(seconds):
        def build_jwt(**claims):
            return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.fake"

        tokens = {
            "id_token": build_jwt(email="a@example.invalid"),
            "access_token": build_jwt(exp=int(time.time()) + seconds),
        }
        return {"auth.json": json.dumps({"tokens": {**tokens, "refresh_token": "rt-single-use", "account_id": "a"}})}

    dradar.update_settings(hold=True)
    user.set_secret("my-codex", build_login(3600))
    user.apply_run()
    assert "codex login" in user.wait_for_condition("drun/r", "Blocked", "LoginExpiring")["message"]

    user.set_secret("my-codex", build_login(86400))
    dradar.wait_for_held_agents(1)
    pod_login = json.loads(user.run_kubectl("exec", "r-1", "--", "cat", "/dradar-agent/codex-home/auth.json").stdout)
    assert pod_login["tokens"]["refresh_token"] == ""
    dradar.release_agents()
    assert user.wait_for_run()[0]["score"] == 1
