"""The HTML format: one self-contained page that runs no script and loads no resource."""

from functools import cache

import htpy as h
from markupsafe import Markup

from dradar_operator.api.text import sanitize_line
from dradar_operator.report.model.trials import ArmResults
from dradar_operator.report.render.chart import render_chart
from dradar_operator.report.render.html_elements import (
    read_report_stylesheet,
    render_diff,
    render_table,
    serialize_html,
)
from dradar_operator.report.render.sections import ReportSection
from dradar_operator.report.render.summary_sections import (
    build_comparability_section,
    build_detail_sections,
    build_leading_sections,
    build_results_section,
    summarize_comparability,
    summarize_gains,
    summarize_report,
)
from dradar_operator.report.statistics.analysis import BenchmarkReport
from dradar_operator.report.statistics.evolution import EvolutionAnalysis

_GRID_LEGEND = "✓ passed, ✗ failed, ! invalid, · not run. With repeats: passes/valid trials."
_SUSPECT_LEGEND = " ? marks a failure after denied verifier traffic."
_MAX_HORIZONTAL_HEADINGS = 7


def render_html(report: BenchmarkReport) -> str:
    """Return the report as a complete HTML document."""
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.meta(http_equiv="Content-Security-Policy", content="default-src 'none'; style-src 'unsafe-inline'"),
        h.title[sanitize_line(report.title)],
        h.style[Markup(read_report_stylesheet())],
    ]
    return serialize_html(h.html(lang="en")[head, h.body[render_report_body(report)]]) + "\n"


def render_report_body(report: BenchmarkReport) -> list[h.Node]:
    """Return the content of the page, which the dashboard also embeds."""
    blocks: list[h.Node] = [h.h1[sanitize_line(report.title)], h.p[summarize_report(report)]]
    for evolution, summary in zip(report.evolutions, summarize_gains(report), strict=True):
        blocks.append(_render_banner(_get_gain_class(evolution), summary))
    if report.leaderboard and not report.single_evolution:
        css_class = "pass" if report.comparability.comparable else "mixed"
        blocks.append(_render_banner(css_class, summarize_comparability(report)))
    blocks += map(_render_section, build_leading_sections(report))
    if report.leaderboard:
        has_suspect_trials = any(row.suspect for row in report.trial_rows)
        blocks += [
            _render_section(build_results_section(report)),
            h.h2["Pass rate against cost"],
            render_chart(report.leaderboard),
            _render_section(build_comparability_section(report)),
            h.h2["Tasks by harness"],
            h.p[_GRID_LEGEND, _SUSPECT_LEGEND if has_suspect_trials else None],
            _render_grid(report),
            *map(_render_section, build_detail_sections(report)),
        ]
    return blocks


def _render_banner(css_class: str, text: str) -> h.Element:
    return h.p(class_=["banner", css_class])[text]


def _get_gain_class(evolution: EvolutionAnalysis) -> str:
    if (gain := evolution.gain) is None:
        return "invalid"
    if not (evolution.is_finished and gain.significant):
        return "mixed"
    return "pass" if gain.wins > gain.losses else "fail"


def _render_section(section: ReportSection) -> h.Node:
    content: list[h.Node] = []
    if section.columns:
        content.append(render_table([(column.title, column.cell_type) for column in section.columns], section.rows))
    content += (h.p[note] for note in section.notes)
    if section.bullets:
        content.append(h.ul[[h.li[bullet] for bullet in section.bullets]])
    if section.code:
        content.append(render_diff(section.code) if section.language == "diff" else h.pre(".scrollable")[section.code])
    if section.is_collapsed:
        return h.details[h.summary[section.title], content]
    return h.h2[section.title], content


def _render_grid(report: BenchmarkReport) -> h.Element:
    arms = [row.arm for row in report.leaderboard]
    header = h.tr[h.td, [h.th(scope="col")[h.span[sanitize_line(arm.name)]] for arm in arms]]
    row_heading = h.th(scope="row")
    rows = [
        h.tr[row_heading[sanitize_line(task)], [_render_grid_cell(*_describe_grid_cell(arm, task)) for arm in arms]]
        for task in report.tasks
    ]
    classes = {"grid": True, "vertical-headings": len(arms) > _MAX_HORIZONTAL_HEADINGS}
    return h.div(".scrollable")[h.table(class_=classes)[h.thead[header], h.tbody[rows]]]


def _describe_grid_cell(arm: ArmResults, task: str) -> tuple[str | None, str]:
    """Return the CSS class and the text of the cell for `arm` and `task`."""
    if task not in arm.trials_by_task:
        return None, "·"
    if task not in arm.pass_counts:
        return "invalid", "!"
    passed, valid = arm.pass_counts[task]
    css_class, symbol = ("pass", "✓") if passed == valid else ("mixed" if passed else "fail", "✗")
    trials = arm.trials_by_task[task]
    text = symbol if valid == 1 else f"{passed}/{valid}"
    if valid < len(trials):
        text += "!"
    if any(trial.is_suspect for trial in trials):
        text += "?"
    return css_class, text


@cache
def _render_grid_cell(css_class: str | None, text: str) -> Markup:
    """Serialize each distinct cell once. A grid has up to 100,000 cells, but few distinct ones."""
    return Markup(h.td(class_=css_class)[text])
