"""The task page, which displays one task or compares two side by side."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum

import htpy as h

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.cli.dashboard.call_keys import get_arm_or_role, get_role
from dradar_operator.cli.dashboard.components import (
    render_campaign_link,
    render_condition_notice,
    render_summary_cards,
    render_tabs,
    render_task_link,
)
from dradar_operator.cli.dashboard.display_status import get_display_status, render_color_swatch, render_status_badge
from dradar_operator.cli.dashboard.formatting import format_duration
from dradar_operator.cli.dashboard.layout import DashboardPage
from dradar_operator.cli.dashboard.pages.task_tabs import render_patch_tab, render_receipts_tab, render_verifier_tab
from dradar_operator.cli.dashboard.pages.trajectory import render_trajectory_tab
from dradar_operator.cli.dashboard.source import DashboardSource, PageUnavailableError
from dradar_operator.cli.dashboard.task_detail import TaskDetail, load_task_detail
from dradar_operator.cli.dashboard.timeline import get_agent_seconds
from dradar_operator.cli.dashboard.urls import PagePath, build_url, get_qualified_name
from dradar_operator.report.render.formatting import UNKNOWN_CELL, format_cost, format_score

_MAX_COMPARISON_LINKS = 12


class TaskTab(StrEnum):
    TRAJECTORY = "trajectory"
    PATCH = "patch"
    VERIFIER = "verifier"
    RECEIPTS = "receipts"


async def build_task_page(source: DashboardSource, names: Sequence[str], tab_name: str, cursor: int) -> DashboardPage:
    """Return the page of one or two tasks. An unknown `tab_name` selects the trajectory, which starts at `cursor`."""
    if len(names) not in (1, 2):
        raise PageUnavailableError(f"Select one or two tasks; got {len(names)}.")
    current_tab = TaskTab(tab_name) if tab_name in TaskTab else TaskTab.TRAJECTORY
    details = [await load_task_detail(source, name) for name in names]
    panels = await asyncio.gather(*(_render_tab_panel(detail, current_tab, cursor) for detail in details))
    tab_labels = {tab: tab.capitalize() for tab in TaskTab}
    tabs = render_tabs(tab_labels, current_tab, lambda tab: build_url(PagePath.TASK, name=names, tab=tab))
    headers = [_render_header(detail.task) for detail in details]
    if len(details) == 1:
        content: h.Node = [headers, await _render_comparison_links(details[0], current_tab), tabs, panels]
    else:
        content = [_render_side_by_side(headers), tabs, _render_side_by_side(panels)]
    title = " and ".join(names)
    campaigns = {get_qualified_name(detail.campaign): detail.campaign for detail in details}
    breadcrumbs = [*map(render_campaign_link, campaigns.values()), h.span[title]]
    should_refresh = not all(detail.task.status.has_ended for detail in details)
    return DashboardPage(title, content, breadcrumbs, should_refresh)


async def _render_tab_panel(detail: TaskDetail, tab: TaskTab, cursor: int) -> h.Node:
    match tab:
        case TaskTab.TRAJECTORY:
            return await render_trajectory_tab(detail, cursor)
        case TaskTab.PATCH:
            return await render_patch_tab(detail)
        case TaskTab.VERIFIER:
            return await render_verifier_tab(detail)
        case TaskTab.RECEIPTS:
            return await render_receipts_tab(detail)


def _render_side_by_side(blocks: Sequence[h.Node]) -> h.Element:
    return h.div(".side-by-side")[[h.section[block] for block in blocks]]


def _render_header(task: DRadarTask) -> h.Node:
    spec, status, row = task.spec, task.status, TaskRow.from_task(task)
    cards = {
        "Score": format_score(status.score),
        "Stage": status.stage,
        "Agent": status.agent.outcome if status.agent else UNKNOWN_CELL,
        "Agent time": format_duration(get_agent_seconds(row, datetime.now(UTC))),
    }
    if record := status.trial:
        cards["Requests"] = f"{record.usage.requests:,}" if record.usage else UNKNOWN_CELL
        cards["Cost"] = format_cost(record.cost_usd, is_lower_bound=bool(record.usage and record.usage.unmetered))
    complete_condition = status.get_true_condition(ConditionType.COMPLETE)
    attributes = [
        get_arm_or_role(row.key),
        spec.model,
        spec.effort,
        f"CLI {status.cli_version}" if status.cli_version else None,
        complete_condition.message if complete_condition else None,
    ]
    subtitle = h.p[
        render_task_link(task.name),
        [f" · {attribute}" for attribute in attributes if attribute],
        (" · retry of ", render_task_link(spec.call.retry_of)) if spec.call and spec.call.retry_of else None,
    ]
    title = h.h1[spec.title, render_status_badge(get_display_status(row))]
    return title, subtitle, render_condition_notice(status), render_summary_cards(cards)


async def _render_comparison_links(detail: TaskDetail, tab: TaskTab) -> h.Element | None:
    """Return links that compare the task with others of the same title, those with the same role first."""
    spec = detail.task.spec
    if spec.call is None:
        return None
    role = get_role(spec.call.key)
    rows = [row for row in await detail.source.list_task_rows(detail.campaign) if row.title == spec.title]
    other_rows = sorted((row for row in rows if row.name != detail.name), key=lambda row: get_role(row.key) != role)
    links = [
        h.a(href=build_url(PagePath.TASK, name=[detail.name, row.name], tab=tab))[
            render_color_swatch(get_display_status(row)), f"{get_arm_or_role(row.key)} ({row.name})"
        ]
        for row in other_rows[:_MAX_COMPARISON_LINKS]
    ]
    return h.nav(".filters")[h.span["Compare with"], links] if links else None
