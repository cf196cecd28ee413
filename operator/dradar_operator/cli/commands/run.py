"""`kubectl dradar run`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from dradar_operator.cli.flags.campaign import SubmitFlags
from dradar_operator.cli.flags.common import ClusterFlags
from dradar_operator.cli.flags.secrets import CredentialKind, ModelSecretFlag, ScoringSecretFlag


@dataclass(frozen=True)
class RunFlags:
    harness: Annotated[str | None, typer.Option(help="Harness name. Default: codex.")] = None
    library: Annotated[str | None, typer.Option(help="DRadar task library. Default: deepswe.")] = None
    model: Annotated[str | None, typer.Option(help="Model name. Default: DRadar chooses per task.")] = None
    effort: Annotated[str | None, typer.Option(help="Reasoning effort; needs --model. Default: DRadar chooses.")] = None
    total: Annotated[int | None, typer.Option(help="Number of tasks to run.")] = None
    scoring_secret: ScoringSecretFlag = None
    model_secret: ModelSecretFlag = None


def start_run(flags: RunFlags, submit_flags: SubmitFlags, cluster: ClusterFlags) -> int:
    """Run tasks that DRadar recommends. Prompts for missing values."""
    from dradar_operator.api.v1alpha1.run import DRadarRun
    from dradar_operator.cli.submit.run import submit_run
    from dradar_operator.cli.submit.submitter import CampaignSubmitter

    submitter = CampaignSubmitter(DRadarRun, cluster, submit_flags)
    builder = submitter.builder
    for field in ("harness", "library", "model", "effort", "total"):
        builder.set_field(field, getattr(flags, field), f"--{field}")
    builder.set_secret("scoringSecret", flags.scoring_secret, CredentialKind.DRADAR)
    builder.set_secret("modelSecret", flags.model_secret, CredentialKind.MODEL)
    builder.validate_spec(partial=True)
    return submit_run(submitter)
