"""Reports on evolutions, from their results to the rendered output."""

import csv
import io
import json
import re

import pytest

from dradar_operator.api.records.lineage import Lineage
from dradar_operator.report.builder import build_report
from dradar_operator.report.render.exports import render_csv, render_json
from dradar_operator.report.render.html import render_html
from dradar_operator.report.render.markdown import render_markdown
from tests.support.evolution_builders import build_evolution_results, build_verdicts
from tests.support.report_formats import ALL_RENDERERS, render_terminal_text
from tests.support.results_builders import build_attempt, build_results, build_trial


def export_evolution(**overrides):
    return json.loads(render_json(build_report([build_evolution_results(**overrides)])))["evolutions"][0]


def render_unwrapped(render_report, *campaigns):
    return " ".join(render_report(build_report(campaigns)).split())


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
def test_each_format_includes_complete_lineage(render_report):
    output = render_unwrapped(render_report, build_evolution_results(notes=["Pinned late"]))
    for expected in ("Leaky", "Parsing", "7.5", "Hasty", "Run the tests", "Tidier", "Unchanged", "Decided", "41.25"):
        assert expected in output
    for expected in ("+85.7 points", "performs better", "held-out result measures the gain", "Pinned late", "rollout"):
        assert expected in output
    assert "\x1b" not in output


def test_gain_uses_only_tasks_valid_in_both_arms():
    gain = export_evolution()["gain"]
    assert (gain["wins"], gain["losses"], gain["unpaired_tasks"], gain["p_value"]) == (6, 0, 1, 2 / 2**6)
    assert gain["estimate"]["mean"] == pytest.approx(6 / 7)
    assert gain["baseline_pass_rate"] == pytest.approx(1 / 7)


def test_invalid_verdict_excludes_task_from_score_and_bias():
    evolution = export_evolution()
    score, bias = evolution["rounds"][0]["candidates"][0]["score"], evolution["order_bias"]
    assert (score["mean"], score["tasks"], score["high"]) == (pytest.approx(13 / 3), 3, 10)
    assert (bias["estimate"]["mean"], bias["comparisons"], bias["reversals"]) == (pytest.approx(5 / 3), 3, 1)
    report = build_report([build_evolution_results()])
    assert re.search(r"d +1 +second +invalid", render_terminal_text(report))
    rows = csv.DictReader(io.StringIO(render_csv(report)))
    assert [row["value"] for row in rows if row["task"] == "d" and row["record"] == "verdict"] == ["-8", ""]


def test_order_bias_is_unknown_with_single_order():
    assert export_evolution(verdicts=build_verdicts(a=[4], b=[2]))["order_bias"] is None


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"final": "", "accepted": None}, "no gain to measure"),
        ({"final": "", "complete": False}, "not measured yet"),
        ({"baseline": "", "final": ""}, "No task is held out"),
        ({"baseline": "P!", "final": "!P"}, "the gain is unknown"),
    ],
)
def test_unmeasured_gain_is_null_and_explained(render_report, overrides, reason):
    assert reason in render_unwrapped(render_report, build_evolution_results(**overrides))
    assert export_evolution(**overrides)["gain"] is None


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
def test_evolution_without_rounds_has_report(render_report):
    results = build_results(lineage=Lineage(initial="h0"), complete=False)
    assert "No task is held out" in render_unwrapped(render_report, results)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"complete": False}, "provisional"),
        ({"final": "PFFFFFPP"}, "not significant"),
        ({"baseline": "P" * 8, "final": "F" * 8}, "worse"),
    ],
)
def test_gain_summary_reflects_completion_and_significance(overrides, expected):
    assert expected in export_evolution(**overrides)["summary"]


def test_diff_is_escaped_in_markdown_html_and_csv():
    report = build_report([build_evolution_results()])
    assert re.search(r"\n````diff\n.*\+```<script>.*\n````\n", render_markdown(report), re.DOTALL)
    assert "<script>" not in render_html(report)
    assert "\"'--- /dev/null\n+++ b/" in render_csv(report)


def test_arms_that_differ_only_in_guidance_are_ranked():
    results = build_evolution_results(final="P" * 8).model_copy(update={"lineage": None})
    assert [(row.arm.name, row.rank) for row in build_report([results]).leaderboard] == [("final", 1), ("baseline", 2)]


def test_evolution_sections_include_campaign_name_in_combined_report():
    evaluation = build_results(build_trial("t0", "a", build_attempt(1)), name="day")
    output = render_unwrapped(render_markdown, build_evolution_results(), evaluation)
    assert "Campaign night: Held-out gain" in output
    assert "## Lineage (night)" in output
