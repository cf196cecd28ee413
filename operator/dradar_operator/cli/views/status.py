"""Prints and watches the status of campaigns."""

import asyncio
from datetime import UTC, datetime

from rich.live import Live

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.client.task_list import fetch_task_documents, fetch_task_rows
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.output import print_document
from dradar_operator.cli.views import tables
from dradar_operator.cli.views.console import create_console
from dradar_operator.cli.views.pending_grades import relabel_pending_grades
from dradar_operator.kube.client import KubeError

POLL_INTERVAL_SECONDS = 1.0
MAX_POLL_INTERVAL_SECONDS = 60.0
# The interval is at least this multiple of the last poll's duration, which limits the load of a large campaign.
POLL_BACKOFF_FACTOR = 5
# A watch lasts for hours, so it must survive a restart of the API server.
MAX_POLL_ATTEMPTS = 60

_DOCUMENT_FORMATS = ("json", "yaml")
_NON_TASK_LINE_COUNT = 9


async def print_campaigns(session: ClusterSession, output_format: str, *, all_namespaces: bool) -> None:
    campaigns = await session.list_campaigns(all_namespaces=all_namespaces)
    if output_format in _DOCUMENT_FORMATS:
        print_document({"runs": [campaign.to_json() for campaign in campaigns]}, output_format)
    elif campaigns:
        create_console().print(
            tables.render_campaigns(campaigns, wide=output_format == "wide", show_namespace=all_namespaces)
        )
    else:
        print(f"No runs in {'any namespace' if all_namespaces else f'namespace {session.namespace}'}.")


async def print_campaign(session: ClusterSession, name: str, output_format: str) -> None:
    campaign = await session.get_campaign(name)
    if output_format in _DOCUMENT_FORMATS:
        print_document(
            {"run": campaign.to_json(), "tasks": await fetch_task_documents(session, campaign)}, output_format
        )
    else:
        tasks, console = await fetch_task_rows(session, campaign), create_console()
        console.print(
            tables.render_campaign(campaign, tasks, datetime.now(UTC), console.width, wide=output_format == "wide")
        )


async def watch_campaign(session: ClusterSession, name: str | None, *, wide: bool = False) -> bool:
    """Poll until the campaign is idle, and return whether every task has a score.

    A terminal shows a live table, and a pipe receives a line for each change. With no `name`, the namespace must
    have exactly one campaign.
    """
    campaign = await session.get_campaign(name) if name else await _get_only_campaign(session)
    console = create_console()
    is_live = console.is_terminal and not console.is_dumb_terminal
    previous_lines: dict[str, str] = {}
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while True:
            poll_started_at = datetime.now(UTC)
            campaign, tasks = await _poll_campaign(session, campaign)
            now = datetime.now(UTC)
            if is_live:
                max_rows = max(1, console.height - _NON_TASK_LINE_COUNT)
                view = tables.render_campaign(
                    campaign, tasks, now, console.width, max_rows, wide=wide, show_progress_bar=True
                )
                live.update(view, refresh=True)
            else:
                previous_lines = _print_changed_lines(campaign, tasks, now, previous_lines)
            if _is_idle(campaign):
                break
            backoff_seconds = POLL_BACKOFF_FACTOR * (now - poll_started_at).total_seconds()
            await asyncio.sleep(max(POLL_INTERVAL_SECONDS, min(backoff_seconds, MAX_POLL_INTERVAL_SECONDS)))
    console.print(tables.render_campaign(campaign, tasks, now, console.width, wide=wide, show_progress_bar=is_live))
    return _is_fully_scored(campaign)


def _is_fully_scored(campaign: Campaign) -> bool:
    """Return whether every task has a score. A run that exhausted its library has fewer tasks than its total."""
    status = campaign.status
    if isinstance(campaign, DRadarRun) and campaign.is_library_exhausted:
        return 0 < status.scored == status.created - status.withdrawn - (status.unstarted or 0)
    return campaign.progress.is_complete


def _print_changed_lines(
    campaign: Campaign, tasks: list[TaskRow], now: datetime, previous_lines: dict[str, str]
) -> dict[str, str]:
    """Print the lines that differ from `previous_lines`, and return all current lines by task name."""
    campaign, tasks = relabel_pending_grades(campaign, tasks)
    lines = {"": tables.format_campaign_line(campaign, tasks)} | {
        task.name: tables.format_task_line(task) for task in tasks
    }
    changed_lines = (line for key, line in lines.items() if previous_lines.get(key) != line)
    print("".join(f"{now:%H:%M:%S}  {line}\n" for line in changed_lines), end="", flush=True)
    return lines


async def _get_only_campaign(session: ClusterSession) -> Campaign:
    if len(campaigns := await session.list_campaigns()) != 1:
        raise CommandError(
            f"--watch requires a campaign name, because namespace {session.namespace} has {len(campaigns)}"
        )
    return campaigns[0]


async def _poll_campaign(session: ClusterSession, campaign: Campaign) -> tuple[Campaign, list[TaskRow]]:
    """Reload the campaign and its tasks, retrying connection errors and statuses from 429 up."""
    remaining_attempts = MAX_POLL_ATTEMPTS
    while True:
        try:
            campaign = await session.reload_resource(campaign)
            return campaign, await fetch_task_rows(session, campaign)
        except KubeError as error:
            remaining_attempts -= 1
            if 0 < error.status < 429 or not remaining_attempts:
                raise
        await asyncio.sleep(POLL_INTERVAL_SECONDS)


def _is_idle(campaign: Campaign) -> bool:
    """Return whether the campaign will make no further progress without a user action."""
    status = campaign.status
    if status.observed_generation != campaign.metadata.generation:
        return False
    has_started_tasks = status.running or status.finishing
    blocked = status.get_true_condition(ConditionType.BLOCKED)
    if blocked and blocked.reason == Reason.SPENDING_CAP:
        return not has_started_tasks
    is_busy = has_started_tasks or (status.waiting and not status.halt_blocks_tasks)
    return bool(
        status.get_true_condition(ConditionType.COMPLETE)
        or (status.get_true_condition(ConditionType.HALTED) and not is_busy)
    )
