"""`kubectl dradar evidence`."""

from pathlib import Path
from typing import Annotated

import typer

from dradar_operator.cli.flags.common import CampaignOrTaskArgument, ClusterFlags


def download_evidence(
    name: CampaignOrTaskArgument,
    cluster: ClusterFlags,
    output_directory: Annotated[
        Path | None, typer.Option("--to", help="New or empty output directory. Default: ./NAME-evidence.")
    ] = None,
) -> None:
    """Download a campaign's or task's evidence. Verifies its checksums."""
    from dradar_operator.cli.download.evidence import save_evidence

    cluster.run_in_session(lambda session: save_evidence(session, name, output_directory))
