"""A DRadarRun's time outside its agent. The agent is real Codex; DRadar, its helper and the model are fakes."""

import time
from statistics import median

from testbed.bench.context import BenchmarkContext, Metrics, get_agent_interval
from testbed.fake_services import FakeServices
from testbed.process import ToolingError

# A bundle, including its logs, may have at most 95 MB.
BUNDLE_BYTES = 94_500_000
_LARGE_RESULT_COMMAND = (
    f"mkdir -p results; echo 6.674e-11 >results/value.txt; head -c {BUNDLE_BYTES} /dev/urandom >results/data"
)


def measure_run_overhead(context: BenchmarkContext, repeat_count: int) -> Metrics:
    cases = {
        "run_toolkit_s": ("codex-toolkit", None),
        "run_npm_s": ("codex", None),
        "run_large_bundle_s": ("codex-toolkit", _LARGE_RESULT_COMMAND),
    }
    _time_overhead(context, *cases["run_toolkit_s"])  # warm-up: pulls the images
    samples = [{key: _time_overhead(context, *case) for key, case in cases.items()} for _ in range(repeat_count)]
    return {key: median(sample[key] for sample in samples) for key in cases}


def _time_overhead(context: BenchmarkContext, harness: str, agent_command: str | None) -> float:
    """Return the seconds from `kubectl apply` to the grade of a single task, minus the agent's duration."""
    fakes = FakeServices(context.cluster)
    fakes.reset_state()
    fakes.update_settings(recommend=["science-solved"], command=agent_command)
    with context.clean_up_campaigns():
        start = time.monotonic()
        context.user.apply_run(harness=harness, library="science")
        context.wait_for_completion("drun/r")
        seconds, task = time.monotonic() - start, context.namespace_admin.get_object("dtask/r-1")
        if agent_command:
            _require_large_bundle(context, task["status"]["radar"]["bundle"])
    if task["status"].get("score") != 1:
        raise ToolingError(f"expected score 1, got status {task['status']}")
    agent_start, agent_end = get_agent_interval(task)
    return seconds - (agent_end - agent_start)


def _require_large_bundle(context: BenchmarkContext, path: str) -> None:
    context.time_command("evidence", "r-1", "--to", evidence_directory := context.allocate_path())
    if (size := (evidence_directory / path).stat().st_size) < BUNDLE_BYTES:
        raise ToolingError(f"expected a bundle of at least {BUNDLE_BYTES} bytes, got {size}")
