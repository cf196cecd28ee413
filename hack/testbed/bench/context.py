"""The clients and measurement functions that the benchmark's parts share."""

import contextlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from testbed.eval_client import MODEL, EvalClient
from testbed.installation import OPERATOR_NAMESPACE, RELEASE, Installation, apply_objects
from testbed.namespace_client import Json, NamespaceClient
from testbed.process import Argument, ToolingError

NAMESPACE = "dradar-bench"
# All compared Pods have these requests. With the defaults, a small machine could run only one Pod at a time.
POD_REQUESTS = {"cpu": "10m"}
MODEL_FLAGS = (f"--model={MODEL['name']}", f"--base-url={MODEL['baseUrl']}", "--unpriced")

_FLOW_SCHEMA_NAME = "dradar-bench"

Metrics = dict[str, float]


class BenchmarkContext:
    """An installation and a namespace to measure in.

    Measured commands run as `user`, who has only the `edit` role. Set-up and inspection use the admin clients, whose
    requests `count_api_requests` excludes.
    """

    def __init__(self, installation: Installation, temporary_directory: Path) -> None:
        self.installation = installation
        self.cluster = cluster = installation.cluster
        self._temporary_directory = temporary_directory
        self.task_image = installation.publish_image("fake-task", "full")
        self.operator_admin = NamespaceClient(cluster, OPERATOR_NAMESPACE)
        self.namespace_admin = NamespaceClient(cluster, NAMESPACE)
        installation.create_user_namespace(NAMESPACE)
        user_kubeconfig = installation.create_editor_kubeconfig(NAMESPACE, temporary_directory)
        self.user = NamespaceClient(replace(cluster, kubeconfig=user_kubeconfig), NAMESPACE)
        apply_objects(cluster, [_build_flow_schema()])

    def allocate_path(self) -> Path:
        """Return an unused temporary path, without creating it."""
        return self._temporary_directory / secrets.token_hex(4)

    def create_eval_client(self, tasks_directory: Path | None = None) -> EvalClient:
        return EvalClient(self.user, tasks_directory or self.allocate_path(), self.task_image)

    @contextlib.contextmanager
    def clean_up_campaigns(self) -> Iterator[None]:
        """On exit, delete the namespace's campaigns and wait until their Pods are deleted."""
        try:
            yield
        finally:
            self.namespace_admin.run_kubectl("delete", "dradarruns,dradarevals,dradarevolutions", "--all")
            self.namespace_admin.wait_for_no_pods()

    @contextlib.contextmanager
    def open_eval_client(self, tasks_directory: Path | None = None) -> Iterator[EvalClient]:
        """Yield an EvalClient, and delete its campaigns on exit."""
        with self.clean_up_campaigns():
            yield self.create_eval_client(tasks_directory)

    def wait_for_completion(self, campaign: str = "deval/e") -> None:
        self.user.run_kubectl("wait", campaign, "--for=condition=Complete", "--timeout=600s")

    def time_command(self, *arguments: Argument) -> float:
        """Run `kubectl dradar` and return its duration in seconds. Raises ToolingError if it fails."""
        start = time.monotonic()
        self.user.cluster.run_kubectl("dradar", "--namespace", NAMESPACE, *arguments)
        return time.monotonic() - start

    def require_passed_count(self, expected_count: int) -> None:
        if (status := self.namespace_admin.get_object("deval/e")["status"])["passed"] != expected_count:
            raise ToolingError(f"expected {expected_count} passed trials, got status {json.dumps(status)}")

    def count_api_requests(self) -> float:
        """Return the API server's cumulative count of requests from the operator and `user`."""
        metrics = self.cluster.run_kubectl("get", "--raw", "/metrics").stdout
        pattern = rf'^apiserver_flowcontrol_dispatched_requests_total{{flow_schema="{_FLOW_SCHEMA_NAME}".*}} (\S+)$'
        return sum(map(float, re.findall(pattern, metrics, re.MULTILINE)))

    def read_operator_cpu_seconds(self) -> float:
        stat = self.operator_admin.run_kubectl("exec", f"deployment/{RELEASE}", "--", "cat", "/proc/1/stat").stdout
        fields = stat.split()
        # Fields 14 and 15 of proc_pid_stat(5) are utime and stime, in clock ticks.
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def format_metrics(metrics: Metrics) -> str:
    return ", ".join(f"{name} {round(value, 3):g}" for name, value in metrics.items())


def get_agent_interval(task: Json) -> tuple[float, float]:
    """Return the Unix times at which the task's agent started and ended."""
    started, ended = (datetime.fromisoformat(task["status"]["agent"][key]) for key in ("startedAt", "endedAt"))
    return started.timestamp(), ended.timestamp()


def read_peak_rss_mb(client: NamespaceClient, *exec_target: str) -> float:
    """Return the peak resident set size of PID 1 in the container that `kubectl exec <exec_target>` selects."""
    status = client.run_kubectl("exec", *exec_target, "--", "cat", "/proc/1/status").stdout
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _build_flow_schema() -> Json:
    """Return a FlowSchema that makes the API server count the operator's and the user's requests separately."""
    groups = [f"system:serviceaccounts:{namespace}" for namespace in (OPERATOR_NAMESPACE, NAMESPACE)]
    rule = {
        "subjects": [{"kind": "Group", "group": {"name": group}} for group in groups],
        "resourceRules": [
            {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}
        ],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    }
    return {
        "apiVersion": "flowcontrol.apiserver.k8s.io/v1",
        "kind": "FlowSchema",
        "metadata": {"name": _FLOW_SCHEMA_NAME},
        # Service accounts have this priority level by default, so the schema does not change their throttling.
        "spec": {"matchingPrecedence": 8000, "priorityLevelConfiguration": {"name": "workload-low"}, "rules": [rule]},
    }
