"""The format-independent document model, which the terminal, Markdown and HTML renderers each lay out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from dradar_operator.api.text import sanitize_line
from dradar_operator.report.render.formatting import UNKNOWN_CELL


class CellType(StrEnum):
    """How a column is aligned and wrapped. The values are CSS classes."""

    NUMBER = "number"  # right-aligned and never wrapped
    NAME = "name"
    PROSE = "prose"  # sentences, which wrap first when the table is too wide


class DiffLineType(StrEnum):
    """The type of a line in a unified diff. The values are CSS classes."""

    HEADER = "diff-header"
    ADDED = "added"
    REMOVED = "removed"
    CONTEXT = "context"


@dataclass(frozen=True)
class SectionColumn:
    title: str
    cells: list[str]
    cell_type: CellType = CellType.NUMBER


@dataclass(frozen=True)
class ReportSection:
    """A heading, followed by an optional table, notes, bullet list and code block, in that order."""

    title: str
    columns: Sequence[SectionColumn] = ()
    notes: Sequence[str] = ()
    bullets: Sequence[str] = ()
    code: str = ""
    """Rendered verbatim, so that it can be copied."""
    language: Literal["yaml", "diff"] = "yaml"
    is_collapsed: bool = False
    """Whether the HTML page hides the content until the user expands it."""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def build_text_column(title: str, texts: Iterable[str | None], cell_type: CellType = CellType.NAME) -> SectionColumn:
    """Return a column of untrusted text, with each cell sanitized to one line."""
    return SectionColumn(title, [sanitize_line(text or UNKNOWN_CELL) for text in texts], cell_type)


def build_single_row_columns(cells_by_title: Mapping[str, str]) -> list[SectionColumn]:
    """Return the numeric columns of a table that has one row."""
    return [SectionColumn(title, [cell]) for title, cell in cells_by_title.items()]


def classify_diff_line(line: str) -> DiffLineType:
    if line.startswith(("@@", "diff ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
        return DiffLineType.HEADER
    if line.startswith("+"):
        return DiffLineType.ADDED
    return DiffLineType.REMOVED if line.startswith("-") else DiffLineType.CONTEXT
