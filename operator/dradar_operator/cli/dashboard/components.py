"""The HTML components that several pages share."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import htpy as h

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionedStatus, ConditionType
from dradar_operator.cli.dashboard.urls import PagePath, build_task_url, build_url, get_qualified_name
from dradar_operator.report.render.html_elements import render_table
from dradar_operator.report.render.sections import CellType

PAGE_SIZE = 100


def render_task_link(name: str) -> h.Element:
    return h.a(href=build_task_url(name))[name]


def render_campaign_link(campaign: Campaign) -> h.Element:
    return h.a(href=build_url(PagePath.CAMPAIGN, name=get_qualified_name(campaign)))[campaign.name]


def render_listing(
    text_titles: Sequence[str], number_titles: Sequence[str], rows: Iterable[Sequence[h.Node]]
) -> h.Element:
    """Return a full-width table whose text columns precede its numeric columns."""
    columns = [(title, CellType.NAME) for title in text_titles] + [(title, CellType.NUMBER) for title in number_titles]
    return render_table(columns, rows, "listing")


def render_checkbox(name: str) -> h.VoidElement:
    """Return a checkbox that adds `name` to the `name` parameter of its form."""
    return h.input(type="checkbox", name="name", value=name, aria_label=f"Select {name}")


def render_collapsible(summary: h.Node, content: h.Node, *, is_open: bool = False) -> h.Element:
    return h.details(open=is_open)[h.summary[summary], content]


def render_empty_state(message: str) -> h.Element:
    return h.p(".empty-state")[message]


def render_condition_notice(status: ConditionedStatus) -> h.Element | None:
    """Return the reason and message of a true Halted or Blocked condition, or None if there is neither."""
    condition = status.get_true_condition(ConditionType.HALTED) or status.get_true_condition(ConditionType.BLOCKED)
    if condition is None:
        return None
    css_class = "fail" if condition.type == ConditionType.HALTED else "mixed"
    return h.p(class_=["notice", css_class])[h.b[f"{condition.reason}. "], condition.message]


def render_summary_cards(values_by_label: Mapping[str, h.Node]) -> h.Element:
    return h.dl(".summary-cards")[[h.div[h.dt[label], h.dd[value]] for label, value in values_by_label.items()]]


def render_tabs[Tab](labels: Mapping[Tab, str], current_tab: Tab, get_url: Callable[[Tab], str]) -> h.Element:
    links = [h.a(href=get_url(tab), aria_current=tab == current_tab and "page")[label] for tab, label in labels.items()]
    return h.nav(".tabs")[links]


def render_pager(position: str | None, targets: Mapping[str, int], get_url: Callable[[int], str]) -> h.Element:
    """Return the current `position` and one link per entry of `targets`, which maps labels to pages or offsets."""
    links = [h.a(href=get_url(target))[label] for label, target in targets.items()]
    return h.nav(".pager")[h.span[position] if position else None, links]


def paginate_items[Item](
    items: Sequence[Item], page_index: int, path: PagePath, /, **query: object
) -> tuple[Sequence[Item], h.Element | None]:
    """Return the items of the zero-based `page_index`, or of the last page, and a pager if there are other pages."""
    last_index = max(0, len(items) - 1) // PAGE_SIZE
    page_index = min(page_index, last_index)
    start = page_index * PAGE_SIZE
    page_items = items[start : start + PAGE_SIZE]
    if not last_index:
        return page_items, None
    targets = {"First": 0, "Previous": page_index - 1} if page_index else {}
    if page_index < last_index:
        targets |= {"Next": page_index + 1, "Last": last_index}
    position = f"{start + 1:,} to {start + len(page_items):,} of {len(items):,}"
    return page_items, render_pager(position, targets, lambda index: build_url(path, **query, page=index))
