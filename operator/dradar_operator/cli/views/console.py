"""The Rich console and table that the views share. Cells are sanitized plain text, never Rich markup."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from dradar_operator.api.text import sanitize_line

PIPE_WIDTH_COLUMNS = 1000


@dataclass(frozen=True)
class TableColumn[T]:
    title: str
    get_value: Callable[[T], object]
    overflow: Literal["fold", "ellipsis"] | None = None
    """How the column shrinks in a narrow terminal. Names are folded, because commands need them in full."""
    is_visible: bool = True
    get_style: Callable[[T], str] | None = None


def create_console() -> Console:
    """Return a console for standard output that does not wrap lines in a pipe."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH_COLUMNS
    return console


def render_table[T](items: Iterable[T], columns: Sequence[TableColumn[T]]) -> Table:
    """Return a borderless table with a row for each of `items`."""
    table = Table(box=None, pad_edge=False)
    visible_columns = [column for column in columns if column.is_visible]
    for column in visible_columns:
        table.add_column(column.title, overflow="fold", no_wrap=column.overflow is None)
    for item in items:
        table.add_row(*(_render_cell(column, item) for column in visible_columns))
    return table


def _render_cell[T](column: TableColumn[T], item: T) -> Text:
    text = sanitize_line(str(column.get_value(item)))
    if column.overflow == "ellipsis":
        return Text(text, no_wrap=True, overflow="ellipsis")
    return Text(text, column.get_style(item) if column.get_style else "")
