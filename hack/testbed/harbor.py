"""Runs the real Harbor as a reference. It has a separate environment, to isolate its many dependencies."""

import json
import shutil
from pathlib import Path
from typing import Any

from testbed import locks, packages
from testbed.cluster import KubernetesCluster
from testbed.paths import CACHE_DIRECTORY
from testbed.process import log_progress, run

# Later releases need harbor-framework-client, which not every mirror of the package index has.
HARBOR_VERSION = "0.26.0"
# Harbor's Kubernetes backend creates no Pod for a task that omits one of these resource quantities.
TASK_ENVIRONMENT_TOML = 'workdir = "/tmp"\ncpus = 1\nmemory_mb = 256\nstorage_mb = 256'
_REQUIREMENTS = (f"harbor=={HARBOR_VERSION}", "kubernetes==37.0.3")

_LOAD_JOB_SCRIPT = """
import json, sys
from pathlib import Path
from harbor.models.job.config import JobConfig
from harbor.models.job.result import JobResult, JobStats
from harbor.models.trajectories import Trajectory
from harbor.models.trial.artifact_manifest import ArtifactManifest
from harbor.models.trial.config import TrialConfig
from harbor.models.trial.paths import TrialPaths
from harbor.models.trial.result import TrialResult

def load_model(model, path):
    return model.model_validate_json(path.read_bytes())

job, results, trials = Path(sys.argv[1]), [], []
for trial_directory in sorted(filter(Path.is_dir, job.iterdir())):
    paths = TrialPaths(trial_directory)
    load_model(TrialConfig, paths.config_path)
    results.append(load_model(TrialResult, paths.result_path))
    trajectory = paths.agent_dir / "trajectory.json"
    manifest = ArtifactManifest(entries=json.loads(paths.artifacts_manifest_path.read_bytes()))
    trials.append({
        **results[-1].model_dump(mode="json"),
        "trajectory": load_model(Trajectory, trajectory).model_dump(mode="json") if trajectory.exists() else None,
        "artifacts": manifest.to_json_data(),
    })
json.dump({
    "config": load_model(JobConfig, job / "config.json").model_dump(mode="json"),
    "result": load_model(JobResult, job / "result.json").model_dump(mode="json"),
    "recomputed": JobStats.from_trial_results(results).model_dump(mode="json"),
    "trials": trials,
}, sys.stdout)
"""


def ensure_harbor() -> Path:
    """Install Harbor if necessary, and return the environment's prefix, which has bin/harbor and bin/python."""
    prefix = CACHE_DIRECTORY / f"harbor-{HARBOR_VERSION}"
    installed_marker = prefix / "installed"
    with locks.acquire_lock("harbor"):
        if not installed_marker.exists():
            log_progress(f"Installing {' '.join(_REQUIREMENTS)} into {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            packages.install_conda_packages(prefix, [packages.PYTHON_SPEC, "uv"])
            # pip takes about a minute to install Harbor's dependencies, so use uv.
            run(prefix / "bin/uv", "pip", "install", "--system-certs", "--python", prefix, *_REQUIREMENTS)
            installed_marker.touch()
    return prefix


def run_oracle(
    cluster: KubernetesCluster, namespace: str, tasks_directory: Path, jobs_directory: Path, concurrency: int
) -> dict[str, Any]:
    """Run the tasks on Harbor's Kubernetes backend, and map each task's name to its rewards or its exception type."""
    container = {"imagePullPolicy": "IfNotPresent", "securityContext": {"privileged": False}}
    overrides = json.dumps({"spec": {"containers": [container | {"resources": {"requests": {"cpu": "10m"}}}]}})
    backend_flags = ("--env", "ack", "--ek", f"namespace={namespace}", "--ek", f"pod_overrides={overrides}")
    path_flags = ("--path", tasks_directory, "--jobs-dir", jobs_directory)
    job_flags = ("--agent", "oracle", "--n-concurrent", str(concurrency), "--quiet", "--yes")
    env = cluster.env | {"HARBOR_TELEMETRY": "0"}
    run(ensure_harbor() / "bin/harbor", "run", *path_flags, *job_flags, *backend_flags, env=env)
    results = (json.loads(path.read_bytes()) for path in jobs_directory.glob("*/*/result.json"))
    return {
        result["task_name"]: (result["verifier_result"] or {}).get("rewards")
        or result["exception_info"]["exception_type"]
        for result in results
    }


def load_job(job_directory: Path) -> dict[str, Any]:
    """Parse a job directory with Harbor's own models. Raises ToolingError with their validation error.

    The result has the job's `config` and `result`, the statistics that Harbor computes from the trials (`recomputed`),
    and `trials`, which lists each trial's result with its `trajectory` and its `artifacts` manifest.
    """
    job: dict[str, Any] = json.loads(
        run(ensure_harbor() / "bin/python", "-I", "-c", _LOAD_JOB_SCRIPT, job_directory).stdout
    )
    return job
