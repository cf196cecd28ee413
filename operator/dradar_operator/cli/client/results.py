"""Fetches the results of evaluations and evolutions."""

from collections.abc import Sequence

from dradar_operator.api.records.results import CampaignResults
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.evaluation import TrialsCampaign
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.kube.client import KubeNotFoundError


async def fetch_results(session: ClusterSession, campaign: Campaign) -> CampaignResults:
    """Return the current results. Raise CommandError for a DRadarRun, or if there are none yet."""
    if not isinstance(campaign, TrialsCampaign):
        raise CommandError(
            f"{campaign.name} is graded by DRadar; `kubectl dradar status {campaign.name}` shows its scores"
        )
    try:
        return CampaignResults.model_validate_json(await EvidenceClient(session, campaign).fetch_route("results"))
    except KubeNotFoundError:
        raise CommandError(f"{campaign.name} has no results yet; see `kubectl dradar status {campaign.name}`") from None


async def fetch_results_by_name(session: ClusterSession, names: Sequence[str]) -> dict[str, CampaignResults]:
    return {name: await fetch_results(session, await session.get_campaign(name)) for name in names}
