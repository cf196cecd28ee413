"""`kubectl dradar evolve`."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.flags.campaign import LimitFlags, ModelFlags, SubmitFlags, TaskSourceFlags
from dradar_operator.cli.flags.common import ClusterFlags

if TYPE_CHECKING:
    from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
    from dradar_operator.cli.submit.manifest import ManifestBuilder

DEFAULT_SESSION_COUNT = 36


class CoresetMethodFlag(StrEnum):
    DPP = "dpp"
    RANDOM = "random"


class JudgeOrderFlag(StrEnum):
    BOTH = "both"
    CANDIDATE_FIRST = "candidate-first"


@dataclass(frozen=True)
class EvolveFlags:
    harness: Annotated[str | None, typer.Option(help="Harness that solves, diagnoses, proposes and judges.")] = None
    guidance: Annotated[Path | None, typer.Option(metavar="DIR", help="Initial guidance.")] = None
    pool: Annotated[int | None, typer.Option(help="Number of tasks to select the coreset from. Default: 100.")] = None
    held_out: Annotated[int | None, typer.Option(help="Number of tasks that measure the gain. Default: 100.")] = None
    seed: Annotated[int | None, typer.Option(help="Random seed of the split. Default: 0.")] = None
    coreset_size: Annotated[int | None, typer.Option(help="Number of tasks to evolve on. Default: min(10, pool).")] = (
        None
    )
    coreset_method: Annotated[CoresetMethodFlag | None, typer.Option(help="Selection method. Default: dpp.")] = None
    rollouts: Annotated[int | None, typer.Option(help="Rollouts per coreset task and round. Default: 3.")] = None
    candidates: Annotated[int | None, typer.Option(help="Candidates per round. Default: 3.")] = None
    rounds: Annotated[int | None, typer.Option(help="Number of rounds. Default: 1.")] = None
    judge_order: Annotated[JudgeOrderFlag | None, typer.Option(help="Order shown to the judge. Default: both.")] = None


@dataclass(frozen=True)
class HistoryFlags:
    from_codex_history: Annotated[
        bool, typer.Option("--from-codex-history", help="Use your recorded Codex sessions as the tasks.")
    ] = False
    project: Annotated[Path | None, typer.Option(metavar="DIR", help="Project of the sessions. Default: ./")] = None
    image: Annotated[str | None, typer.Option(help="Container image with the project's tools.")] = None
    sessions: Annotated[
        int | None, typer.Option(min=1, max=1000, help=f"Number of recent sessions. Default: {DEFAULT_SESSION_COUNT}.")
    ] = None


def start_evolution(
    task_flags: TaskSourceFlags,
    flags: EvolveFlags,
    history_flags: HistoryFlags,
    model_flags: ModelFlags,
    limit_flags: LimitFlags,
    submit_flags: SubmitFlags,
    cluster: ClusterFlags,
) -> int:
    """Improve an agent's guidance from its own trajectories. Prompts for missing values."""
    from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
    from dradar_operator.cli.submit.codex_history import HistoryUpload
    from dradar_operator.cli.submit.evolution import submit_evolution, submit_history_evolution
    from dradar_operator.cli.submit.limits import set_limits
    from dradar_operator.cli.submit.submitter import CampaignSubmitter

    submitter = CampaignSubmitter(DRadarEvolution, cluster, submit_flags)
    builder = submitter.builder
    _set_evolution_fields(builder, flags)
    set_limits(builder, limit_flags)
    builder.validate_spec(partial=True)
    if not history_flags.from_codex_history:
        if history_flags != HistoryFlags():
            raise UsageError("--project, --image and --sessions require --from-codex-history")
        return submit_evolution(submitter, task_flags, model_flags)

    has_task_source = task_flags != TaskSourceFlags(include=task_flags.include, exclude=task_flags.exclude)
    if has_task_source or flags.pool is not None or flags.held_out is not None:
        raise UsageError(
            "with --from-codex-history the sessions are the tasks; only --include and --exclude filter them"
        )
    history = HistoryUpload(
        project_directory=history_flags.project or Path(),
        image=history_flags.image or builder.prompter.prompt_value("--image", "Image with the project's tools", str),
        max_sessions=history_flags.sessions or DEFAULT_SESSION_COUNT,
        include=task_flags.include or ["*"],
        exclude=task_flags.exclude or [],
    )
    builder.set_field("rollouts", flags.rollouts or 1)
    return submit_history_evolution(submitter, history, model_flags)


def _set_evolution_fields(builder: ManifestBuilder[DRadarEvolution], flags: EvolveFlags) -> None:
    from dradar_operator.cli.client.uploads import pack_guidance

    builder.set_field("harness", flags.harness, "--harness")
    builder.set_field("split.pool", flags.pool, "--pool")
    builder.set_field("split.heldOut", flags.held_out, "--held-out")
    builder.set_field("split.seed", flags.seed, "--seed")
    builder.set_field("coreset.size", flags.coreset_size, "--coreset-size")
    builder.set_field("coreset.method", flags.coreset_method, "--coreset-method")
    builder.set_field("rollouts", flags.rollouts, "--rollouts")
    builder.set_field("candidates", flags.candidates, "--candidates")
    builder.set_field("rounds", flags.rounds, "--rounds")
    builder.set_field("judgeOrder", flags.judge_order, "--judge-order")
    if flags.guidance:
        builder.set_field("guidance", {"upload": builder.add_upload(pack_guidance(flags.guidance))})
