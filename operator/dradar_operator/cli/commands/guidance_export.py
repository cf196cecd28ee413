"""`kubectl dradar guidance export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dradar_operator.cli.flags.common import CampaignArgument, ClusterFlags


def export_guidance(
    name: CampaignArgument,
    output_directory: Annotated[Path, typer.Option("--to", metavar="DIR", help="Output directory.")],
    cluster: ClusterFlags,
    layout: Annotated[
        Literal["folder", "project"],
        typer.Option(help="`folder` keeps the paths; `project` writes AGENTS.md and .agents/."),
    ] = "folder",
    guidance_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Guidance ID. Default: the best guidance.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Back up and replace existing files.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files without writing them.")] = False,
) -> None:
    """Write an evolution's best guidance to a directory or project."""
    from dradar_operator.cli.download.guidance import fetch_guidance, save_guidance

    guidance = cluster.run_in_session(lambda session: fetch_guidance(session, name, guidance_id))
    save_guidance(guidance, output_directory, layout, overwrite=overwrite, dry_run=dry_run)
