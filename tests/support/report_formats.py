"""The report's renderers, each as a function that returns a string."""

import io

from rich.console import Console

from dradar_operator.report.render.exports import render_csv, render_json
from dradar_operator.report.render.html import render_html
from dradar_operator.report.render.markdown import render_markdown
from dradar_operator.report.render.terminal import render_terminal


def render_terminal_text(report):
    """Return the report as an 80-column terminal displays it, without styles."""
    console = Console(file=io.StringIO(), width=80, force_terminal=False)
    console.print(render_terminal(report))
    return console.file.getvalue()


ALL_RENDERERS = [render_terminal_text, render_json, render_csv, render_markdown, render_html]
