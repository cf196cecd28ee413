"""The terminal format. Every string is wrapped in `Text`, so that Rich never parses it as markup."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from dradar_operator.api.text import sanitize_line
from dradar_operator.report.render.sections import CellType, DiffLineType, ReportSection, classify_diff_line
from dradar_operator.report.render.summary_sections import build_all_sections, summarize_gains, summarize_report
from dradar_operator.report.statistics.analysis import BenchmarkReport

_DIFF_STYLES = {DiffLineType.HEADER: "cyan", DiffLineType.ADDED: "green", DiffLineType.REMOVED: "red"}
_MAX_NAME_WIDTH_BESIDE_PROSE = 32


def render_terminal(report: BenchmarkReport) -> Group:
    """Return the report as a Rich renderable."""
    blocks: list[RenderableType] = [Text(sanitize_line(report.title), "bold"), Text(summarize_report(report))]
    blocks.extend(Text(summary, "bold") for summary in summarize_gains(report))
    for section in build_all_sections(report):
        blocks.append(Text(f"\n{section.title}", "bold"))
        if section.columns:
            blocks.append(_render_table(section))
        blocks.extend(Text(note) for note in section.notes)
        blocks.extend(Text(f"- {bullet}") for bullet in section.bullets)
        for line in section.code.splitlines():
            style = _DIFF_STYLES.get(classify_diff_line(line), "") if section.language == "diff" else ""
            blocks.append(Text(line, style, no_wrap=True, overflow="ignore"))
    return Group(*blocks)


def _render_table(section: ReportSection) -> Table:
    """Return a table that wraps names, but never numbers, when the terminal is too narrow."""
    table = Table(box=None, pad_edge=False)
    has_prose = any(column.cell_type == CellType.PROSE for column in section.columns)
    for column in section.columns:
        is_numeric = column.cell_type == CellType.NUMBER
        table.add_column(
            column.title.upper(),
            justify="right" if is_numeric else "left",
            no_wrap=is_numeric,
            overflow="fold",
            max_width=_MAX_NAME_WIDTH_BESIDE_PROSE if has_prose and column.cell_type == CellType.NAME else None,
        )
    for row in section.rows:
        table.add_row(*map(Text, row))
    return table
