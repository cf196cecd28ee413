"""Loads results from files or the cluster, and prints their report. Local files need no kubeconfig."""

from collections.abc import Sequence
from pathlib import Path

import typer
from rich.console import Console

from dradar_operator.api.records.results import CampaignResults
from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.report.builder import build_report
from dradar_operator.report.model.frontier_file import read_frontier_file
from dradar_operator.report.model.json_file import ReportInputError
from dradar_operator.report.model.results_file import RESULTS_FILE, read_results
from dradar_operator.report.render.exports import render_csv, render_json
from dradar_operator.report.render.html import render_html
from dradar_operator.report.render.markdown import render_markdown
from dradar_operator.report.render.terminal import render_terminal

_RENDERERS = {"json": render_json, "csv": render_csv, "markdown": render_markdown, "html": render_html}


def load_results(cluster: ClusterFlags, sources: Sequence[str]) -> list[CampaignResults]:
    """Return the results of each source, which is a local path or a campaign's name."""
    try:
        results = {source: read_results(Path(source)) for source in sources if _is_local_path(source)}
    except ReportInputError as error:
        raise CommandError(str(error)) from None
    if campaign_names := [source for source in sources if source not in results]:
        from dradar_operator.cli.client.results import fetch_results_by_name

        results |= cluster.run_in_session(lambda session: fetch_results_by_name(session, campaign_names))
    return [results[source] for source in sources]


def _is_local_path(source: str) -> bool:
    """A directory without results.json is not a source, because `eval` names a campaign after its task directory."""
    path = Path(source)
    has_path_syntax = source.startswith((".", "/")) or source.lower().endswith((".json", "/"))
    return has_path_syntax or path.is_file() or (path / RESULTS_FILE).exists()


def show_report(campaigns: Sequence[CampaignResults], frontier_file: Path | None, output_format: str) -> None:
    """Print the report. Raise CommandError if the inputs cannot be read or combined."""
    try:
        report = build_report(campaigns, read_frontier_file(frontier_file) if frontier_file else ())
    except ReportInputError as error:
        raise CommandError(str(error)) from None
    if render := _RENDERERS.get(output_format):
        # Write bytes, because a document is UTF-8 regardless of the terminal's encoding.
        typer.echo(render(report).encode(), nl=False)
    else:
        Console().print(render_terminal(report), crop=False)
