"""Lists a campaign's tasks from the operator's cache, because the API server takes seconds to list thousands."""

import asyncio
import json

from dradar_operator.api.http.task_rows import TASK_ROWS_ADAPTER, TaskRow
from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.kube.client import KubeError

OPERATOR_TIMEOUT_SECONDS = 10


async def fetch_task_rows(session: ClusterSession, campaign: Campaign) -> list[TaskRow]:
    """Return a summary of each task, sorted by number. Fall back to the API server."""
    if body := await _fetch_from_operator(session, campaign):
        return TASK_ROWS_ADAPTER.validate_json(body)
    return [TaskRow.from_task(task) for task in await session.list_tasks(campaign)]


async def fetch_task_documents(session: ClusterSession, campaign: Campaign) -> list[Json]:
    """Return each full DRadarTask as JSON, sorted by number. Fall back to the API server."""
    if body := await _fetch_from_operator(session, campaign, whole="true"):
        return list(json.loads(body))
    return [task.to_json() for task in await session.list_tasks(campaign)]


async def _fetch_from_operator(session: ClusterSession, campaign: Campaign, **query: str) -> bytes | None:
    """Return None if the operator is unavailable, lacks the route, or has not reconciled the campaign."""
    try:
        async with asyncio.timeout(OPERATOR_TIMEOUT_SECONDS):
            return await EvidenceClient(session, campaign).fetch_route("tasks", **query)
    except CommandError, KubeError, TimeoutError:
        return None
