"""Converts an agent's event stream to a readable transcript. The agent's text is never interpreted as markup."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.style import Style

from dradar_operator.api.text import escape_controls
from dradar_operator.formats.trajectory.events import AgentEvent, AgentEventKind, AgentEventParser

MAX_LINE_BYTES = 4 << 20
MAX_OUTPUT_LINES = 12
MAX_OUTPUT_LINE_LENGTH = 400

_PREFIXES_AND_STYLES = {
    AgentEventKind.COMMAND: ("$", "bold cyan"),
    AgentEventKind.TOOL: (">", "cyan"),
    AgentEventKind.OUTPUT: ("", "dim"),
    AgentEventKind.MESSAGE: ("*", "none"),
    AgentEventKind.REASONING: ("~", "dim italic"),
    AgentEventKind.FAILURE: ("!", "red"),
    AgentEventKind.NOTE: ("#", "dim"),
    AgentEventKind.UNKNOWN: ("", "none"),
}


class TranscriptEntry(NamedTuple):
    kind: AgentEventKind
    text: str

    def render_text(self, *, styled: bool) -> str:
        """Return the entry with its prefix. Continuation lines are indented, so they cannot spoof another entry."""
        prefix, style = _PREFIXES_AND_STYLES[self.kind]
        body = escape_controls(self.text.replace("\r\n", "\n")).strip("\n").replace("\n", "\n  ")
        return Style.parse(style if styled else "none").render(f"{prefix:2}{body}") + "\n"


class TranscriptParser:
    """An incremental parser that buffers at most one line."""

    def __init__(self) -> None:
        self._line_buffer = bytearray()
        self._event_reader = AgentEventParser()

    def parse_chunk(self, chunk: bytes) -> Iterator[TranscriptEntry]:
        """Yield the entries of the lines that `chunk` completes."""
        *line_endings, remainder = chunk.split(b"\n")
        for line_ending in line_endings:
            self._buffer_bytes(line_ending)
            yield from self.flush_line()
        self._buffer_bytes(remainder)

    def flush_line(self) -> Iterator[TranscriptEntry]:
        """Yield the entries of the buffered line, and clear the buffer."""
        line, self._line_buffer = bytes(self._line_buffer), bytearray()
        if len(line) > MAX_LINE_BYTES:
            yield TranscriptEntry(
                AgentEventKind.NOTE, f"Omitted a line of more than {MAX_LINE_BYTES >> 20} MiB; --raw prints it."
            )
        else:
            yield from map(_convert_event, self._event_reader.parse_line(line))

    def _buffer_bytes(self, data: bytes) -> None:
        self._line_buffer += data[: MAX_LINE_BYTES + 1 - len(self._line_buffer)]


def _convert_event(event: AgentEvent) -> TranscriptEntry:
    text = f"{event.tool_name} {event.text}" if event.kind == AgentEventKind.TOOL else event.text
    return TranscriptEntry(
        event.kind, _truncate_output(text) if event.kind in (AgentEventKind.TOOL, AgentEventKind.OUTPUT) else text
    )


def _truncate_output(text: str) -> str:
    lines, edge_count = text.rstrip().split("\n"), MAX_OUTPUT_LINES // 2
    if len(lines) > MAX_OUTPUT_LINES + 1:
        lines[edge_count:-edge_count] = [f"[{len(lines) - 2 * edge_count:,} more lines; --raw prints them]"]
    return "\n".join(
        line if len(line) <= MAX_OUTPUT_LINE_LENGTH else f"{line[:MAX_OUTPUT_LINE_LENGTH]}…" for line in lines
    )
