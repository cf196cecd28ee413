"""Under each infrastructure failure, an agent starts once, and its result is uploaded or its loss is recorded."""

import json
import shlex

import pytest

from testbed.installation import OPERATOR_PODS, RELEASE
from testbed.node import volumes
from testbed.node.cgroups import kill_container
from testbed.node.provider import restart_api_server
from testbed.process import wait_until

FIRST_TASK_ONLY = ["swe-01"]


def mark_thorough(value):
    return pytest.param(value, marks=pytest.mark.thorough)


def set_operator_replicas(admin, replicas):
    admin.run_kubectl("scale", f"deployment/{RELEASE}", f"--replicas={replicas}")
    wait_until(lambda: len(admin.list_objects("pods", OPERATOR_PODS)) == replicas, f"{replicas} operators")
    admin.run_kubectl("rollout", "status", f"deployment/{RELEASE}")


@pytest.fixture
def scale_operator(admin, create_user):
    yield lambda replicas: set_operator_replicas(admin, replicas)
    set_operator_replicas(admin, 1)


def remove_pod(user, pod, removal):
    if removal == "evicted":
        user.run_kubectl("delete", "poddisruptionbudget", "dradar-tasks")
        assert user.evict_pod(pod).returncode == 0
    else:
        user.run_kubectl(
            "delete", "pod", pod, "--wait=false", *(["--grace-period=0", "--force"] if removal == "forced" else [])
        )


def read_evidence_file(admin, path):
    return admin.run_kubectl(
        "exec", f"deployment/{RELEASE}", "--", "sh", "-c", f"cat /evidence/{path}", check=False
    ).stdout


def assert_graded_once(user, dradar):
    assert user.wait_for_run()[0]["score"] == 1
    assert dradar.started_tasks == dradar.uploaded_tasks == FIRST_TASK_ONLY
    user.wait_for_no_pods()


@pytest.mark.exclusive
@pytest.mark.usefixtures("held_agent")
def test_operator_killed(user, admin, dradar):
    admin.run_kubectl("delete", "pods", OPERATOR_PODS, "--grace-period=0", "--force")
    dradar.release_agents()
    assert_graded_once(user, dradar)


@pytest.mark.exclusive
def test_operator_unavailable_for_longer_than_agent_runs(user, dradar, scale_operator):
    dradar.update_settings(hold=True)
    user.apply_run(total=2, concurrency=2, timeLimitSeconds=12)
    dradar.wait_for_held_agents(2)
    scale_operator(0)
    dradar.release_agents(task="swe-01")
    # The sidecar stops the other agent at its time limit, without the operator.
    dradar.wait_for_held_agents(0)
    scale_operator(1)
    assert [task["agent"]["outcome"] for task in user.wait_for_run()] == ["Completed", "TimedOut"]
    assert dradar.started_tasks == dradar.uploaded_tasks == ["swe-01", "swe-02"]


@pytest.mark.exclusive
def test_two_operator_replicas_start_each_agent_once(user, dradar, scale_operator):
    scale_operator(2)
    user.apply_run(total=6, concurrency=3)
    assert [task["stage"] for task in user.wait_for_run()] == ["Graded"] * 6
    assert (
        dradar.started_tasks
        == dradar.uploaded_tasks
        == sorted(task["spec"]["title"] for task in user.list_objects("dtask"))
    )
    assert len(set(dradar.started_tasks)) == 6
    user.wait_for_no_pods()


@pytest.mark.own_node
@pytest.mark.usefixtures("held_agent")
def test_api_server_restarted(user, dradar):
    user.patch_spec(total=2)
    restart_api_server(user.cluster)
    dradar.update_settings(hold=False)
    assert [task["score"] for task in user.wait_for_run()] == [1, 1]
    assert dradar.started_tasks == dradar.uploaded_tasks == ["swe-01", "swe-02"]


@pytest.mark.own_node
@pytest.mark.usefixtures("held_agent")
def test_sidecar_killed(user, dradar):
    kill_container(user.get_object("pod/r-1")["status"]["initContainerStatuses"][-1]["containerID"])
    user.wait_for_object("pod/r-1", lambda pod: pod["status"]["initContainerStatuses"][-1]["restartCount"] == 1)
    dradar.release_agents()
    assert_graded_once(user, dradar)


@pytest.mark.parametrize("removal", [mark_thorough("deleted"), "evicted", mark_thorough("forced")])
@pytest.mark.parametrize("stage", [mark_thorough("Preparing"), "Ready"])
@pytest.mark.exclusive
def test_pod_lost_before_start_gate_is_replaced(user, admin, dradar, set_agent_quotas, stage, removal):
    harness_spec = admin.get_object("dharness/codex-toolkit")["spec"] | {
        "install": "sleep 2" if stage == "Preparing" else "true"
    }
    user.apply_resource("DRadarHarness", "custom", harness_spec)
    set_agent_quotas(agents=0)
    user.apply_run(harness="custom")
    user.wait_for_stage("r-1", stage)
    remove_pod(user, "r-1", removal)
    user.wait_for_object("dtask/r-1", lambda task: task["status"]["lostPods"] == 1)
    set_agent_quotas()
    assert_graded_once(user, dradar)


@pytest.mark.parametrize("removal", ["deleted", "evicted"])
@pytest.mark.usefixtures("held_agent")
def test_evicted_agent_result_is_saved_within_grace_period(user, dradar, download_evidence, removal):
    remove_pod(user, "r-1", removal)
    (task,) = user.wait_for_run()
    assert (task["agent"]["outcome"], task.get("score")) == ("Evicted", None)
    assert dradar.started_tasks == dradar.uploaded_tasks == FIRST_TASK_ONLY
    assert "diff --git" in next(download_evidence(user, "r-1").rglob("file-00000001")).read_text()
    user.wait_for_no_pods()


@pytest.mark.usefixtures("held_agent")
def test_force_deleted_pod_is_recorded_as_lost_and_not_replaced(user, dradar):
    remove_pod(user, "r-1", "forced")
    (task,) = user.wait_for_run()
    assert task["state"] in ("Halted:PodLost", "Halted:PodDeleted")
    assert task["agent"]["outcome"] in ("Unconfirmed", "Evicted")
    assert (dradar.started_tasks, dradar.uploaded_tasks) == (FIRST_TASK_ONLY, [])
    user.wait_for_no_pods()


@pytest.mark.parametrize("removal", [mark_thorough("deleted"), "evicted", "forced"])
@pytest.mark.usefixtures("held_agent")
def test_pod_lost_while_capturing(user, dradar, removal):
    slow_once = "[ -e /tmp/slept ] || sleep 4; touch /tmp/slept; cat"
    slow_commit = f"git config filter.slow.clean '{slow_once}' && echo '* filter=slow' >.git/info/attributes"
    user.run_kubectl("exec", "r-1", "--", "sh", "-c", f"cd /app && mkdir -p .git/info && {slow_commit}")
    dradar.release_agents()
    user.wait_for_stage("r-1", "Capturing")
    remove_pod(user, "r-1", removal)
    (task,) = user.wait_for_run()
    assert task["agent"]["outcome"] == "Completed"
    assert (task["state"].partition(":")[0], task.get("score")) == (
        ("Halted", None) if removal == "forced" else ("Complete", 1)
    )
    assert dradar.started_tasks == FIRST_TASK_ONLY


@pytest.mark.parametrize("removal", [mark_thorough("deleted"), mark_thorough("evicted"), "forced"])
@pytest.mark.default_tenant
def test_pod_lost_while_uploading_does_not_affect_result(user, dradar, removal):
    # With live progress on, the Pod stays until the upload is done.
    dradar.update_settings(progress=True)
    dradar.inject_fault("upload", status=503, retry_after=4)
    user.apply_run()
    user.wait_for_stage("r-1", "Uploading")
    remove_pod(user, "r-1", removal)
    assert_graded_once(user, dradar)


@pytest.mark.usefixtures("held_agent")
def test_disruption_budget_protects_running_agent_but_not_prefetched_pod(user):
    user.patch_spec(total=2)
    user.wait_for_stage("r-2", "Ready")
    assert "disruption budget" in user.evict_pod("r-1").stderr
    assert (
        user.get_object("pod/r-1")["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"]
        == "false"
    )
    assert user.evict_pod("r-2").returncode == 0


def test_task_container_out_of_memory(user, dradar, download_evidence):
    # On cgroup v1 the kernel kills one process, so the launcher gets the top OOM score. On v2 it kills them all.
    allocator = "import os\nfile = os.memfd_create('allocator')\nwhile True: os.write(file, bytes(1 << 24))"
    dradar.update_settings(command=f"echo 1000 >/proc/1/oom_score_adj; sleep 1; python3 -c {shlex.quote(allocator)}")
    user.apply_run(pod={"resources": {"limits": {"memory": "3Gi"}}})
    assert "limits.memory" in user.wait_for_condition("dtask/r-1", "Halted", "OutOfMemory")["message"]
    assert user.get_object("dtask/r-1")["status"]["agent"]["outcome"] == "Unconfirmed"
    assert "memfd_create" in (download_evidence(user, "r-1") / "jobs/agent.stdout").read_text()
    user.wait_for_no_pods()
    assert (dradar.started_tasks, dradar.uploaded_tasks) == (FIRST_TASK_ONLY, [])


@pytest.mark.own_node
@pytest.mark.usefixtures("held_agent")
def test_evidence_volume_full(user, admin, dradar):
    with volumes.fill_volume(admin.get_object(f"pvc/{RELEASE}")["spec"]["volumeName"]):
        dradar.release_agents()
        assert "No space left" in user.wait_for_condition("drun/r", "Blocked", "EvidenceStoreFailed")["message"]
        assert "deletionTimestamp" not in user.get_object("pod/r-1")["metadata"]
    assert_graded_once(user, dradar)


@pytest.mark.parametrize("target", ["campaign", "namespace"])
@pytest.mark.usefixtures("held_agent")
def test_deletion_during_run_saves_evidence(user, admin, dradar, target):
    path = user.get_object("drun/r")["status"]["evidence"]["path"]
    user.run_kubectl("delete", *(("drun", "r") if target == "campaign" else ("namespace", user.namespace)))
    user.wait_for_objects("dtask", lambda tasks: not tasks)
    user.wait_for_no_pods()
    assert json.loads(read_evidence_file(admin, f"{path}/tasks/r-1/task.json"))["status"]["agent"]["outcome"] in (
        "Stopped",
        "Evicted",
    )
    assert "diff --git" in read_evidence_file(admin, f"{path}/tasks/r-1/originals-1/*/file-00000001")
    assert dradar.started_tasks == FIRST_TASK_ONLY


@pytest.mark.exclusive
@pytest.mark.usefixtures("held_agent")
def test_helm_upgrade_during_run(user, admin, dradar, upgrade_chart):
    user.patch_spec(total=2)
    user.wait_for_stage("r-2", "Ready")
    previous_uid = admin.list_objects("pods", OPERATOR_PODS)[0]["metadata"]["uid"]
    upgrade_chart(taskPods={"graceSeconds": 200})
    assert admin.list_objects("pods", OPERATOR_PODS)[0]["metadata"]["uid"] != previous_uid
    dradar.update_settings(hold=False)
    assert [task["score"] for task in user.wait_for_run()] == [1, 1]
    assert dradar.started_tasks == dradar.uploaded_tasks == ["swe-01", "swe-02"]


@pytest.mark.exclusive
@pytest.mark.usefixtures("held_agent")
def test_helm_uninstall_releases_finalizers_and_keeps_evidence(user, admin, dradar, installation):
    path = user.get_object("drun/r")["status"]["evidence"]["path"]
    try:
        user.cluster.run_helm("uninstall", RELEASE, "--namespace", admin.namespace)
        assert dradar.started_tasks == dradar.uploaded_tasks == FIRST_TASK_ONLY
        user.run_kubectl("delete", "namespace", user.namespace, "--timeout=60s")
    finally:
        installation.install_chart()
    assert "diff --git" in read_evidence_file(admin, f"{path}/tasks/r-1/originals-1/*/file-00000001")


@pytest.mark.exclusive
@pytest.mark.usefixtures("held_agent")
def test_pod_deadline_stops_agent_without_operator(user, dradar, scale_operator):
    hours = user.get_object("pod/r-1")["spec"]["activeDeadlineSeconds"] / 3600
    assert hours == (1 + 2) + 2 + 6 + 24  # preparation and queueing, the agent, operator downtime, recapture
    scale_operator(0)
    user.run_kubectl("patch", "pod/r-1", "-p", '{"spec": {"activeDeadlineSeconds": 1}}')
    dradar.wait_for_held_agents(0)
    scale_operator(1)
    assert user.wait_for_run()[0]["agent"]["outcome"] == "Evicted"
    assert dradar.started_tasks == FIRST_TASK_ONLY
