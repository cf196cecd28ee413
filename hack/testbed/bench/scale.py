"""The cost of thousands of tasks to the real operator and API server. The node and the sidecars are simulated."""

import contextlib
import functools
import json
import time
from collections.abc import Iterator
from pathlib import Path

from fakes import sidecar
from testbed.bench import cli_latency, simulated_node
from testbed.bench.context import BenchmarkContext, Metrics, format_metrics, read_peak_rss_mb
from testbed.fault_injector import kill_containers
from testbed.installation import FAKES_NAMESPACE, OPERATOR_PODS, RELEASE, apply_objects, build_service_account
from testbed.namespace_client import Json, NamespaceClient, get_true_condition
from testbed.process import ToolingError, log_progress, wait_until

REPEAT_COUNT = 10
# Lets the operator flush its buffered status writes before the idle period begins.
SETTLE_SECONDS = 10
# Long enough to include one of the operator's periodic resyncs.
IDLE_SECONDS = 125
CAMPAIGN_TIMEOUT_SECONDS = 7200
AGENT_TIMEOUT_SECONDS = 600

_NODE_NAME = simulated_node.NAME
_CONTROL_PATH = f"/api/v1/namespaces/{FAKES_NAMESPACE}/pods/{_NODE_NAME}:{simulated_node.PORT}/proxy"


def measure_scalability(context: BenchmarkContext, task_count: int) -> Metrics:
    # The local node's volumes are tmpfs mounts, so the evidence counts against the operator's memory limit.
    context.installation.install_chart(overrides={"operator": {"resources": {"limits": {"memory": "3Gi"}}}})
    with _start_simulated_node(context):
        with _run_campaign(context, task_count // 10) as small_cpu_seconds:
            pass
        with _run_campaign(context, task_count) as large_cpu_seconds:
            read_operator_rss_mb = functools.partial(read_peak_rss_mb, context.operator_admin, f"deployment/{RELEASE}")
            metrics = _measure_idle_cost(context)
            metrics |= {
                f"scale_{name}_s": seconds for name, seconds in cli_latency.measure_read_commands(context).items()
            }
            rss_before_restart_mb = read_operator_rss_mb()
            metrics["recovery_s"] = _time_recovery(context, task_count // 10)
            metrics["operator_rss_mb"] = max(rss_before_restart_mb, read_operator_rss_mb())
            log_progress(format_metrics(metrics))
    return metrics | {
        "scale_cost_ratio": large_cpu_seconds / small_cpu_seconds,
        "operator_cpu_ms_per_task": 1000 * large_cpu_seconds,
    }


@contextlib.contextmanager
def _run_campaign(context: BenchmarkContext, task_count: int) -> Iterator[float]:
    """Run an evaluation until 90% of its tasks have finished and the rest are running. Complete it on exit.

    Yields the operator's CPU seconds per task.
    """
    running_count = task_count // 10
    with context.open_eval_client() as eval_client:
        for number in range(task_count // REPEAT_COUNT):
            eval_client.add_task(f"task-{number}")
        _hold_agents(context, task_count - running_count + 1)
        pod = {"nodeSelector": {_NODE_NAME: "true"}, "tolerations": [{"operator": "Exists"}]}
        initial_cpu_seconds, start = context.read_operator_cpu_seconds(), time.monotonic()
        eval_client.start_eval(
            "oracle", models=[], repeats=REPEAT_COUNT, concurrency=running_count, prefetch=0, pod=pod
        )
        context.user.run_kubectl(
            "wait",
            "deval/e",
            f"--for=jsonpath={{.status.passed}}={task_count - running_count}",
            f"--timeout={CAMPAIGN_TIMEOUT_SECONDS}s",
        )
        wait_until(
            lambda: _get_held_agents(context)["count"] == running_count,
            f"{running_count} running agents",
            AGENT_TIMEOUT_SECONDS,
        )
        cpu_seconds = (context.read_operator_cpu_seconds() - initial_cpu_seconds) / task_count
        log_progress(
            f"{task_count} simulated tasks: {time.monotonic() - start:.0f} s, {1000 * cpu_seconds:.1f} ms of CPU each"
        )
        yield cpu_seconds
        _hold_agents(context, task_count + 1)
        context.wait_for_completion()
        context.require_passed_count(task_count)


def _measure_idle_cost(context: BenchmarkContext) -> Metrics:
    """Return the operator's CPU use and the number of objects that it writes while no task changes."""

    def list_resource_versions() -> set[str]:
        output_flag = "--output=jsonpath={.items[*].metadata.resourceVersion}"
        return {
            version
            for resources in ("dradarevals,pods,events", "dradartasks")
            for version in context.namespace_admin.run_kubectl("get", resources, output_flag).stdout.split()
        }

    time.sleep(SETTLE_SECONDS)
    initial_versions, initial_cpu_seconds = list_resource_versions(), context.read_operator_cpu_seconds()
    time.sleep(IDLE_SECONDS)
    cpu_fraction = (context.read_operator_cpu_seconds() - initial_cpu_seconds) / IDLE_SECONDS
    return {"idle_cpu_percent": 100 * cpu_fraction, "idle_writes": len(list_resource_versions() - initial_versions)}


def _time_recovery(context: BenchmarkContext, running_count: int) -> float:
    """Return the seconds from SIGKILL until the operator has resumed every task, including the container restart."""
    (operator,) = context.operator_admin.list_objects("pods", OPERATOR_PODS)
    if operator["status"]["containerStatuses"][0]["restartCount"]:
        raise ToolingError("the operator restarted during the measurement")
    killed_at = time.time()
    kill_containers(operator["status"]["containerStatuses"])
    wait_until(
        lambda: _get_held_agents(context, killed_at)["count"] == running_count,
        "the operator to resume every running task",
        AGENT_TIMEOUT_SECONDS,
    )
    return float(_get_held_agents(context, killed_at)["last"] - killed_at)


def _hold_agents(context: BenchmarkContext, first_task_number: int) -> None:
    """Release all held agents, then hold the agents of the tasks numbered `first_task_number` and higher."""
    context.cluster.run_kubectl(
        "create", "--raw", f"{_CONTROL_PATH}/hold?from={first_task_number}", "-f", "-", input="{}"
    )


def _get_held_agents(context: BenchmarkContext, since: float = 0) -> Json:
    """Return the `count` of held agents that the operator requested after `since`, and the `last` request's time."""
    return dict(json.loads(context.cluster.run_kubectl("get", "--raw", f"{_CONTROL_PATH}/held?since={since}").stdout))


@contextlib.contextmanager
def _start_simulated_node(context: BenchmarkContext) -> Iterator[None]:
    (real_node,) = context.operator_admin.list_objects("nodes")
    labels = {key: real_node["metadata"]["labels"][key] for key in ("kubernetes.io/os", "kubernetes.io/arch")}
    pod_metadata = {"name": _NODE_NAME, "namespace": FAKES_NAMESPACE}
    # The operator's image contains neither module, so a ConfigMap provides both.
    source_files = {"simulated_node.py": Path(simulated_node.__file__), "fakes/sidecar.py": Path(sidecar.__file__)}
    sources = {file.name: file.read_text() for file in source_files.values()}
    items = [{"key": file.name, "path": path} for path, file in source_files.items()]
    command = ["python3", "/source/simulated_node.py", "/tmp"]
    container = {"name": _NODE_NAME, "image": context.installation.values["images"]["operator"], "command": command}
    container["readinessProbe"] = {"tcpSocket": {"port": simulated_node.PORT}, "periodSeconds": 1}
    container["volumeMounts"] = [{"name": "source", "mountPath": "/source"}]
    pod_spec = {"serviceAccountName": _NODE_NAME, "terminationGracePeriodSeconds": 0, "containers": [container]}
    pod_spec["volumes"] = [{"name": "source", "configMap": {"name": _NODE_NAME, "items": items}}]
    node_spec = {"taints": [{"key": _NODE_NAME, "effect": "NoSchedule"}]}
    objects: list[Json] = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": _NODE_NAME, "labels": labels | {_NODE_NAME: "true"}},
            "spec": node_spec,
        },
        *build_service_account(FAKES_NAMESPACE, _NODE_NAME, "ClusterRoleBinding", "cluster-admin"),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": pod_metadata, "data": sources},
        {"apiVersion": "v1", "kind": "Pod", "metadata": pod_metadata, "spec": pod_spec},
    ]
    apply_objects(context.cluster, objects)
    client = NamespaceClient(context.cluster, FAKES_NAMESPACE)
    try:
        client.wait_for_object(f"pod/{_NODE_NAME}", lambda pod: get_true_condition(pod, "Ready"))
        yield
    finally:
        client.run_kubectl("delete", "pod,configmap,serviceaccount,clusterrolebinding,node", _NODE_NAME)
