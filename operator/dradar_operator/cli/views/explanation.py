"""Explains the state of a campaign or a task, for `kubectl dradar why`."""

from collections.abc import Iterator
from datetime import UTC, datetime

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.meta import Json
from dradar_operator.api.pod import Pod
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask, Stage
from dradar_operator.cli.client.discovery import DiscoveryClient, OperatorUnavailableError
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.client.task_list import fetch_task_rows
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.views.pending_grades import (
    count_pending_grades,
    format_refresh_hint,
    get_condition_label,
    relabel_pending_grades,
)
from dradar_operator.cli.views.tables import format_counts, format_duration
from dradar_operator.kube.client import KubeError

MAX_TASK_GROUPS = 5

_STAGE_DESCRIPTIONS = {
    Stage.PREPARING: "The container is being checked and the agent's CLI installed. No model time has been used.",
    Stage.CAPTURING: "The agent has exited, and its results are being captured.",
    Stage.VERIFYING: "The verifier is running.",
    Stage.STORED: "The result is in the evidence store.",
    Stage.UPLOADING: "The result is stored, and is being uploaded to DRadar.",
    Stage.SUBMITTED: "DRadar has received the result, and has not graded it yet.",
    Stage.GRADED: "The task has a score, and is being finalized.",
}


async def print_explanation(session: ClusterSession, name: str) -> None:
    """Print the conditions of the campaign or task `name`, what it is waiting for, and the applicable commands."""
    resource, now = await session.get_campaign_or_task(name), datetime.now(UTC)
    is_operator_down = not resource.status.get_true_condition(ConditionType.COMPLETE) and await _is_operator_down(
        session
    )
    if isinstance(resource, Campaign):
        resource, rows = relabel_pending_grades(resource, await fetch_task_rows(session, resource))
        lines = [*_explain_campaign(resource, rows, now), *_explain_task_groups(resource, rows)]
        if resource.status.state == "Active" and not (is_operator_down or any(row.note for row in rows)):
            lines.append("Nothing is blocking the campaign.")
    else:
        lines = [f"{resource.name} ({resource.spec.title}) is at stage {resource.status.stage}."]
        lines += _explain_conditions(resource, now)
        lines += (
            _explain_ended_task(resource, now)
            if resource.status.has_ended
            else await _explain_active_task(session, resource, now)
        )
    if is_operator_down:
        lines.append(
            "The operator is not running, so this status may be stale. Running agents continue; the rest waits."
        )
    print("\n".join(map(sanitize_line, lines)))


async def _is_operator_down(session: ClusterSession) -> bool:
    """Return False if the operator's state cannot be determined."""
    try:
        await (await DiscoveryClient.locate_operator(session)).fetch_operator_info()
    except (CommandError, KubeError) as error:
        return isinstance(error, OperatorUnavailableError)
    return False


def _explain_conditions(resource: Campaign | DRadarTask, now: datetime) -> Iterator[str]:
    for condition_type in (ConditionType.HALTED, ConditionType.BLOCKED, ConditionType.COMPLETE):
        if condition := resource.status.get_true_condition(condition_type):
            age = format_duration(now - condition.last_transition_time)
            yield f"{get_condition_label(condition)} for {age} ({condition.reason}): {condition.message}"
            if condition_type == ConditionType.BLOCKED:
                yield "The operator continues automatically once the cause is resolved."
            elif condition.reason == Reason.GRADE_PENDING:
                yield format_refresh_hint(resource.name)
    if resource.is_deleting:
        yield "Deletion is pending until the evidence is stored."


def _explain_campaign(campaign: Campaign, rows: list[TaskRow], now: datetime) -> Iterator[str]:
    yield f"{campaign.name}: {format_counts(campaign, rows)}."
    yield from _explain_conditions(campaign, now)
    if campaign.status.observed_generation != campaign.metadata.generation:
        yield "The operator has not reconciled the latest spec. If this persists, run `kubectl dradar doctor`."
    elif not campaign.status.get_true_condition(ConditionType.COMPLETE):
        yield from _explain_suspension(campaign)


def _explain_task_groups(campaign: Campaign, rows: list[TaskRow]) -> Iterator[str]:
    """Group the tasks that have a note by state, and yield a line for each of the largest groups."""
    groups: dict[str, list[TaskRow]] = {}
    for row in rows:
        if row.note:
            groups.setdefault(row.state, []).append(row)
    for state, (first, *others) in sorted(groups.items(), key=lambda group: -len(group[1]))[:MAX_TASK_GROUPS]:
        yield f"{first.name}{f' and {len(others)} more' if others else ''} ({state}): {first.note}"
    if len(groups) > MAX_TASK_GROUPS:
        yield f"`kubectl dradar status {campaign.name}` lists {len(groups) - MAX_TASK_GROUPS} more reasons."
    if count_pending_grades(rows):
        yield format_refresh_hint(campaign.name)


def _explain_suspension(campaign: Campaign) -> Iterator[str]:
    if campaign.spec.suspend or not campaign.spec.concurrency:
        hint = "set spec.suspend to false" if campaign.spec.suspend else "raise its concurrency with `kubectl scale`"
        yield f"{campaign.name} starts no agent until you {hint}."


def _explain_ended_task(task: DRadarTask, now: datetime) -> Iterator[str]:
    status = task.status
    if status.agent:
        exit_detail = "" if status.agent.exit_code is None else f", with exit code {status.agent.exit_code}"
        yield f"The agent's outcome is {status.agent.outcome}{exit_detail}: `kubectl dradar logs {task.name}`."
    elif not (status.gate or task.spec.agentless):
        yield "The agent never started, so no model time was used."
    if status.unstarted:
        yield "The task does not count toward the run's total."
    if status.score is not None:
        yield f"The score is {status.score:g}."
    if status.action_error:
        yield f"The operator rejected the last requested action: {status.action_error}"
    if status.pod_kept_until and status.pod_kept_until > now:
        remaining = format_duration(status.pod_kept_until - now)
        yield f"The Pod is retained for another {remaining}: `kubectl dradar shell {task.name}`."


async def _explain_active_task(session: ClusterSession, task: DRadarTask, now: datetime) -> list[str]:
    status = task.status
    if status.get_true_condition(ConditionType.BLOCKED):
        return []
    if status.gate and status.stage == Stage.RUNNING:
        elapsed = f"{format_duration(now - status.gate.passed_at)} of at most {task.spec.time_limit_seconds} s"
        return [f"The agent has run for {elapsed}: `kubectl dradar logs -f {task.name}`."]
    if status.stage not in (Stage.PENDING, Stage.READY):
        return [_STAGE_DESCRIPTIONS.get(status.stage, "The task is in progress.")]
    campaign = await session.get_owner_campaign(task)
    if status.stage == Stage.PENDING:
        lines = [await _explain_pod(session, task)]
    elif task.spec.agentless:
        lines = ["The task is prepared and about to start."]
    else:
        lines = [
            f"The task is prepared and waiting for a slot: {campaign.status.running} of {campaign.spec.concurrency} "
            "are in use. The admin's quotas or the provider's 429 responses can reduce the slot count."
        ]
    lines += _explain_suspension(campaign)
    for condition_type in (ConditionType.HALTED, ConditionType.BLOCKED):
        if condition := campaign.status.get_true_condition(condition_type):
            lines.append(f"The campaign is {condition_type} ({condition.reason}): {condition.message}")
    return lines


async def _explain_pod(session: ClusterSession, task: DRadarTask) -> str:
    try:
        if (pod := await session.find_pod(task)) is None:
            return "The task has no Pod yet."
        message = await _fetch_latest_event_message(session, pod)
    except KubeError as error:
        if not error.is_permanent:
            raise
        return "The task is waiting for its Pod, which you have no permission to read."
    return f"The Pod is {pod.status.phase}." + (f" Latest event: {message}" if message else "")


async def _fetch_latest_event_message(session: ClusterSession, pod: Pod) -> str | None:
    path = f"/api/v1/namespaces/{pod.namespace}/events"
    events = (await session.kube.request_json("GET", path, None, fieldSelector=f"involvedObject.uid={pod.uid}"))[
        "items"
    ]
    latest_event: Json = max(events, key=lambda event: int(event["metadata"]["resourceVersion"]), default={})
    return latest_event.get("message")
