"""The paths in the evidence store, and the checksum file format. A change needs a new version and a migration."""

import re

from dradar_operator.api.v1alpha1.task import CampaignRef

FORMAT_VERSION = "1"

# Relative to the store's root. Namespace directories cannot collide with these names.
FORMAT_FILE = "FORMAT"
CHECKS_DIRECTORY = ".checks"  # test writes for `kubectl dradar doctor`

# Relative to the directory of an evaluation or an evolution.
RESULTS_FILE = "results.json"

# Relative to a task's directory.
CHECKSUMS_FILE = "SHA256SUMS"
TASK_FILE = "task.json"
JOBS_FILE = "jobs.json"

# Relative to a task's directory, in evaluations and evolutions only.
AGENT_LOGS_DIRECTORY = "agent"
VERIFIER_LOGS_DIRECTORY = "verifier"
EXPORTS_DIRECTORY = "exports"
ARTIFACTS_FILE = "artifacts/artifacts.tar"
EXCHANGES_FILE = "gateway/exchanges.jsonl"
REQUESTS_FILE = "gateway/requests.jsonl"
TRAFFIC_FILE = "traffic.json"

# Job names, for get_stream_path.
AGENT_JOB = "agent"
VERIFIER_JOB = "verifier"


def get_campaign_path(namespace: str, campaign: CampaignRef) -> str:
    """Return the campaign's directory. The UID prefix separates it from a later campaign with the same name."""
    return f"{namespace}/{campaign.kind.lower()}/{campaign.name}.{campaign.uid[:13]}"


def get_task_path(task_name: str) -> str:
    """Return a task's directory, relative to the campaign's."""
    return f"tasks/{task_name}"


def get_upload_path(sha256: str) -> str:
    """Return the path of an uploaded source archive, relative to the campaign's directory."""
    return f"uploads/{sha256}.tar.gz"


def get_guidance_path(guidance_id: str) -> str:
    """Return the path of a guidance archive, relative to the campaign's directory."""
    return f"guidance/{guidance_id}.tar"


def get_stream_path(job: str, stream: str) -> str:
    """Return the path of a job's stdout or stderr, relative to the task's directory."""
    return f"jobs/{job}.{stream}"


def format_checksums(digests: dict[str, str]) -> bytes:
    """Serialize digests, keyed by path, in the format of `sha256sum`."""
    return "".join(f"{digest}  {path}\n" for path, digest in sorted(digests.items())).encode()


def parse_checksums(content: bytes) -> dict[str, str]:
    """Return digests keyed by path. Raise ValueError unless `content` is exactly what format_checksums writes."""
    digests = {path: digest for digest, path in re.findall(r"(?m)^([0-9a-f]{64})  (.+)$", content.decode())}
    if not digests or format_checksums(digests) != content:
        raise ValueError("expected lines of the form 'SHA256  PATH', sorted by path")
    return digests
