"""The administrator's controls: quotas, scheduling, registry mirrors, metrics and RBAC."""

import json

import pytest

from testbed.installation import OPERATOR_NAMESPACE, OPERATOR_PODS, RELEASE
from testbed.namespace_client import get_stage
from testbed.process import wait_until

OPERATOR_SERVICE_ACCOUNT = f"system:serviceaccount:{OPERATOR_NAMESPACE}:{RELEASE}"


def is_allowed(user, subject, *action):
    return user.run_kubectl("auth", "can-i", *action, "--as", subject, check=False).stdout.strip() == "yes"


def can_operator(user, *action):
    return is_allowed(user, OPERATOR_SERVICE_ACCOUNT, *action)


@pytest.mark.thorough
@pytest.mark.exclusive
def test_large_run_does_not_starve_small_run_and_quotas_reload(create_user, dradar, set_agent_quotas):
    large, small = create_user(), create_user()
    set_agent_quotas(agents=2)
    dradar.update_settings(hold=True)
    large.apply_run(total=10000, concurrency=1000, model="gpt-6.1-sol")
    dradar.wait_for_held_agents(2)
    small.apply_run(total=5, concurrency=5, model="gpt-5.5")
    small.wait_for_stage("r-1", "Ready")
    large.wait_for_objects("dtask", lambda tasks: "Ready" in map(get_stage, tasks))
    assert "2 agents" in small.wait_for_condition("drun/r", "Blocked", "AgentLimit")["message"]
    assert len(large.list_objects("pods")) <= 3

    dradar.release_agents(count=1)
    small.wait_for_stage("r-1", "Running")
    assert dradar.state["peak_in_flight"] == 2

    set_agent_quotas(agents=4, namespaces={large.namespace: 1})
    small.wait_for_object("drun/r", lambda run: run["status"]["running"] == 3)
    assert large.get_object("drun/r")["status"]["running"] == 1


def test_resource_quota_blocks_run_until_deleted(user, dradar):
    user.run_kubectl("create", "quota", "none", "--hard=pods=0")
    user.wait_for_object("resourcequota/none", lambda quota: quota["status"])
    user.apply_run()
    assert "exceeded quota: none" in user.wait_for_condition("drun/r", "Blocked", "QuotaExceeded")["message"]
    user.run_kubectl("delete", "quota", "none")
    assert user.wait_for_run()[0]["score"] == 1


@pytest.mark.own_node
@pytest.mark.thorough
def test_scheduling_settings_and_extended_resources_reach_pod(user, dradar):
    node = user.list_objects("nodes")[0]["metadata"]["name"]
    gpu = json.dumps({"status": {"capacity": {"example.com/gpu": "1"}, "allocatable": {"example.com/gpu": "1"}}})
    user.run_kubectl("patch", "node", node, "--subresource=status", "--type=merge", "-p", gpu)
    user.apply_manifest(
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}, "value": -1}
    )
    user.apply_manifest(
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "plain"}, "handler": "runc"}
    )
    node_term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    toleration = {"key": "gpu", "operator": "Exists"}
    copied_fields = {
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [node_term]}}
        },
        "priorityClassName": "low",
        "runtimeClassName": "plain",
    }
    pod = {"nodeSelector": {"kubernetes.io/hostname": node}, "tolerations": [toleration], "imagePullSecrets": ["pull"]}
    dradar.update_settings(hold=True)
    user.apply_run(
        total=2, concurrency=2, pod={**copied_fields, **pod, "resources": {"limits": {"example.com/gpu": 1}}}
    )

    dradar.wait_for_held_agents(1)
    assert "Insufficient example.com/gpu" in user.wait_for_condition("drun/r", "Blocked", "Unschedulable")["message"]
    spec = user.get_object("pod/r-1")["spec"]
    assert copied_fields.items() <= spec.items()
    assert (spec["nodeSelector"]["kubernetes.io/hostname"], spec["imagePullSecrets"]) == (node, [{"name": "pull"}])
    assert toleration in spec["tolerations"]
    dradar.update_settings(hold=False)
    assert [task["score"] for task in user.wait_for_run()] == [1, 1]


@pytest.mark.own_node
@pytest.mark.thorough
def test_scheduling_gate_time_does_not_count_toward_time_limit(user, dradar):
    """An admission policy replaces Kueue's webhook: it adds a scheduling gate to each Pod with the queue label."""
    gate = 'Object{spec: Object.spec{schedulingGates: [Object.spec.schedulingGates{name: "example.com/queue"}]}}'
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {
            "resourceRules": [pods],
            "objectSelector": {"matchLabels": {"kueue.x-k8s.io/queue-name": "q"}},
        },
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": gate}}],
        "reinvocationPolicy": "Never",
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1beta1", "metadata": {"name": "queue"}}
    user.apply_manifest({**common, "kind": "MutatingAdmissionPolicy", "spec": policy})
    user.apply_manifest({**common, "kind": "MutatingAdmissionPolicyBinding", "spec": {"policyName": "queue"}})
    dry_run = ("run", "probe", "--image=none", "--labels=kueue.x-k8s.io/queue-name=q", "--dry-run=server", "-ojson")
    wait_until(lambda: "schedulingGates" in user.run_kubectl(*dry_run, check=False).stdout, "the policy to apply")

    user.apply_run(timeLimitSeconds=5, pod={"queueName": "q"})
    user.wait_for_condition("drun/r", "Blocked", "Queued")
    assert user.run_kubectl("wait", "pod/r-1", "--for=condition=PodScheduled", "--timeout=6s", check=False).returncode
    user.run_kubectl("patch", "pod/r-1", "--type=json", "-p", '[{"op": "remove", "path": "/spec/schedulingGates"}]')
    assert user.wait_for_run()[0]["score"] == 1


@pytest.mark.thorough
@pytest.mark.exclusive
def test_registry_mirror_preserves_image_digest(user, dradar, upgrade_chart):
    user.apply_run("first")
    user.wait_for_run("first")
    original_image = user.get_object("dtask/first-1")["spec"]["environment"]["image"]
    registry, _, image_path = original_image.partition("/")
    upgrade_chart(taskPods={"registryMirrors": {"registry.invalid/tasks": registry}})
    dradar.update_settings(image=f"registry.invalid/tasks/{image_path}", hold=True)
    user.apply_run()
    dradar.wait_for_held_agents(1)
    assert user.get_object("pod/r-1")["spec"]["containers"][0]["image"] == original_image


def test_ttl_deletes_resources_and_keeps_evidence(user, admin):
    user.apply_run(ttlSecondsAfterFinished=2)
    path = user.wait_for_object("drun/r", lambda run: run.get("status"))["status"]["evidence"]["path"]
    for resource in ("drun", "dtask"):
        user.wait_for_objects(resource, lambda objects: not objects)
    task = admin.run_kubectl(
        "exec", f"deployment/{RELEASE}", "--", "cat", f"/evidence/{path}/tasks/r-1/task.json"
    ).stdout
    assert json.loads(task)["status"]["score"] == 1


@pytest.mark.exclusive
@pytest.mark.usefixtures("held_agent")
def test_metrics_and_logs_report_task_progress(user, admin, dradar):
    def read_metrics():
        path = f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/services/{RELEASE}:metrics/proxy/metrics"
        lines = admin.run_kubectl("get", "--raw", path).stdout.splitlines()
        return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines if line[0] != "#")}

    before, labels = read_metrics(), f'{{campaign="r",kind="DRadarRun",namespace="{user.namespace}"}}'
    assert before[f"dradar_agents_running{labels}"] == before[f"dradar_agent_slots{labels}"] == 1
    assert before["dradar_queue_seconds_count"] >= 1
    dradar.inject_fault("upload", status=422)
    dradar.release_agents()
    user.wait_for_run()
    after = read_metrics()
    for name in ("dradar_upload_attempts_total", 'dradar_halts_total{kind="DRadarTask",reason="UploadRejected"}'):
        assert after[name] - before.get(name, 0) == 1
    prefix = f'dradar_tasks{{namespace="{user.namespace}",'
    task_counts = {
        name.removeprefix(prefix): count for name, count in after.items() if name.startswith(prefix) and count
    }
    assert task_counts == {'stage="Uploading",state="Halted:UploadRejected"}': 1}

    execution_id = user.get_object("dtask/r-1")["spec"]["executionId"]
    records = map(json.loads, admin.run_kubectl("logs", f"deployment/{RELEASE}").stdout.splitlines())
    assert any("Stored" in record["message"] for record in records if record.get("executionId") == execution_id)


@pytest.mark.thorough
@pytest.mark.exclusive
def test_watch_namespaces_confines_operator_which_never_lists_secrets(create_user, admin, upgrade_chart, installation):
    watched, unwatched, revoked = create_user(), create_user(), create_user()
    assert can_operator(unwatched, "get", "secrets")
    assert not any(can_operator(watched, verb, "secrets") for verb in ("list", "watch"))
    assert not can_operator(watched, "create", "pods", "--subresource=exec")

    upgrade_chart(watchNamespaces=[revoked.namespace, watched.namespace])
    # The operator must keep serving one namespace after it loses access to another, even across a restart.
    revoked.run_kubectl("delete", "rolebinding", f"{RELEASE}-tasks")
    admin.run_kubectl("rollout", "restart", f"deployment/{RELEASE}")
    installation.wait_for_operator()
    assert not any(can_operator(unwatched, *action) for action in (("get", "secrets"), ("create", "pods")))
    unwatched.apply_run()
    watched.apply_run()
    assert watched.wait_for_run()[0]["score"] == 1
    assert "status" not in unwatched.get_object("drun/r")
    assert [
        pod["status"]["containerStatuses"][0]["restartCount"] for pod in admin.list_objects("pods", OPERATOR_PODS)
    ] == [0]


def test_edit_role_can_create_runs_but_not_tasks(user):
    user.run_kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")

    assert is_allowed(user, "editor", "create", "dradarruns")
    assert is_allowed(user, "editor", "patch", "dradarruns", "--subresource=scale")
    assert not is_allowed(user, "editor", "create", "dradartasks")
    assert not is_allowed(user, "editor", "patch", "dradartasks", "--subresource=status")
