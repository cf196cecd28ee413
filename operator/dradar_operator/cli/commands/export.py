"""`kubectl dradar export`."""

from pathlib import Path
from typing import Annotated

import typer

from dradar_operator.cli.flags.common import CampaignArgument, ClusterFlags


def export_campaign(
    name: CampaignArgument,
    cluster: ClusterFlags,
    output_directory: Annotated[
        Path | None, typer.Option("--to", help="New or empty output directory. Default: ./NAME-job.")
    ] = None,
) -> None:
    """Export an evaluation as a Harbor job directory. Includes ATIF trajectories."""
    from dradar_operator.cli.download.harbor_job import save_harbor_job

    cluster.run_in_session(lambda session: save_harbor_job(session, name, output_directory))
