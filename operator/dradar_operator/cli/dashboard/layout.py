"""The HTML document that wraps the content of every page."""

from collections.abc import Sequence
from dataclasses import dataclass

import htpy as h

from dradar_operator.report.render.html_elements import serialize_html

STYLESHEET_PATH = "style.css"
SCRIPT_PATH = "refresh.js"


@dataclass(frozen=True)
class DashboardPage:
    title: str
    content: h.Node
    breadcrumbs: Sequence[h.Element] = ()
    should_refresh: bool = False
    """Whether the content may still change, so that refresh.js must poll the page."""


def render_document(page: DashboardPage, namespace: str) -> str:
    """Return `page` as a complete HTML document."""
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.title[f"{page.title} · dradar"],
        h.link(rel="icon", href="data:,"),
        h.link(rel="stylesheet", href=STYLESHEET_PATH),
        h.script(src=SCRIPT_PATH, defer=True),
    ]
    header = h.header[
        h.nav(".breadcrumbs")[h.a(".brand", href="./")["dradar"], h.a(href="./")[namespace], page.breadcrumbs],
        h.span(".refresh-status", role="status"),
    ]
    body = h.body[header, h.main(data_refresh=page.should_refresh)[page.content]]
    return serialize_html(h.html(lang="en")[head, body])
