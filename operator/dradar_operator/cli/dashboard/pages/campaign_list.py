"""The start page, which lists the namespace's campaigns."""

from datetime import UTC, datetime

import htpy as h

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.cli.dashboard.components import (
    render_campaign_link,
    render_checkbox,
    render_empty_state,
    render_listing,
)
from dradar_operator.cli.dashboard.formatting import format_duration
from dradar_operator.cli.dashboard.layout import DashboardPage
from dradar_operator.cli.dashboard.pages.campaign_summary import (
    format_mean_score,
    get_kind_label,
    has_report,
    render_progress,
    render_state_badge,
)
from dradar_operator.cli.dashboard.source import DashboardSource
from dradar_operator.cli.dashboard.urls import PagePath, get_qualified_name
from dradar_operator.report.render.formatting import format_cost


async def build_campaign_list_page(source: DashboardSource) -> DashboardPage:
    """Return the table of campaigns, newest first."""
    campaigns = await source.list_campaigns()
    if campaigns:
        campaigns = sorted(campaigns, key=lambda campaign: str(campaign.metadata.creation_timestamp), reverse=True)
        table = render_listing(
            ("", "Name", "Kind", "State", "Progress"),
            ("Running", "Halted", "Mean score", "Spent", "Age"),
            map(_render_campaign_cells, campaigns),
        )
        button = h.button["Report on selected campaigns"] if any(map(has_report, campaigns)) else None
        content = h.form(action=PagePath.REPORT)[table, button]
    else:
        content = render_empty_state(f"No campaigns in namespace {source.namespace}. `kubectl dradar run` starts one.")
    return DashboardPage("Campaigns", [h.h1["Campaigns"], content], should_refresh=True)


def _render_campaign_cells(campaign: Campaign) -> list[h.Node]:
    status, created_at = campaign.status, campaign.metadata.creation_timestamp
    return [
        render_checkbox(get_qualified_name(campaign)) if has_report(campaign) else None,
        render_campaign_link(campaign),
        get_kind_label(campaign),
        render_state_badge(campaign),
        render_progress(campaign),
        str(status.running),
        str(status.halted),
        format_mean_score(campaign),
        format_cost(status.spent_usd),
        format_duration((datetime.now(UTC) - created_at).total_seconds() if created_at else None),
    ]
