"""The Tasks, Timeline and Report pages of a campaign."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

import htpy as h

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.cli.dashboard.components import (
    paginate_items,
    render_campaign_link,
    render_condition_notice,
    render_empty_state,
    render_summary_cards,
    render_tabs,
)
from dradar_operator.cli.dashboard.layout import DashboardPage
from dradar_operator.cli.dashboard.pages.campaign_summary import (
    format_mean_score,
    get_kind_label,
    has_report,
    render_progress,
    render_state_badge,
)
from dradar_operator.cli.dashboard.pages.task_list import (
    MAX_CHART_TASKS,
    TaskFilter,
    render_filter_bar,
    render_status_grid,
    render_task_table,
    render_truncation_note,
)
from dradar_operator.cli.dashboard.source import DashboardSource, PageUnavailableError
from dradar_operator.cli.dashboard.timeline import get_slot_start_time, render_slot_chart, render_stage_chart
from dradar_operator.cli.dashboard.urls import PagePath, build_url, get_qualified_name
from dradar_operator.report.builder import build_report
from dradar_operator.report.model.json_file import ReportInputError
from dradar_operator.report.render.formatting import UNKNOWN_CELL, format_cost
from dradar_operator.report.render.html import render_report_body

_MAX_RECENT_AGENTS = 200


async def build_tasks_page(
    source: DashboardSource, name: str, task_filter: TaskFilter, page_index: int
) -> DashboardPage:
    """Return one page of the tasks that match `task_filter`. Only the unfiltered first page has the charts."""
    campaign = await source.get_campaign(name)
    rows, now = await source.list_task_rows(campaign), datetime.now(UTC)
    if not rows:
        return _build_page(campaign, PagePath.CAMPAIGN, render_empty_state("The campaign has no tasks yet."))
    page_rows, pager = paginate_items(
        [row for row in rows if task_filter.is_match(row)],
        page_index,
        PagePath.CAMPAIGN,
        name=name,
        status=task_filter.status,
        search=task_filter.search,
    )
    content: list[h.Node] = [render_filter_bar(name, rows, task_filter)]
    if task_filter.is_empty and page_index == 0:
        content += [render_status_grid(rows), _render_recent_slots(rows, now), h.h2["Tasks"]]
    content += [render_task_table(page_rows, now), pager] if page_rows else [render_empty_state("No task matches.")]
    return _build_page(campaign, PagePath.CAMPAIGN, content)


def _render_recent_slots(rows: Sequence[TaskRow], now: datetime) -> h.Node:
    agent_rows = sorted(filter(get_slot_start_time, rows), key=lambda row: row.gate_at or now)
    title = f"Slots of the latest {_MAX_RECENT_AGENTS} agents" if len(agent_rows) > _MAX_RECENT_AGENTS else "Slots"
    return h.h2[title], render_slot_chart(agent_rows[-_MAX_RECENT_AGENTS:], now)


async def build_timeline_page(source: DashboardSource, name: str, page_index: int) -> DashboardPage:
    """Return the slot chart of the campaign, and the stage chart of one page of its tasks."""
    campaign = await source.get_campaign(name)
    rows, now = await source.list_task_rows(campaign), datetime.now(UTC)
    page_rows, pager = paginate_items(rows, page_index, PagePath.TIMELINE, name=name)
    slots = h.h2["Slots"], render_truncation_note(rows), render_slot_chart(rows[-MAX_CHART_TASKS:], now)
    return _build_page(campaign, PagePath.TIMELINE, [slots, h.h2["Stages"], render_stage_chart(page_rows, now), pager])


async def build_report_page(source: DashboardSource, names: Sequence[str]) -> DashboardPage:
    """Return the HTML report on the named campaigns. It is expensive to compute, so it does not refresh."""
    if not names:
        raise PageUnavailableError("Select at least one campaign to report on.")
    campaigns = [await source.get_campaign(name) for name in names]
    results = [await source.get_results(campaign) for campaign in campaigns]
    try:
        content = h.article(".report")[await asyncio.to_thread(lambda: render_report_body(build_report(results)))]
    except ReportInputError as error:
        raise PageUnavailableError(str(error)) from None
    if len(campaigns) > 1:
        return DashboardPage("Report", content)
    return _build_page(campaigns[0], PagePath.REPORT, content, can_refresh=False)


def _build_page(campaign: Campaign, path: PagePath, content: h.Node, *, can_refresh: bool = True) -> DashboardPage:
    should_refresh = can_refresh and not campaign.status.get_true_condition(ConditionType.COMPLETE)
    breadcrumbs = [render_campaign_link(campaign)]
    return DashboardPage(campaign.name, [_render_header(campaign, path), content], breadcrumbs, should_refresh)


def _render_header(campaign: Campaign, current_path: PagePath) -> h.Node:
    cards: dict[str, h.Node] = {"Progress": render_progress(campaign), "Concurrency": f"{campaign.spec.concurrency:,}"}
    if isinstance(campaign, DRadarEvolution):
        cards |= {"Step": campaign.status.step or UNKNOWN_CELL, "Guidance": campaign.status.guidance or UNKNOWN_CELL}
    else:
        cards["Mean score"] = format_mean_score(campaign)
    cards["Known cost"] = format_cost(campaign.status.spent_usd)
    tab_labels = {PagePath.CAMPAIGN: "Tasks", PagePath.TIMELINE: "Timeline"}
    if has_report(campaign):
        tab_labels[PagePath.REPORT] = "Report"
    return [
        h.h1[campaign.name, render_state_badge(campaign), h.small[get_kind_label(campaign)]],
        render_condition_notice(campaign.status),
        render_summary_cards(cards),
        render_tabs(tab_labels, current_path, lambda path: build_url(path, name=get_qualified_name(campaign))),
    ]
