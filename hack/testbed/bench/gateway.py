"""The latency that the gateway adds to a streamed response, and the sidecar's peak memory, in a real Pod."""

import json
from pathlib import Path

from dradar_operator.api.meta import API_VERSION
from testbed.bench import stream_timer
from testbed.bench.context import POD_REQUESTS, BenchmarkContext, Metrics, read_peak_rss_mb
from testbed.eval_client import MODEL

_SCRIPT_PATH = "/dradar-agent/stream_timer.py"


def measure_gateway_overhead(context: BenchmarkContext) -> Metrics:
    harness_spec = {
        "cli": "stream-timer",
        "install": "true",
        "files": {_SCRIPT_PATH: Path(stream_timer.__file__).read_text()},
        "executable": "/usr/bin/python3",
        "args": [_SCRIPT_PATH, "{gateway}", "{key}", "{model}"],
        "gateway": {},
    }
    context.user.apply_manifest(
        {"apiVersion": API_VERSION, "kind": "DRadarHarness", "metadata": {"name": "timer"}, "spec": harness_spec}
    )
    with context.open_eval_client() as eval_client:
        # This verifier writes no reward, so the Pod is retained and its sidecar can be inspected afterwards.
        eval_client.add_task("streams", test="true")
        model = MODEL | {"baseUrl": f"http://127.0.0.1:{stream_timer.PORT}/v1"}
        eval_client.start_eval(
            "timer", models=[model], keepFailedPodSeconds=600, pod={"resources": {"requests": POD_REQUESTS}}
        )
        context.wait_for_completion()
        added_latencies: Metrics = json.loads(
            (eval_client.download_evidence() / "tasks/e-1/jobs/agent.stdout").read_bytes()
        )
        sidecar_rss_mb = read_peak_rss_mb(context.namespace_admin, "e-1", "--container=sidecar")
    return {"sidecar_rss_mb": sidecar_rss_mb, "gateway_added_ms": max(added_latencies.values())} | added_latencies
