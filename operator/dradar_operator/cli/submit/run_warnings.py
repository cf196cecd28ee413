"""Warnings about a valid DRadarRun that may stop short of `spec.total`."""

import math
from datetime import UTC, datetime

from dradar_operator.api.credentials import decode_secret, parse_login
from dradar_operator.api.http.discovery import RadarOptions
from dradar_operator.api.v1alpha1.run import RunSpec
from dradar_operator.cli.client.secrets import read_secret
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.output import print_notice
from dradar_operator.kube.client import KubeError


async def print_run_warnings(session: ClusterSession, spec: RunSpec, options: RadarOptions | None) -> None:
    """Print each warning to standard error. Skip a check whose input is unavailable."""
    for warning in (_check_available_tasks(spec, options), await _check_login_expiry(session, spec)):
        if warning:
            print_notice(f"warning: {warning}")


def _check_available_tasks(spec: RunSpec, options: RadarOptions | None) -> str | None:
    library = options.libraries.get(spec.library) if options else None
    if library is None or library.available is None or spec.total <= library.available:
        return None
    return (
        f"total is {spec.total}, but library {spec.library} has only {library.available} available tasks, "
        "so the run may end before it reaches total."
    )


async def _check_login_expiry(session: ClusterSession, spec: RunSpec) -> str | None:
    try:
        secret = await read_secret(session, spec.model_secret) or {}
        login = parse_login(decode_secret(secret.get("data", {})))
    except KubeError, ValueError:
        return None  # The operator reports a missing or invalid Secret in the run's conditions.
    # A run with concurrency 0 starts once it is scaled up, to 1 in the worst case.
    concurrency = max(1, spec.concurrency)
    worst_case_seconds = math.ceil(spec.total / concurrency) * spec.time_limit_seconds
    if login.is_valid_for(datetime.now(UTC), worst_case_seconds):
        return None
    return (
        f"the ChatGPT login in Secret {spec.model_secret} expires at {login.expires_at:%Y-%m-%d %H:%M} UTC, but the "
        f"run can take {worst_case_seconds / 3600:.1f} hours (total {spec.total}, concurrency {concurrency}, time "
        f"limit {spec.time_limit_seconds} s). The remaining tasks would wait for a new login: run `codex login`, "
        f"then `kubectl dradar login --model-secret {spec.model_secret}`."
    )
