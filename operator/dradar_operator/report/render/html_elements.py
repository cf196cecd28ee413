"""The HTML parts that the report and the dashboard share: serialization, tables, diffs and the style sheet."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import groupby

from htpy import Element, Node, Renderable, div, pre, span, table, tbody, td, th, thead, tr
from markupsafe import Markup

from dradar_operator.api.text import escape_controls
from dradar_operator.report.render.sections import CellType, classify_diff_line

_DIFF_BLOCK_TEMPLATE = span(class_="%s")["%s\n"]


def serialize_html(document: Renderable) -> str:
    """Return `document` as a string, with control characters and lone surrogates as visible escape sequences.

    htpy escapes only markup, and a control character could still hide or reorder text.
    """
    return "".join(map(escape_controls, document.iter_chunks()))


def render_repeated(template: Element, value_tuples: Iterable[tuple[object, ...]]) -> list[Markup]:
    """Return one copy of `template` per tuple, with each "%s" replaced by the escaped value, in document order.

    For thousands of elements, this is several times faster than building each one. `template` must be a constant.
    """
    pattern = Markup(template)
    return [pattern % values for values in value_tuples]


def read_report_stylesheet() -> str:
    return files(__package__).joinpath("report.css").read_text("utf-8")


def render_table(
    columns: Sequence[tuple[str, CellType]], rows: Iterable[Sequence[Node]], css_class: str | None = None
) -> Element:
    """Return a table that scrolls horizontally. `columns` has the title and the cell type of each column."""
    header = tr[[th(class_=cell_type)[title] for title, cell_type in columns]]
    cells = [td(class_=cell_type) for _, cell_type in columns]
    body = [tr[[cell[content] for cell, content in zip(cells, row, strict=True)]] for row in rows]
    return div(".scrollable")[table(class_=["data", css_class])[thead[header], tbody[body]]]


def render_diff(diff: str) -> Element:
    """Return a unified diff with each line colored by its type."""
    # Escaping comes first, because splitlines also splits at control characters such as a form feed.
    groups = groupby(escape_controls(diff).splitlines(), classify_diff_line)
    blocks = ((line_type, "\n".join(lines)) for line_type, lines in groups)
    return pre(".diff")[render_repeated(_DIFF_BLOCK_TEMPLATE, blocks)]
