"""`kubectl dradar status`."""

from enum import StrEnum
from typing import Annotated

import typer

from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.flags.common import CAMPAIGN_METAVAR, ClusterFlags


class StatusFormat(StrEnum):
    TABLE = "table"
    WIDE = "wide"
    JSON = "json"
    YAML = "yaml"


def show_status(
    name: Annotated[str | None, typer.Argument(metavar=CAMPAIGN_METAVAR, help="Default: list all campaigns.")] = None,
    watch: Annotated[
        bool,
        typer.Option("--watch", "-w", help="Watch until it completes or halts. Exits 1 unless every task has a score."),
    ] = False,
    output_format: Annotated[StatusFormat, typer.Option("--output", "-o", help="Output format.")] = StatusFormat.TABLE,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="List across namespaces.")] = False,
    *,
    cluster: ClusterFlags,
) -> int | None:
    """List campaigns, or show one campaign's tasks and conditions."""
    if all_namespaces and (name or watch):
        raise UsageError("-A only lists campaigns; to show or watch one, select its namespace with -n")
    if watch and output_format in (StatusFormat.JSON, StatusFormat.YAML):
        raise CommandError(f"--watch prints only tables; use `kubectl get dradartasks --watch -o {output_format}`")
    from dradar_operator.cli.views.status import print_campaign, print_campaigns, watch_campaign

    if watch:
        wide = output_format == StatusFormat.WIDE
        return 0 if cluster.run_in_session(lambda session: watch_campaign(session, name, wide=wide)) else 1
    if name is None:
        cluster.run_in_session(lambda session: print_campaigns(session, output_format, all_namespaces=all_namespaces))
    else:
        cluster.run_in_session(lambda session: print_campaign(session, name, output_format))
    return None
