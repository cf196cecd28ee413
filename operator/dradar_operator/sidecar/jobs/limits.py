"""Limits on the output that a task container can make the sidecar store, and on the time to stop a job."""

from typing import NamedTuple


class OutputLimits(NamedTuple):
    max_stream_bytes: int = 256 << 20
    max_snapshot_bytes: int = 1 << 30
    max_snapshot_entries: int = 10_000
    max_request_log_bytes: int = 16 << 20
    max_transcript_bytes: int = 64 << 20
    terminate_timeout_seconds: float = 10.0
    """Time between SIGTERM and SIGKILL."""
    kill_timeout_seconds: float = 10.0
    """Time after SIGKILL until the job is recorded without an exit code."""
