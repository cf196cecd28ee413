"""`kubectl dradar doctor`."""

from typing import Annotated

import typer

from dradar_operator.cli.flags.common import ClusterFlags, OutputFormat, OutputFormatFlag
from dradar_operator.cli.flags.secrets import ModelSecretFlag, ProviderSecretFlag, ScoringSecretFlag


def check_installation(
    quick: Annotated[bool, typer.Option("--quick", help="Skip the network check, which starts a Pod.")] = False,
    library: Annotated[str, typer.Option(help="Library for the check of DRadar's contract.")] = "deepswe",
    scoring_secret: ScoringSecretFlag = None,
    model_secret: ModelSecretFlag = None,
    provider_secret: ProviderSecretFlag = None,
    output_format: OutputFormatFlag = OutputFormat.TABLE,
    *,
    cluster: ClusterFlags,
) -> int:
    """Check a campaign's prerequisites, without using model time."""
    from dradar_operator.cli.doctor.runner import DoctorOptions, run_checks

    options = DoctorOptions(quick, library, scoring_secret, model_secret, provider_secret)
    return 0 if cluster.run_in_session(lambda session: run_checks(session, options, output_format)) else 1
