"""Reports on evaluations, from their results to the rendered output."""

import csv
import io
import json

import pytest
import yaml

from dradar_operator.api.v1alpha1.trial import TrafficRecord
from dradar_operator.api.v1alpha1.usage import Usage
from dradar_operator.report.builder import build_report
from dradar_operator.report.model.frontier_file import read_frontier_file
from dradar_operator.report.render.exports import render_csv, render_json
from tests.support.report_formats import ALL_RENDERERS, render_terminal_text
from tests.support.results_builders import PRICES, USAGE, build_attempt, build_grading, build_results, build_trial


def export_json_report(*campaigns, frontier_arms=()):
    return json.loads(render_json(build_report(campaigns, frontier_arms)))


def get_ranks(document):
    return [(arm["name"], arm["rank"]) for arm in document["harnesses"]]


def test_metrics_include_all_attempts_and_separate_agent_time():
    trials = [
        build_trial("a", "pi", build_attempt(reason="Evicted"), build_attempt(1)),
        build_trial("a", "pi", build_attempt(0), repeat=2),
    ]
    trials += [build_trial("b", "pi", build_attempt(0), repeat=repeat) for repeat in (1, 2)]
    trials.append(build_trial("b", "pi", build_attempt(reason="Lost", usage=None), repeat=3))
    [arm] = export_json_report(build_results(*trials))["harnesses"]
    expected = {"pass_rate": 0.25, "passed": 1, "failed": 3, "invalid": 1, "retries": 1}
    expected |= {"effective_cost_per_pass": 5 * 3.39, "spent_usd": 5 * 3.12, "effective_cost_coverage": 0.8}
    expected |= {"median_duration_seconds": 130, "median_agent_seconds": 100, "median_setup_seconds": 20}
    expected |= {"cache_hit_rate_typical": 0.3}
    assert {key: arm[key] for key in expected} == pytest.approx(expected)
    assert arm["pass_at_k"] == {"1": 0.25, "2": 0.5}
    assert "spent_usd" in arm["lower_bounds"]


@pytest.mark.parametrize(("usage", "prices"), [(Usage(requests=1, answered=1, unmetered=1), PRICES), (USAGE, None)])
def test_unknown_cost_is_null_not_zero(usage, prices):
    results = build_results(build_trial("a", "pi", build_attempt(1, usage=usage)), arm={"prices": prices})
    [arm] = export_json_report(results)["harnesses"]
    assert (arm["effective_cost_per_pass"], arm["spent_usd"]) == (None, None)


def test_control_arms_are_not_ranked_or_paired():
    scores = {"oracle": 1, "nop": 0, "pi": 0, "codex": 1}
    document = export_json_report(
        build_results(*(build_trial("a", arm, build_attempt(score)) for arm, score in scores.items()))
    )
    assert get_ranks(document) == [("codex", 1), ("pi", 2), ("nop", None), ("oracle", None)]
    assert len(document["pairs"]) == 1


@pytest.mark.parametrize(
    ("aspect", "record_overrides", "campaign_overrides"),
    [
        ("model", {}, {"arm": {"effort": "high"}}),
        ("prices", {}, {"arm": {"prices": PRICES.model_copy(update={"output": 1})}}),
        ("images", {"image": "team/task@sha256:2"}, {}),
        ("resources", {"resources": "limits cpu=2"}, {}),
        ("limits", {}, {"arm": {"request_budget": 5}}),
        ("limits", {}, {"task": {"agent_seconds": 5}}),
        ("egress", {}, {"task": {"egress": {"agent": "open"}}}),
        ("content", {}, {"task": {"digest": "other"}}),
        ("progress", {}, {"complete": False}),
    ],
)
def test_each_difference_is_reported_and_removes_ranks(aspect, record_overrides, campaign_overrides):
    other_results = build_results(
        build_trial("a", "pi", build_attempt(0, **record_overrides)), name="day", **campaign_overrides
    )
    document = export_json_report(build_results(build_trial("a", "pi", build_attempt(1))), other_results)
    assert [difference["aspect"] for difference in document["comparability"]["differences"]] == [aspect]
    assert get_ranks(document) == [("pi (day)", None), ("pi (night)", None)]


def test_separate_verifier_image_is_compared():
    trials = [
        build_trial("a", arm, build_attempt(), gradings=[build_grading(1, image=f"verifier@sha256:{digest}")])
        for arm, digest in (("codex", 1), ("pi", 2))
    ]
    [difference] = export_json_report(build_results(*trials))["comparability"]["differences"]
    assert difference["aspect"] == "images"
    assert difference["detail"].endswith("sha256:1 (verifier: sha256:2) for pi; sha256:1 for codex")


def test_campaign_shares_frontier_task_ids_but_is_ranked_in_separate_group(tmp_path):
    harnesses = [{"name": name, "task_details": [{"id": "org/a", "status": "success"}]} for name in ("pi", "exo")]
    (tmp_path / "data.json").write_text(json.dumps({"model": "m", "harnesses": harnesses}))
    frontier_arms = read_frontier_file(tmp_path / "data.json")
    results = build_results(build_trial("a", "pi", build_attempt(0)), build_trial("a", "codex", build_attempt(1)))
    document = export_json_report(results, frontier_arms=frontier_arms)
    assert [(arm["name"], arm["rank"], arm["group"], arm["rank_in_group"]) for arm in document["harnesses"]] == [
        ("exo", None, 1, 1),
        ("pi (FrontierHarness)", None, 1, 1),
        ("codex", None, 2, 1),
        ("pi (night)", None, 2, 2),
    ]
    assert [pair["shared_tasks"] for pair in document["pairs"]] == [1] * 6
    assert len(list(csv.DictReader(io.StringIO(render_csv(build_report([results], frontier_arms)))))) == 4


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
def test_failure_after_denied_verifier_traffic_lists_hosts(render_report):
    traffic = {"verifier": TrafficRecord(refused=["mirror.example"])}
    results = build_results(build_trial("a", "pi", build_attempt(), gradings=[build_grading(0, traffic=traffic)]))
    assert "mirror.example" in render_report(build_report([results]))


def test_regrade_replaces_score_and_clears_suspect_flag():
    gradings = [build_grading(0, traffic={"verifier": TrafficRecord(refused=["mirror.example"])}), build_grading(1)]
    [row] = export_json_report(build_results(build_trial("a", "pi", build_attempt(), gradings=gradings)))["trials"]
    assert (row["score"], row["score_before_regrade"], row["suspect"]) == (1, 0, False)


def test_audit_allow_list_normalizes_hosts_and_omits_wildcards():
    traffic = {"verifier": TrafficRecord(reached=["B.example.", "a.example", "*.example"])}
    output = render_terminal_text(
        build_report([build_results(build_trial("a", "oracle", build_attempt(0, traffic=traffic)), audit=True)])
    )
    rule = {"mode": "allow-list", "allowedHosts": ["a.example", "b.example"]}
    assert yaml.safe_load(output[output.index("egress:\n") :]) == {"egress": {"mode": "none", "verifier": rule}}
    assert "The list may be incomplete" in output


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
def test_campaign_with_only_pending_trials_is_reported_as_unfinished(render_report):
    output = render_report(build_report([build_results(build_trial("a", "pi"), complete=False)]))
    assert "night is unfinished" in output or '"progress"' in output


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
def test_each_format_includes_notes_and_unknown_cost_reason(render_report):
    uncached_attempt = build_attempt(1, usage=USAGE.model_copy(update={"cache_read_tokens": None}))
    results = build_results(build_trial("t", "a", uncached_attempt), notes=["Pinned late"])
    output = " ".join(render_report(build_report([results])).split())
    assert "Pinned late" in output
    assert "reported no cache counts" in output
    unmetered_results = build_results(build_trial("t", "a", build_attempt(1, usage=None)))
    assert "cache counts" not in " ".join(render_report(build_report([unmetered_results])).split())
