"""Applies a campaign's manifest with server-side apply, and uploads the archives that it refers to."""

import asyncio
from collections.abc import Sequence

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.client.uploads import UploadArchive
from dradar_operator.cli.errors import CommandError
from dradar_operator.kube.client import KubeNotFoundError, build_resource_path

RECONCILE_TIMEOUT_SECONDS = 30
UNBLOCK_TIMEOUT_SECONDS = 3
POLL_INTERVAL_SECONDS = 0.05


async def apply_manifest[C: Campaign](session: ClusterSession, kind: type[C], manifest: Json, **query: str) -> C:
    """Apply `manifest` and return the campaign. Raise CommandError if the CRD or the namespace is missing."""
    path = build_resource_path(kind, session.namespace, manifest["metadata"]["name"])
    try:
        body = await session.kube.request_json(
            "PATCH", path, manifest, fieldManager="kubectl-dradar", force="true", **query
        )
    except KubeNotFoundError as error:
        await session.require_api_group()
        raise CommandError(f"cannot apply the {kind.get_kind()}: {error}") from None
    return kind.model_validate(body)


async def apply_campaign[C: Campaign](
    session: ClusterSession, kind: type[C], manifest: Json, archives: Sequence[UploadArchive]
) -> C:
    """Apply `manifest`, then upload `archives` once the operator has reconciled the campaign."""
    campaign = await apply_manifest(session, kind, manifest)
    if archives:
        client = EvidenceClient(session, await _wait_until_reconciled(session, campaign))
        for archive in dict.fromkeys(archives):
            await client.upload_archive(archive.content, archive.sha256)
        await _wait_until_unblocked(session, campaign)
    return campaign


async def _wait_until_reconciled[C: Campaign](session: ClusterSession, campaign: C) -> C:
    for _ in range(round(RECONCILE_TIMEOUT_SECONDS / POLL_INTERVAL_SECONDS)):
        if campaign.status.observed_generation == campaign.metadata.generation:
            return campaign
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
        campaign = await session.reload_resource(campaign)
    raise CommandError(
        f"{campaign.name} was applied, but the operator did not reconcile it within {RECONCILE_TIMEOUT_SECONDS} s; "
        "repeat this command once the operator is running"
    )


async def _wait_until_unblocked(session: ClusterSession, campaign: Campaign) -> None:
    """Wait briefly for AwaitingUpload to clear, so that the user's next command does not show a stale condition."""
    for _ in range(round(UNBLOCK_TIMEOUT_SECONDS / POLL_INTERVAL_SECONDS)):
        blocked = (await session.reload_resource(campaign)).status.get_true_condition(ConditionType.BLOCKED)
        if not (blocked and blocked.reason == Reason.AWAITING_UPLOAD):
            return
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
