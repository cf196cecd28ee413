"""`kubectl dradar report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.common import CAMPAIGN_METAVAR, ClusterFlags


class ReportFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    HTML = "html"


def print_report(
    cluster: ClusterFlags,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar=f"{CAMPAIGN_METAVAR}...",
            help="Evaluations or evolutions: names, evidence directories or results.json files.",
        ),
    ] = None,
    frontier: Annotated[
        Path | None, typer.Option(metavar="FILE", help="FrontierHarness's eval-data.json, up to 16 MiB.")
    ] = None,
    output_format: Annotated[ReportFormat, typer.Option("--output", "-o", help="Output format.")] = ReportFormat.TABLE,
) -> None:
    """Compare harnesses by pass rate, cost and time. Local files need no cluster."""
    if not (sources or frontier):
        raise UsageError("missing CAMPAIGN or --frontier")
    from dradar_operator.cli.views.report import load_results, show_report

    show_report(load_results(cluster, sources or []), frontier, output_format)
