"""A campaign's reference, and the evidence directory that is derived from it."""

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.task import CampaignRef
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore


def build_campaign_ref(campaign: Campaign) -> CampaignRef:
    return CampaignRef(kind=campaign.get_kind(), name=campaign.name, uid=campaign.uid)


def get_campaign_evidence(store: EvidenceStore, campaign: Campaign) -> EvidenceStore:
    return store / layout.get_campaign_path(campaign.namespace, build_campaign_ref(campaign))
