"""Layout and escaping in each output format."""

import csv
import io
import re

import pytest

from dradar_operator.report.model.details import TrialOutcome
from dradar_operator.report.model.trials import ArmResults, TrialMeasurement
from dradar_operator.report.render.exports import render_csv
from dradar_operator.report.render.html import render_html
from dradar_operator.report.render.markdown import render_markdown
from dradar_operator.report.statistics.analysis import analyze_arms
from tests.support.arm_builders import build_arm
from tests.support.report_formats import render_terminal_text


def build_report_with_name(name):
    """Return an incomparable report in which `name` is a harness, a model and a task."""
    arm = ArmResults(name, name, (TrialMeasurement(name, TrialOutcome.PASS, 1),))
    return analyze_arms("Title", [arm, build_arm("~", "P")])


def test_terminal_wraps_long_name_but_not_numbers():
    timing = {"duration_seconds": 119.7, "agent_seconds": 61, "setup_seconds": 9}
    arm = build_arm("Q" * 90, "PP PF", cost_usd=100, cache_hit_rate=0.5, **timing)
    output = render_terminal_text(analyze_arms("Title", [arm]))
    assert re.search(r"1  Q+ +75.0% +\d+-\d+% +\$133.33 +100.0% +50.0% +2m00s\n", output)
    assert re.search(r"Q+ +1m01s +0m09s\n", output)
    assert output.count("Q") == 3 * 90


def test_terminal_does_not_interpret_markup_or_escape_sequences():
    output = render_terminal_text(build_report_with_name("[red]x\x1b[2J"))
    assert "[red]x [2J" in output
    assert "\x1b" not in output


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", "\t=1", "\uff1d1", "1-2"])
def test_csv_escapes_formulas_and_dates(name):
    rows = csv.DictReader(io.StringIO(render_csv(build_report_with_name(name))))
    assert f"'{name.strip()}" in [row["name"] for row in rows]


def test_markdown_escapes_markup_in_names():
    document = render_markdown(build_report_with_name("a|b\n<i>[x](http://y)"))
    assert r"| a\|b \<i\>\[x\](http\://y) |" in document
    assert not re.search(r"(?<!\\)[<\[]", document)


def test_html_escapes_names_and_loads_no_resource():
    page = render_html(build_report_with_name('"><script>\x1b\u202e'))
    assert '<th scope="row">&#34;&gt;&lt;script&gt;</th>' in page
    assert re.search("<circle [^>]*><title>&#34;&gt;&lt;script&gt;: 100.0%", page)
    assert not re.search(r"<script|<link|src=|href=|url\(|@import|\x1b|\u202e", page)


def test_html_grid_distinguishes_all_cell_types():
    page = render_html(analyze_arms("Title", [build_arm("a", "P F ! PF! FF"), build_arm("b", "P P P P")]))
    assert re.findall(r'"row">t\d</th><td class="(\w+)">(.*?)</td>', page) == [
        ("pass", "✓"),
        ("fail", "✗"),
        ("invalid", "!"),
        ("mixed", "1/2!"),
        ("fail", "0/2"),
    ]
    assert page.count("<td>·</td>") == 1


@pytest.mark.parametrize("low_cost", [5e-324, 0.001, 2])
def test_chart_plots_low_cost_and_high_pass_rate_at_upper_left(low_cost):
    arms = [build_arm("a", "P P", cost_usd=low_cost), build_arm("b", "P F", cost_usd=9), build_arm("c", "P F")]
    page = render_html(analyze_arms("Title", arms))
    (a_x, a_y), (b_x, b_y) = (map(float, center) for center in re.findall(r'cx="(.*?)" cy="(.*?)"', page))
    assert a_x < b_x
    assert a_y < b_y
    assert "Omitted because the cost per pass is unknown or zero: c." in page


@pytest.mark.parametrize("render_report", [render_terminal_text, render_csv, render_markdown, render_html])
def test_each_format_explains_missing_rank(render_report):
    assert re.search('no trial is valid|"tasks","prices', render_report(analyze_arms("Title", [build_arm("a", "")])))
