"""The file page, which displays an evidence file one window at a time, and file views for other pages."""

import json
import posixpath
from collections.abc import Iterable

import htpy as h

from dradar_operator.cli.dashboard.components import (
    render_campaign_link,
    render_empty_state,
    render_listing,
    render_pager,
    render_task_link,
)
from dradar_operator.cli.dashboard.layout import DashboardPage
from dradar_operator.cli.dashboard.source import DashboardSource, PageUnavailableError
from dradar_operator.cli.dashboard.task_detail import TaskDetail, load_task_detail, parse_json_object
from dradar_operator.cli.dashboard.urls import PagePath, build_url
from dradar_operator.report.render.html_elements import render_diff

WINDOW_BYTES = 256 << 10
_MAX_EXCERPT_BYTES = 64 << 10
_MAX_INDENTED_JSON_BYTES = 4 * _MAX_EXCERPT_BYTES
_MAX_LISTED_FILES = 1000
_MAX_CHARACTER_BYTES = 4
_GZIP_MAGIC = b"\x1f\x8b"


async def build_file_page(source: DashboardSource, task_name: str, path: str, offset: int) -> DashboardPage:
    """Return the window of the file that starts at `offset`. Raises PageUnavailableError if there is no such file."""
    detail = await load_task_detail(source, task_name)
    size = detail.file_sizes.get(path)
    is_live_output = size is None and posixpath.dirname(path) == "jobs" and not detail.task.status.has_ended
    if size is None and not is_live_output:
        raise PageUnavailableError(f"Task {detail.name} has no file {path}.")
    content, has_more = await detail.read_file(path, WINDOW_BYTES + _MAX_CHARACTER_BYTES, offset)
    # A multi-byte character belongs to the window that contains its first byte.
    start = _find_character_boundary(content, 0) if offset else 0
    end = _find_character_boundary(content, WINDOW_BYTES)
    has_more = has_more or end < len(content)
    targets = {"Start": 0, "Previous": max(0, offset - WINDOW_BYTES)} if offset else {}
    if has_more:
        targets |= {"Next": offset + WINDOW_BYTES} | ({"End": size - WINDOW_BYTES} if size else {})
    position = f"Bytes {offset + start:,} to {offset + end:,}" + ("" if size is None else f" of {size:,}")
    pager = render_pager(
        position, targets, lambda target: build_url(PagePath.FILE, name=detail.name, path=path, offset=target)
    )
    window = render_file_content(content[start:end], is_diff=is_patch(path))
    return DashboardPage(
        path,
        [h.h1[path], pager, window, pager if targets else None],
        breadcrumbs=[render_campaign_link(detail.campaign), render_task_link(detail.name)],
        should_refresh=is_live_output and not has_more,
    )


def _find_character_boundary(content: bytes, start: int) -> int:
    """Return the first index from `start` that is not a UTF-8 continuation byte."""
    indexes = range(start, min(len(content), start + _MAX_CHARACTER_BYTES))
    return next((index for index in indexes if content[index] & 0xC0 != 0x80), min(start, len(content)))


def is_patch(path: str) -> bool:
    return path.endswith((".patch", ".diff"))


def render_file_content(content: bytes, *, is_diff: bool = False) -> h.Element:
    """Return `content` as preformatted text or a colored diff, or a placeholder if it is empty or binary."""
    if not content:
        return render_empty_state("The file is empty.")
    # A log with a few NUL bytes is still displayed as text.
    if content.count(0) > len(content) // 100 + 1 or content.startswith(_GZIP_MAGIC):
        return render_empty_state("Binary file. Download it with `kubectl dradar evidence`.")
    text = content.decode(errors="backslashreplace").replace("\r\n", "\n")
    return render_diff(text) if is_diff else h.pre(".output")[text]


async def render_excerpt(detail: TaskDetail, path: str, *, is_diff: bool = False, from_end: bool = False) -> h.Node:
    """Return the start or the end of a file, with a link to the file page if the excerpt is incomplete."""
    offset = max(0, detail.file_sizes.get(path, 0) - _MAX_EXCERPT_BYTES) if from_end else 0
    content, has_more = await detail.read_file(path, _MAX_EXCERPT_BYTES, offset)
    if path.endswith((".json", ".body")) and (document := parse_json_object(content)):
        content = _indent_json(document)
    note = h.p[f"Only the {'end' if offset else 'start'} is shown. ", render_file_link(detail, path, "Open the file")]
    return note if offset or has_more else None, render_file_content(content, is_diff=is_diff)


def _indent_json(document: object) -> bytes:
    """Encode incrementally up to a size limit, because indentation is quadratic in the nesting depth."""
    output = bytearray()
    for chunk in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(document):
        output += chunk.encode(errors="replace")
        if len(output) >= _MAX_INDENTED_JSON_BYTES:
            break
    return bytes(output[:_MAX_INDENTED_JSON_BYTES])


def render_file_link(detail: TaskDetail, path: str, label: str = "") -> h.Element:
    return h.a(href=build_url(PagePath.FILE, name=detail.name, path=path))[label or path]


def render_file_list(detail: TaskDetail, paths: Iterable[str]) -> h.Node:
    """Return a table of links and sizes, sorted by path."""
    sorted_paths = sorted(paths)
    rows = (
        (render_file_link(detail, path), f"{detail.file_sizes[path]:,}") for path in sorted_paths[:_MAX_LISTED_FILES]
    )
    omitted_count = len(sorted_paths) - _MAX_LISTED_FILES
    note = h.p[f"{omitted_count:,} more files are not listed. Download them with `kubectl dradar evidence`."]
    return render_listing(["File"], ["Bytes"], rows), note if omitted_count > 0 else None
