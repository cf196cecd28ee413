"""Tests of `report --frontier`."""

import csv
import json

import pytest
from typer.testing import CliRunner

from dradar_operator.cli.app import app
from dradar_operator.report.model import frontier_file


def make_cell(task, status, cost=None, seconds=None, cache=None):
    metrics = {"cost_first_cold_usd": cost, "duration_seconds": seconds, "cache_hit_rate_normalized": cache}
    return {"id": task, "status": status, "success": status == "success", **metrics}


def make_frontier_json(*cells, names=("café",), **extra_fields):
    harnesses = [{"name": name, "pass_rate": 0.99, "task_details": cells} for name in names]
    return json.dumps({"model": "m", "harnesses": harnesses, **extra_fields}, indent=1, ensure_ascii=False).encode()


SAMPLE = make_frontier_json(
    make_cell("a", "success", 1, 100, 0.5),
    make_cell("b", "success", 2, 300, 1),
    make_cell("c", "failure", 4, 900, 0.1),
    make_cell("d", "timeout", None, 3600),
    make_cell("e", "infra_invalid", 0.5),
    tasks=[{"id": "a", "checkpoint": "a-v1"}],
)


@pytest.fixture
def run_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", "absent")

    def invoke_report(content, *arguments, charset="utf-8"):
        if content is not None:
            (tmp_path / "data.json").write_bytes(content)
        command_line = ["report", "--frontier", "data.json", *arguments]
        return CliRunner(charset).invoke(app, command_line, catch_exceptions=False)

    return invoke_report


def test_frontier_metrics_are_computed_from_cells(run_report):
    document = json.loads(run_report(SAMPLE, "-o", "json").stdout)
    expected = {
        "name": "café",
        "pass_rate": 0.5,
        "effective_cost_per_pass": 3.75,
        "effective_cost_coverage": 0.8,
        "cache_hit_rate_typical": 0.75,
        "median_duration_seconds": 200,
        "median_agent_seconds": None,
    }
    assert document["harnesses"][0].items() >= expected.items()
    assert document["comparability"]["unrecorded"] == ["prices", "resources", "limits", "egress"]


def test_duplicate_cells_are_repeats_and_unknown_cost_is_empty(run_report):
    [row] = csv.DictReader(
        run_report(
            make_frontier_json(make_cell("a", "success"), make_cell("a", "failure")), "-o", "csv"
        ).stdout.splitlines()
    )
    assert (row["tasks"], row["pass_at_1"], row["pass_at_2"], row["effective_cost_per_pass"]) == ("1", "0.5", "1.0", "")


@pytest.mark.parametrize(
    ("output", "expected"), [("table", " ≥$3.75 "), ("markdown", r"| ≥\$3.75 |"), ("html", ">≥$3.75<")]
)
def test_partial_cost_is_rendered_as_lower_bound(run_report, output, expected):
    assert expected in run_report(SAMPLE, "-o", output).stdout


def test_ascii_terminal_gets_escapes_and_documents_stay_utf8(run_report):
    assert r"caf\xe9" in run_report(SAMPLE, charset="ascii").stdout
    assert "café".encode() in run_report(SAMPLE, "-o", "html", charset="ascii").stdout_bytes


def test_frontier_file_accepts_bom_and_crlf(run_report):
    windows = run_report(b"\xef\xbb\xbf" + SAMPLE.replace(b"\n", b"\r\n"))
    assert (windows.exit_code, windows.stdout) == (0, run_report(SAMPLE).stdout)


INVALID_FILES = {
    "No such file": None,
    "Invalid JSON: EOF": SAMPLE[:50],
    "recursion limit": b"[" * 9999,
    "not UTF-8 at byte 0": SAMPLE.decode().encode("utf-16"),
    "should be an object": b"[]",
    "harnesses is missing; is this FrontierHarness's": b"{}",
    "harnesses: List should have at least 1": make_frontier_json(names=()),
    "at most 200": make_frontier_json(names=map(str, range(201))),
    "2 harnesses are named a b": make_frontier_json(names=["a\nb", "a\nb"]),
    "'infra_invalid' (found 'won')": make_frontier_json(make_cell("a", "won")),
    "status is failure but success is true": make_frontier_json(make_cell("a", "failure") | {"success": True}),
    "harnesses[0].task_details[0].cost_first_cold_usd": make_frontier_json(make_cell("a", "success", -1)),
    "valid number (found '1,5')": make_frontier_json(make_cell("a", "success", "1,5")),
    "finite number": make_frontier_json(make_cell("a", "success", float("nan"))),
    "equal to 1 (found 88)": make_frontier_json(make_cell("a", "success", cache=88)),
}


@pytest.mark.parametrize("expected_error", INVALID_FILES)
def test_invalid_frontier_file_prints_one_line_error(run_report, expected_error):
    result = run_report(INVALID_FILES[expected_error])
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("error: data.json: ")
    assert expected_error in result.stderr


def test_frontier_size_errors_name_limit(run_report, monkeypatch):
    assert "larger than the limit of 16 MiB" in run_report(bytes(16 * 2**20 + 1)).stderr
    monkeypatch.setattr(frontier_file, "MAX_GRID_CELLS", 4)
    assert "5 tasks times 1 harnesses is over 4" in run_report(SAMPLE).stderr
