"""Runs many tasks with real Codex under seeded random faults, then audits them against the fake services' records."""

import argparse
import contextlib
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from testbed import ToolingError, add_cluster_arguments, open_cluster
from testbed.audit import AuditReport, audit_runs, format_counts
from testbed.entrypoint import exit_on_error
from testbed.fake_services import FakeServices
from testbed.fault_injector import FaultInjector
from testbed.installation import MODEL_KEY, OPERATOR_NAMESPACE, RELEASE, open_installation
from testbed.namespace_client import NamespaceClient, get_true_condition
from testbed.node.provider import DockerFreeProvider
from testbed.process import log_progress
from testbed.providers import choose_provider

# A run executes each task at most once, and the fake library has 15 tasks.
MAX_TASKS_PER_RUN = 10
MAX_CONCURRENT_RUNS = 2
FAULT_INTERVAL_RANGE_SECONDS = (1, 7)
BASE_TIMEOUT_SECONDS = 300
TIMEOUT_PER_TASK_SECONDS = 30
FAULTS_PER_PROGRESS_LINE = 20


def _get_model_key(run_name: str) -> str:
    return f"{MODEL_KEY}-{run_name}"


def _advance_runs(user: NamespaceClient, pending_totals: dict[str, int]) -> bool:
    """Resume the runs that the circuit breaker halted, and start the next of `pending_totals` if there is capacity.

    `pending_totals` maps the name of each run that has not started to its task count. Returns whether work remains.
    """
    active_runs = [run for run in user.list_objects("dradarruns") if not get_true_condition(run, "Complete")]
    for run in active_runs:
        if get_true_condition(run, "Halted"):
            user.run_kubectl("dradar", "resume", run["metadata"]["name"], check=False)
    if pending_totals and len(active_runs) < MAX_CONCURRENT_RUNS:
        name, total = next(iter(pending_totals.items()))
        user.set_secret(name, {"OPENAI_API_KEY": _get_model_key(name)})
        user.apply_run(name, total=total, concurrency=2, modelSecret=name, keepFailedPodSeconds=0)
        del pending_totals[name]
        return True
    return bool(active_runs)


def _run_with_faults(injector: FaultInjector, task_count: int) -> Counter[str]:
    """Inject faults until `task_count` tasks have finished, and return the count of each fault."""
    pending_totals = {
        f"run{offset}": min(MAX_TASKS_PER_RUN, task_count - offset)
        for offset in range(0, task_count, MAX_TASKS_PER_RUN)
    }
    fault_counts: Counter[str] = Counter()
    timeout_seconds = BASE_TIMEOUT_SECONDS + TIMEOUT_PER_TASK_SECONDS * task_count
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        time.sleep(injector.rng.uniform(*FAULT_INTERVAL_RANGE_SECONDS))
        # The faults also make this loop's own requests fail.
        with contextlib.suppress(ToolingError):
            if not _advance_runs(injector.user, pending_totals):
                return fault_counts
            fault_counts[injector.inject_fault()] += 1
            injector.fakes.release_agents()
            if fault_counts.total() % FAULTS_PER_PROGRESS_LINE == 0:
                log_progress(f"{fault_counts.total()} faults, {len(injector.fakes.started_tasks)} agents started")
    raise ToolingError(f"the runs did not complete within {timeout_seconds} s")


def _audit_namespace(user: NamespaceClient, fakes: FakeServices) -> AuditReport:
    # A Pod that outlasts the timeout is reported as orphaned.
    with contextlib.suppress(ToolingError):
        user.wait_for_no_pods()
    with tempfile.TemporaryDirectory() as evidence_directory:
        for run in user.list_objects("dradarruns"):
            name = run["metadata"]["name"]
            user.run_kubectl("dradar", "evidence", name, "--to", Path(evidence_directory, name))
        tasks, pods = user.list_objects("dradartasks"), user.list_objects("pods")
        return audit_runs(tasks, pods, fakes.state, Path(evidence_directory), _get_model_key)


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/chaos", description=__doc__)
    parser.add_argument("--tasks", type=int, default=200, help="the number of tasks (default: 200)")
    parser.add_argument("--seed", type=int, default=1, help="determines the sequence of faults, but not their timing")
    add_cluster_arguments(parser)
    arguments = parser.parse_args()
    with (
        exit_on_error(),
        open_cluster(arguments.kubeconfig, arguments.registry, arguments.keep) as cluster,
        open_installation(cluster, keep=arguments.keep) as installation,
    ):
        user = NamespaceClient(cluster, f"dradar-chaos-{int(time.time())}")
        admin = NamespaceClient(cluster, OPERATOR_NAMESPACE)
        installation.create_user_namespace(user.namespace)
        fakes = FakeServices(cluster)
        fakes.reset_state()
        # By default the server repeats one task until it is graded, so a run would have only one agent at a time.
        fakes.update_settings(hold=True, selection="rotation")
        has_node_access = isinstance(choose_provider(arguments.kubeconfig, arguments.registry), DockerFreeProvider)
        injector = FaultInjector(user, admin, fakes, random.Random(arguments.seed), has_node_access)
        fault_counts = _run_with_faults(injector, arguments.tasks)
        admin.run_kubectl("scale", f"deployment/{RELEASE}", "--replicas=1")
        installation.wait_for_operator()
        report = _audit_namespace(user, fakes)
    print(f"faults: {format_counts(fault_counts)}")
    print(report)
    sys.exit(0 if report.is_clean else 1)


if __name__ == "__main__":
    main()
