"""The throughput of the same oracle tasks on the operator and on Harbor, with bare Pods as the lower bound."""

import json
import time
from pathlib import Path
from statistics import median

from fakes.sample_tasks import SOLVE_COMMAND, write_sample_task
from testbed import harbor
from testbed.bench.context import NAMESPACE, POD_REQUESTS, BenchmarkContext, Metrics, format_metrics, get_agent_interval
from testbed.eval_client import MODEL
from testbed.installation import apply_objects
from testbed.process import ToolingError, log_progress

TASK_COUNT = 32
SLOT_COUNT = 8
LONG_TASK_SECONDS = 10


def measure_throughput(context: BenchmarkContext, repeat_count: int) -> Metrics:
    """Measure overhead with tasks that finish immediately, and slot utilization with longer tasks."""
    harbor.ensure_harbor()
    _time_bare_pods(context, 1)  # warm-up: pulls the image
    short = _measure_medians(context, 0, repeat_count)
    long = _measure_medians(context, LONG_TASK_SECONDS, repeat_count)
    codex = _measure_operator(context, _write_tasks(context, LONG_TASK_SECONDS), "codex")
    ideal_seconds = TASK_COUNT * LONG_TASK_SECONDS / SLOT_COUNT
    return {
        "throughput_vs_harbor": short["harbor_s"] / short["operator_s"],
        "throughput_vs_bare_pods": short["bare_pods_s"] / short["operator_s"],
        "slot_use": ideal_seconds / long["operator_s"],
        "harbor_slot_use": ideal_seconds / long["harbor_s"],
        "handoff_ms": long["handoff_ms"],
        "api_requests_per_task": max(short["requests_per_task"], long["requests_per_task"]),
        "api_requests_per_codex_task": codex["requests_per_task"],
    }


def time_harbor(context: BenchmarkContext, tasks_directory: Path, task_count: int) -> float:
    """Return the seconds that Harbor takes for the tasks. Raises ToolingError unless `task_count` trials pass."""
    start = time.monotonic()
    rewards = harbor.run_oracle(context.cluster, NAMESPACE, tasks_directory, context.allocate_path(), SLOT_COUNT)
    seconds = time.monotonic() - start
    if list(rewards.values()) != [{"reward": 1}] * task_count:
        raise ToolingError(f"expected {task_count} Harbor trials with reward 1, got {json.dumps(rewards)}")
    context.namespace_admin.wait_for_no_pods()
    return seconds


def _write_tasks(context: BenchmarkContext, task_seconds: int) -> Path:
    tasks_directory = context.allocate_path()
    for index in range(TASK_COUNT):
        write_sample_task(
            tasks_directory / f"task-{index}",
            context.task_image,
            solve=f"sleep {task_seconds}; {SOLVE_COMMAND}",
            environment=harbor.TASK_ENVIRONMENT_TOML,
        )
    return tasks_directory


def _measure_medians(context: BenchmarkContext, task_seconds: int, repeat_count: int) -> Metrics:
    """Alternate between the runners `repeat_count` times, and return the median of each metric."""
    tasks_directory = _write_tasks(context, task_seconds)
    samples = []
    for _ in range(repeat_count):
        sample = _measure_operator(context, tasks_directory)
        sample["harbor_s"] = time_harbor(context, tasks_directory, TASK_COUNT)
        if task_seconds == 0:
            sample["bare_pods_s"] = _time_bare_pods(context, TASK_COUNT)
        log_progress(f"{TASK_COUNT} tasks of {task_seconds} s: {format_metrics(sample)}")
        samples.append(sample)
    return {name: median(sample[name] for sample in samples) for name in samples[0]}


def _measure_operator(context: BenchmarkContext, tasks_directory: Path, harness: str = "oracle") -> Metrics:
    with context.open_eval_client(tasks_directory) as eval_client:
        initial_request_count, start = context.count_api_requests(), time.monotonic()
        eval_client.start_eval(
            harness,
            models=[] if harness == "oracle" else [MODEL],
            concurrency=SLOT_COUNT,
            pod={"resources": {"requests": POD_REQUESTS}},
        )
        context.wait_for_completion()
        seconds = time.monotonic() - start
        request_count = context.count_api_requests() - initial_request_count
        context.require_passed_count(TASK_COUNT)
        intervals = map(get_agent_interval, context.namespace_admin.list_objects("dradartasks"))
        agent_starts, agent_ends = map(sorted, zip(*intervals, strict=True))
    # After the first SLOT_COUNT agents, the nth agent to start takes the slot of the nth agent to end.
    gaps = [start - end for start, end in zip(agent_starts[SLOT_COUNT:], agent_ends, strict=False)]
    return {"operator_s": seconds, "handoff_ms": 1000 * median(gaps), "requests_per_task": request_count / TASK_COUNT}


def _time_bare_pods(context: BenchmarkContext, pod_count: int) -> float:
    """Return the seconds to run `pod_count` empty Pods at once: the lower bound for any runner with a Pod per task."""
    container = {
        "name": "task",
        "image": context.task_image,
        "command": ["true"],
        "resources": {"requests": POD_REQUESTS},
    }
    spec = {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": [container]}
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"bare-{index}", "namespace": NAMESPACE}, "spec": spec}
        for index in range(pod_count)
    ]
    start = time.monotonic()
    apply_objects(context.cluster, pods)
    exit_condition = "--for=jsonpath={.status.containerStatuses[0].state.terminated.exitCode}=0"
    context.namespace_admin.run_kubectl("wait", "pods", "--all", exit_condition, "--timeout=300s")
    seconds = time.monotonic() - start
    context.namespace_admin.run_kubectl("delete", "pods", "--all")
    return seconds
