"""The GitHub-flavored Markdown format."""

import re
from collections.abc import Iterable

from dradar_operator.api.text import sanitize_line
from dradar_operator.report.render.sections import CellType, ReportSection
from dradar_operator.report.render.summary_sections import build_all_sections, summarize_gains, summarize_report
from dradar_operator.report.statistics.analysis import BenchmarkReport

# Matches the start of inline markup, math, an emoji or an autolink. Block markup needs no escaping, because no line
# begins with untrusted text.
_INLINE_MARKUP_PATTERN = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def render_markdown(report: BenchmarkReport) -> str:
    """Return the report as a Markdown document in which all untrusted text is escaped."""
    blocks = [f"# {_escape_markup(sanitize_line(report.title))}"]
    blocks += map(_escape_markup, [summarize_report(report), *summarize_gains(report)])
    for section in build_all_sections(report):
        blocks.append(f"## {_escape_markup(section.title)}")
        if section.columns:
            blocks.append(_render_table(section))
        blocks.extend(map(_escape_markup, section.notes))
        if section.bullets:
            blocks.append("\n".join(f"- {_escape_markup(bullet)}" for bullet in section.bullets))
        if section.code:
            # The fence is longer than any run of backticks in the code, so that the code cannot close the block.
            fence = max(["``", *re.findall("`+", section.code)], key=len) + "`"
            blocks.append("\n".join([fence + section.language, *section.code.splitlines(), fence]))
    return "\n\n".join(blocks) + "\n"


def _render_table(section: ReportSection) -> str:
    header = _render_row(column.title for column in section.columns)
    delimiter = _render_row("---:" if column.cell_type == CellType.NUMBER else "---" for column in section.columns)
    return "\n".join([header, delimiter, *(_render_row(map(_escape_markup, row)) for row in section.rows)])


def _render_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escape_markup(text: str) -> str:
    return _INLINE_MARKUP_PATTERN.sub(r"\\\g<0>", text)
