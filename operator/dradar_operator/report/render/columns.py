"""The per-arm columns of a report, defined once for all five output formats.

To add a column, append an `ArmColumn` to `METRIC_COLUMNS`, or to `CAMPAIGN_COLUMNS` if only campaigns have its data.
Its `key` adds it to `-o json` and `-o csv`, and its `display` to the terminal, Markdown and HTML. A value that needs
computing is a property of `ArmMetrics`. Existing keys are a public interface and must not change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from dradar_operator.report.model.details import CampaignDetails
from dradar_operator.report.names import summarize_names
from dradar_operator.report.render.formatting import (
    INTERVAL_TITLE,
    UNKNOWN_CELL,
    format_dollars,
    format_minutes,
    format_percent,
    format_percent_range,
    mark_lower_bound,
)
from dradar_operator.report.render.sections import CellType, SectionColumn, build_text_column
from dradar_operator.report.statistics.analysis import LeaderboardRow

PASS_AT_K_KEY = "pass_at_k"


class ArmTable(Enum):
    """The tables that have one row per arm."""

    RESULTS = auto()
    TRIALS = auto()
    TIMING = auto()
    COST = auto()
    CONFIGURATION = auto()


@dataclass(frozen=True)
class ColumnDisplay:
    """Where and how a column appears in the terminal, Markdown and HTML."""

    table: ArmTable
    title: str
    format_value: Callable[[Any], str] = str
    """Never called with None, which is displayed as unknown."""
    cell_type: CellType = CellType.NUMBER
    is_lower_bound: Callable[[LeaderboardRow], bool] = lambda _row: False
    is_optional: bool = False
    """Whether to omit the column when no arm has a value."""


@dataclass(frozen=True)
class ArmColumn:
    key: str | None
    """The key in JSON and CSV, or None for a column that is only displayed."""
    get_value: Callable[[LeaderboardRow], object]
    """Returns None for an unknown value."""
    display: ColumnDisplay | None = None
    """None for a column that is only exported."""


def _define_interval_column(key: str, index: int) -> ArmColumn:
    return ArmColumn(key, lambda row: interval[index] if (interval := row.metrics.pass_rate_interval) else None)


def _define_pass_at_k_column(k: int) -> ArmColumn:
    display = ColumnDisplay(ArmTable.TRIALS, f"pass@{k}", format_percent, is_optional=True)
    return ArmColumn(None, lambda row: row.metrics.pass_at_k.get(k), display)


def _define_details_column(
    key: str | None, get_value: Callable[[CampaignDetails], object], display: ColumnDisplay | None = None
) -> ArmColumn:
    """Return a column whose value is unknown for an arm from a FrontierHarness file."""
    return ArmColumn(key, lambda row: get_value(row.arm.details) if row.arm.details else None, display)


def _define_total_column(key: str, title: str, format_value: Callable[[float], str] = "{:,}".format) -> ArmColumn:
    def is_lower_bound(row: LeaderboardRow) -> bool:
        return row.arm.details is not None and row.arm.details.totals[key].is_lower_bound

    display = ColumnDisplay(ArmTable.COST, title, format_value, is_lower_bound=is_lower_bound)
    return _define_details_column(key, lambda details: details.totals[key].value, display)


METRIC_COLUMNS = (
    ArmColumn("name", lambda row: row.arm.name),
    ArmColumn("rank", lambda row: row.rank),
    ArmColumn(
        "model", lambda row: row.arm.model, ColumnDisplay(ArmTable.CONFIGURATION, "Model", cell_type=CellType.NAME)
    ),
    ArmColumn("tasks", lambda row: row.metrics.task_count),
    ArmColumn("passed", lambda row: row.metrics.passed_count, ColumnDisplay(ArmTable.TRIALS, "Passed")),
    ArmColumn("failed", lambda row: row.metrics.failed_count, ColumnDisplay(ArmTable.TRIALS, "Failed")),
    ArmColumn("invalid", lambda row: row.metrics.invalid_count, ColumnDisplay(ArmTable.TRIALS, "Invalid")),
    ArmColumn("pass_rate", lambda row: row.metrics.pass_rate, ColumnDisplay(ArmTable.RESULTS, "Pass", format_percent)),
    _define_interval_column("pass_rate_low", 0),
    _define_interval_column("pass_rate_high", 1),
    ArmColumn(
        None,
        lambda row: row.metrics.pass_rate_interval,
        ColumnDisplay(ArmTable.RESULTS, INTERVAL_TITLE, format_percent_range),
    ),
    ArmColumn(
        "effective_cost_per_pass",
        lambda row: row.metrics.cost_per_pass,
        ColumnDisplay(
            ArmTable.RESULTS, "Cost/pass", format_dollars, is_lower_bound=lambda row: row.metrics.is_cost_lower_bound
        ),
    ),
    ArmColumn(
        "effective_cost_coverage",
        lambda row: row.metrics.cost_coverage,
        ColumnDisplay(ArmTable.RESULTS, "Costed", format_percent),
    ),
    ArmColumn(
        "cache_hit_rate_typical",
        lambda row: row.metrics.median_cache_hit_rate,
        ColumnDisplay(ArmTable.RESULTS, "Cache", format_percent),
    ),
    ArmColumn(
        "median_duration_seconds",
        lambda row: row.metrics.median_duration_seconds,
        ColumnDisplay(ArmTable.RESULTS, "Time", format_minutes),
    ),
    ArmColumn(
        "median_agent_seconds",
        lambda row: row.metrics.median_agent_seconds,
        ColumnDisplay(ArmTable.TIMING, "Agent", format_minutes),
    ),
    ArmColumn(
        "median_setup_seconds",
        lambda row: row.metrics.median_setup_seconds,
        ColumnDisplay(ArmTable.TIMING, "Setup", format_minutes),
    ),
    ArmColumn(PASS_AT_K_KEY, lambda row: row.metrics.pass_at_k),
    *map(_define_pass_at_k_column, (2, 3, 5, 10)),
)
"""The columns of every report."""

CAMPAIGN_COLUMNS = (
    ArmColumn("group", lambda row: row.group),
    ArmColumn("rank_in_group", lambda row: row.rank_in_group),
    _define_details_column("campaign", lambda details: details.campaign),
    _define_details_column("finished", lambda details: details.is_finished),
    _define_details_column(
        "guidance",
        lambda details: details.guidance,
        ColumnDisplay(ArmTable.CONFIGURATION, "Guidance", cell_type=CellType.NAME, is_optional=True),
    ),
    _define_details_column(
        "cli_versions",
        lambda details: details.cli_versions,
        ColumnDisplay(ArmTable.CONFIGURATION, "CLI version", summarize_names, CellType.NAME),
    ),
    _define_details_column("pending", lambda details: details.pending_count),
    _define_details_column("retries", lambda details: details.retry_count),
    _define_details_column("stopped", lambda details: details.stopped_count),
    _define_details_column("suspect", lambda details: details.suspect_count),
    _define_details_column("changed_by_regrade", lambda details: details.changed_by_regrade_count),
    _define_details_column("suspect_hosts", lambda details: details.suspect_hosts),
    _define_total_column("spent_usd", "Spent", format_dollars),
    _define_total_column("input_tokens", "Input"),
    _define_total_column("cache_read_tokens", "Cache read"),
    _define_total_column("cache_write_tokens", "Cache write"),
    _define_total_column("output_tokens", "Output"),
    _define_details_column(
        "lower_bounds", lambda details: [key for key, total in details.totals.items() if total.is_lower_bound]
    ),
    _define_details_column("why_cost_unknown", lambda details: details.unknown_cost_reason),
)
"""The columns that are exported only if the report includes a campaign."""


def export_values(columns: Sequence[ArmColumn], row: LeaderboardRow) -> dict[str, Any]:
    """Return the unrounded value of each exported column, by key."""
    return {column.key: column.get_value(row) for column in columns if column.key}


def build_arm_table(table: ArmTable, rows: Sequence[LeaderboardRow]) -> list[SectionColumn]:
    """Return the formatted columns of `table`, preceded by the names of the arms."""
    columns = [build_text_column("Harness", (row.arm.name for row in rows))]
    for display, values in _select_columns(table, rows):
        cells = (_format_cell(display, row, value) for row, value in zip(rows, values, strict=True))
        columns.append(build_text_column(display.title, cells, display.cell_type))
    return columns


def get_table_values(table: ArmTable, rows: Sequence[LeaderboardRow]) -> list[object]:
    """Return the unformatted values of all cells of `table`."""
    return [value for _, values in _select_columns(table, rows) for value in values]


def _select_columns(table: ArmTable, rows: Sequence[LeaderboardRow]) -> list[tuple[ColumnDisplay, list[object]]]:
    selected = []
    for column in (*METRIC_COLUMNS, *CAMPAIGN_COLUMNS):
        if column.display and column.display.table == table:
            values = [column.get_value(row) for row in rows]
            if not column.display.is_optional or any(value is not None for value in values):
                selected.append((column.display, values))
    return selected


def _format_cell(display: ColumnDisplay, row: LeaderboardRow, value: object) -> str:
    if value is None:
        return UNKNOWN_CELL
    return mark_lower_bound(display.format_value(value), is_lower_bound=display.is_lower_bound(row))
