"""`kubectl dradar eval`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.campaign import LimitFlags, ModelFlags, SubmitFlags, TaskSourceFlags
from dradar_operator.cli.flags.common import ClusterFlags


@dataclass(frozen=True)
class EvalFlags:
    harnesses: Annotated[
        list[str] | None, typer.Option("--harness", help="Harness name. Repeatable or comma-separated.")
    ] = None
    repeats: Annotated[int | None, typer.Option(help="Trials per task and arm. Default: 1.")] = None
    guidance: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]DIR", help="Add arms with this guidance. Repeatable.")
    ] = None
    audit_egress: Annotated[
        bool, typer.Option("--audit-egress", help="Run only the oracle, and record the hosts that it connects to.")
    ] = False


def start_evaluation(
    task_flags: TaskSourceFlags,
    flags: EvalFlags,
    model_flags: ModelFlags,
    limit_flags: LimitFlags,
    submit_flags: SubmitFlags,
    cluster: ClusterFlags,
) -> int:
    """Compare harnesses and models on a set of tasks. Prompts for missing values."""
    from dradar_operator.api.v1alpha1.evaluation import DRadarEval
    from dradar_operator.cli.submit import evaluation
    from dradar_operator.cli.submit.limits import set_limits
    from dradar_operator.cli.submit.manifest import slugify
    from dradar_operator.cli.submit.submitter import CampaignSubmitter
    from dradar_operator.cli.submit.task_source import set_task_source

    submitter = CampaignSubmitter(DRadarEval, cluster, submit_flags)
    builder = submitter.builder
    builder.set_field("repeats", flags.repeats, "--repeats")
    if flags.harnesses:
        builder.set_field("harnesses", evaluation.parse_harness_names(",".join(flags.harnesses)), "--harness")
    set_limits(builder, limit_flags)
    if flags.audit_egress:
        if flags.harnesses or flags.guidance or model_flags != ModelFlags() or limit_flags != LimitFlags():
            raise UsageError("--audit-egress runs only the oracle; omit the harness, guidance, model and limit flags")
        evaluation.convert_to_audit(builder, flags.repeats or 1)
    evaluation.add_guidance_arms(builder, flags.guidance or [])
    builder.validate_spec(partial=True)
    default_name = slugify(set_task_source(builder, task_flags).name, "eval")
    evaluation.set_harnesses_and_models(builder, model_flags)
    if flags.audit_egress and not submit_flags.name:
        evaluation.set_audit_name(builder, default_name)
    return submitter.submit_campaign(default_name)
