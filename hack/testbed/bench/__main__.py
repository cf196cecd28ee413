"""Measures the operator against Harbor's Kubernetes backend and bare Pods, on a local cluster."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from testbed import open_cluster
from testbed.bench import (
    cli_latency,
    evolution,
    gateway,
    harbor_comparison,
    image_pull,
    run_overhead,
    scale,
    small_files,
)
from testbed.bench.context import BenchmarkContext, Metrics, format_metrics
from testbed.entrypoint import exit_on_error
from testbed.installation import open_installation
from testbed.process import log_progress

# The keys are the values of --only.
PARTS: dict[str, Callable[[BenchmarkContext, argparse.Namespace], Metrics]] = {
    "race": lambda context, arguments: harbor_comparison.measure_throughput(context, arguments.runs),
    "gateway": lambda context, _: gateway.measure_gateway_overhead(context),
    "runs": lambda context, arguments: run_overhead.measure_run_overhead(context, arguments.runs),
    "files": lambda context, arguments: small_files.measure_file_transfer(context, arguments.runs),
    "evolution": lambda context, _: evolution.measure_evolution_round(context),
    "commands": lambda context, _: cli_latency.measure_commands(context),
    "pull": lambda context, _: image_pull.measure_pull_gaps(context),
    "scale": lambda context, arguments: scale.measure_scalability(context, arguments.tasks),
}


def run_parts(context: BenchmarkContext, arguments: argparse.Namespace) -> Metrics:
    """Run the selected parts in order, and return all of their metrics."""
    metrics: Metrics = {}
    for part in arguments.only or PARTS:
        part_metrics = {name: round(value, 3) for name, value in PARTS[part](context, arguments).items()}
        # Log each part at once, so that a later failure does not lose its metrics.
        log_progress(f"{part}: {format_metrics(part_metrics)}")
        metrics |= part_metrics
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/bench", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the metrics as one line of JSON")
    parser.add_argument("--only", action="append", choices=PARTS, help="run only this part; repeatable")
    parser.add_argument("--runs", type=int, default=3, help="repeat count of race, runs and files (default: 3)")
    parser.add_argument("--tasks", type=int, default=10_000, help="task count of the scale part (default: 10000)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error(f"--runs must be at least 1, got {arguments.runs}")
    if arguments.tasks < 100 or arguments.tasks % 100:
        parser.error(f"--tasks must be a positive multiple of 100, got {arguments.tasks}")
    with (
        exit_on_error(),
        open_cluster() as cluster,
        open_installation(cluster, extras=["toolbox", "embedder"]) as installation,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        metrics = run_parts(BenchmarkContext(installation, Path(temporary_directory)), arguments)
    table = "\n".join(f"{name:28}{value:g}" for name, value in metrics.items())
    print(json.dumps(metrics) if arguments.json else table)


if __name__ == "__main__":
    main()
