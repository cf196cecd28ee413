"""Tests that the paths of evidence format 1 do not change."""

from dradar_operator.api.v1alpha1.task import CampaignRef
from dradar_operator.evidence import layout
from dradar_operator.protocol.mounts import EXCHANGES_FILE, REQUESTS_FILE


def test_format_1_paths_are_stable():
    """Existing stores use these paths. To change one, increment the format version and write a migration."""
    run = CampaignRef(kind="DRadarRun", name="tonight", uid="01234567-89ab-cdef-0123-456789abcdef")
    assert (layout.FORMAT_FILE, layout.FORMAT_VERSION) == ("FORMAT", "1")
    assert layout.get_campaign_path("team", run) == "team/dradarrun/tonight.01234567-89ab"
    assert layout.get_task_path("tonight-1") == "tasks/tonight-1"
    assert layout.get_stream_path(layout.AGENT_JOB, "stdout") == "jobs/agent.stdout"
    assert (layout.CHECKSUMS_FILE, layout.TASK_FILE, layout.JOBS_FILE) == ("SHA256SUMS", "task.json", "jobs.json")
    assert layout.format_checksums({"b": "2" * 64, "a/c": "1" * 64}) == f"{'1' * 64}  a/c\n{'2' * 64}  b\n".encode()


def test_gateway_paths_match_sidecar():
    """The sidecar cannot import the layout, so it defines these paths itself."""
    assert (layout.EXCHANGES_FILE, layout.REQUESTS_FILE) == (EXCHANGES_FILE, REQUESTS_FILE)
