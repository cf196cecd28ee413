"""The summary values of a campaign, which the campaign list and the header of each campaign page display."""

import htpy as h

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.evaluation import TrialsCampaign
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.cli.dashboard.display_status import DisplayStatus
from dradar_operator.report.render.formatting import UNKNOWN_CELL

_KIND_LABELS = {"DRadarRun": "DRadar run", "DRadarEval": "Evaluation", "DRadarEvolution": "Evolution"}
_STATUSES_BY_STATE = {
    ConditionType.COMPLETE: DisplayStatus.DONE,
    ConditionType.HALTED: DisplayStatus.HALTED,
    ConditionType.BLOCKED: DisplayStatus.BLOCKED,
    "Active": DisplayStatus.RUNNING,
}


def get_kind_label(campaign: Campaign) -> str:
    return _KIND_LABELS.get(campaign.get_kind(), campaign.get_kind())


def has_report(campaign: Campaign) -> bool:
    return isinstance(campaign, TrialsCampaign)


def render_state_badge(campaign: Campaign) -> h.Element:
    """Return `status.state` without its reason, in the color of the corresponding task status."""
    state = (campaign.status.state or "New").partition(":")[0]
    return h.span(class_=["badge", _STATUSES_BY_STATE.get(state, DisplayStatus.WAITING)])[state]


def render_progress(campaign: Campaign) -> h.Element:
    """Return the progress as text, with a progress bar if the total is known."""
    count, total, unit = campaign.progress
    if not total:
        return h.span(".progress")[f"{count:,} {unit}"]
    return h.span(".progress")[h.progress(value=count, max=total), f"{count:,} of {total:,} {unit}"]


def format_mean_score(campaign: Campaign) -> str:
    """Format the mean score. An evolution has none, because it would pool trials with different guidance."""
    mean_score = None if isinstance(campaign, DRadarEvolution) else campaign.status.mean_score
    return UNKNOWN_CELL if mean_score is None else f"{mean_score:.2f}"
