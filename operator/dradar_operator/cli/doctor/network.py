"""Checks network isolation with an agentless probe task. The operator runs no task in a Pod that it cannot isolate."""

import asyncio
import contextlib
import json
import secrets
import tempfile
import time
from pathlib import Path

from dradar_operator.api.http.discovery import OperatorInfo
from dradar_operator.api.meta import API_VERSION, Json
from dradar_operator.api.records.results import NOP
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.cli.client.apply import apply_campaign
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.client.task_list import fetch_task_rows
from dradar_operator.cli.client.uploads import UploadArchive, pack_tasks
from dradar_operator.cli.doctor.result import DoctorResult, DoctorStatus
from dradar_operator.cli.errors import CommandError
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE, INSTRUCTION_FILE, TEST_SCRIPT
from dradar_operator.kube.client import KubeNotFoundError, build_resource_path

PROBE_TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.3

_PROBE_RESOURCES = {"requests": {"cpu": "10m", "memory": "64Mi", "ephemeral-storage": "64Mi"}}
# These reasons are unrelated to the network, and may clear before the timeout.
_TRANSIENT_REASONS = frozenset(
    {Reason.UNSCHEDULABLE, Reason.QUOTA_EXCEEDED, Reason.AGENT_LIMIT, Reason.QUEUED, Reason.AWAITING_UPLOAD}
)


async def check_network(session: ClusterSession, info: OperatorInfo) -> DoctorResult:
    """Run and then delete an evaluation of one `nop` trial with egress mode `none`."""
    if not info.toolbox_image:
        hint = "Ask the admin to set the Helm value images.toolbox."
        return DoctorResult(DoctorStatus.UNKNOWN, "No image is configured for the probe task.", hint)
    name, archive = f"doctor-{secrets.token_hex(3)}", _pack_probe_task(info.toolbox_image)
    spec: Json = {
        "tasks": {"upload": archive.sha256},
        "harnesses": [NOP],
        "egress": {"mode": "none"},
        "pod": {"resources": _PROBE_RESOURCES},
        "ttlSecondsAfterFinished": PROBE_TIMEOUT_SECONDS,  # The operator deletes the probe if this process is killed.
    }
    manifest = {"apiVersion": API_VERSION, "kind": DRadarEval.get_kind(), "metadata": {"name": name}, "spec": spec}
    try:
        result = await _wait_for_probe(session, await apply_campaign(session, DRadarEval, manifest, [archive]))
    except CommandError:
        hint = "Ask the admin to check that the operator is running and that watchNamespaces includes this namespace."
        return DoctorResult(DoctorStatus.FAILED, "The operator does not reconcile campaigns in this namespace.", hint)
    finally:
        with contextlib.suppress(KubeNotFoundError):
            await session.kube.request_json("DELETE", build_resource_path(DRadarEval, session.namespace, name))
    if result.status == DoctorStatus.OK and not info.isolates:
        message = "NetworkPolicies are enforced, but none applies to tasks with open egress."
        return DoctorResult(DoctorStatus.WARNING, message, "Ask the admin to set the Helm value network.isolate.")
    return result


async def _wait_for_probe(session: ClusterSession, probe: DRadarEval) -> DoctorResult:
    deadline, last_message = time.monotonic() + PROBE_TIMEOUT_SECONDS, ""
    while time.monotonic() < deadline:
        if (probe := await session.reload_resource(probe)).status.passed:
            return DoctorResult(DoctorStatus.OK, "A probe task ran, and its NetworkPolicy was enforced.")
        causes = [(row.state.rpartition(":")[2], row.note) for row in await fetch_task_rows(session, probe) if row.note]
        conditions = filter(None, map(probe.status.get_true_condition, ConditionType))
        for reason, message in causes + [(condition.reason, condition.message) for condition in conditions]:
            if reason not in _TRANSIENT_REASONS:
                hint = "Report this to the admin."
                return DoctorResult(DoctorStatus.FAILED, f"The probe task failed with {reason}: {message}", hint)
            last_message = message
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
    message = f"The probe task did not finish within {PROBE_TIMEOUT_SECONDS} s. {last_message}".strip()
    return DoctorResult(DoctorStatus.UNKNOWN, message, "Retry later.")


def _pack_probe_task(image: str) -> UploadArchive:
    files = {
        CONFIG_FILE: f'[environment]\ndocker_image = {json.dumps(image)}\nworkdir = "/tmp"\n',
        INSTRUCTION_FILE: "Do nothing.\n",
        TEST_SCRIPT: "#!/bin/sh\necho 1 > /logs/verifier/reward.txt\n",
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, text in files.items():
            (path := Path(temporary_directory, "probe", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return pack_tasks(Path(temporary_directory), {})[0]
