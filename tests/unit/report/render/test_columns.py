"""One column definition reaches every output format."""

import pytest

from dradar_operator.report.builder import build_report
from dradar_operator.report.render import columns, exports
from dradar_operator.report.render.columns import ArmColumn, ArmTable, ColumnDisplay
from tests.support.report_formats import ALL_RENDERERS
from tests.support.results_builders import build_attempt, build_results, build_trial


@pytest.mark.parametrize("render_report", ALL_RENDERERS)
@pytest.mark.parametrize("table", ArmTable)
def test_added_column_appears_in_each_format(monkeypatch, render_report, table):
    column = ArmColumn("extra", lambda row: 987_653 + row.metrics.passed_count, ColumnDisplay(table, "Extra"))
    metric_columns = (*columns.METRIC_COLUMNS, column)
    for module in (columns, exports):
        monkeypatch.setattr(module, "METRIC_COLUMNS", metric_columns)
    output = render_report(build_report([build_results(build_trial("a", "pi", build_attempt(1)))]))
    assert "extra" in output.lower()
    assert output.count("987654") == 1


def test_column_keys_are_unique():
    keys = [column.key for column in (*columns.METRIC_COLUMNS, *columns.CAMPAIGN_COLUMNS) if column.key]
    assert len(keys) == len(set(keys))
