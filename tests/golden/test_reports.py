"""Released evidence gives the same reports."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from dradar_operator.cli.app import app
from tests.golden.files import DATA_DIRECTORY, assert_contains, extract_evidence

# Keys and columns whose values are sentences that the report composes.
PROSE_KEYS = {
    "json": {"caveat", "detail", "notes", "summary", "why_cost_unknown"},
    "csv": {"notes", "text", "why_cost_unknown"},
}
REPORT_INPUTS = {
    "eval": ["eval"],
    "eval-running": ["eval-running-results.json"],
    "evolution": ["evolution"],
    "combined": ["eval", "evolution", "--frontier", "frontier.json"],
}


def run_report(name, output_format, tmp_path):
    paths = {kind: extract_evidence(f"{kind}-finished", tmp_path / kind) for kind in ("eval", "evolution")}
    paths |= {path.name: path for path in (DATA_DIRECTORY / "reports/inputs").iterdir()}
    arguments = [str(paths.get(argument, argument)) for argument in REPORT_INPUTS[name]]
    result = CliRunner().invoke(app, ["report", *arguments, "-o", output_format], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("name", REPORT_INPUTS)
@pytest.mark.parametrize(("output_format", "parse_report"), [("json", json.loads), ("csv", parse_csv)])
def test_report_has_the_released_keys_and_figures(name, output_format, parse_report, tmp_path):
    expected = parse_report((DATA_DIRECTORY / f"reports/{name}.{output_format}").read_text())
    assert_contains(parse_report(run_report(name, output_format, tmp_path)), expected, PROSE_KEYS[output_format])
