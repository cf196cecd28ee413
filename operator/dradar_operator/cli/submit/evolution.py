"""Completes and submits a DRadarEvolution's manifest, with a split and a coreset that fit the number of tasks."""

from dradar_operator.api.v1alpha1.evolution import CoresetSpec, DRadarEvolution, SplitSpec
from dradar_operator.cli.errors import CommandError, UsageError
from dradar_operator.cli.flags.campaign import ModelFlags, TaskSourceFlags
from dradar_operator.cli.prompts import make_integer_parser
from dradar_operator.cli.submit.codex_history import HistoryUpload
from dradar_operator.cli.submit.manifest import ManifestBuilder, slugify
from dradar_operator.cli.submit.model import set_model
from dradar_operator.cli.submit.submitter import CampaignSubmitter
from dradar_operator.cli.submit.task_source import set_task_source


def submit_evolution(
    submitter: CampaignSubmitter[DRadarEvolution], task_flags: TaskSourceFlags, model_flags: ModelFlags
) -> int:
    """Submit an evolution on a task directory, a rows file or a Git repository, and return the exit code."""
    builder = submitter.builder
    source = set_task_source(builder, task_flags)
    _set_harness_and_model(builder, model_flags)
    if source.task_count is not None:
        _fit_split(builder, source.task_count)
    _fit_coreset(builder)
    return submitter.submit_campaign(slugify(source.name, "evolution"))


def submit_history_evolution(
    submitter: CampaignSubmitter[DRadarEvolution], history: HistoryUpload, model_flags: ModelFlags
) -> int:
    """List the Codex sessions, submit an evolution on them once the user confirms, and return the exit code."""
    builder, flags = submitter.builder, submitter.flags
    history.print_preview(use_stderr=flags.output_format is not None)
    if flags.dry_run and not flags.output_format:
        return 0
    _set_harness_and_model(builder, model_flags)
    question = "Upload these files and send them to the model?"
    if not (flags.dry_run or flags.assume_yes or builder.prompter.prompt_confirmation("--yes", question)):
        raise CommandError("nothing was uploaded")
    archive, task_count = history.pack_sessions()
    builder.spec["tasks"] = {"upload": builder.add_upload(archive)}
    builder.set_field("split.pool", task_count)
    builder.set_field("split.heldOut", 0)
    builder.set_field("coreset.size", min(builder.get_field("coreset.size") or CoresetSpec().size, task_count))
    return submitter.submit_campaign(slugify(f"{history.project_directory.name}-history", "history"))


def _set_harness_and_model(builder: ManifestBuilder[DRadarEvolution], model_flags: ModelFlags) -> None:
    builder.require_field("harness", "--harness", "Harness, such as codex")
    set_model(builder, "model", model_flags)


def _fit_split(builder: ManifestBuilder[DRadarEvolution], task_count: int) -> None:
    """Prompt for the split's sizes if they exceed `task_count`. RHO's defaults need 200 tasks."""
    if sum(_get_split_sizes(builder)) > task_count:
        label = f"Number of the {task_count} tasks in the evolution pool"
        builder.require_field("split.pool", "--pool", label, make_integer_parser(1, task_count))
    pool, held_out = _get_split_sizes(builder)
    if pool <= task_count < pool + held_out and builder.get_field("split.heldOut") is None:
        remaining = task_count - pool
        label, parse = "Number of held-out tasks, which measure the gain", make_integer_parser(0, remaining)
        held_out = builder.prompter.prompt_value("--held-out", label, parse, str(remaining))
        builder.set_field("split.heldOut", held_out)
    if pool + held_out > task_count:
        raise UsageError(f"--pool {pool} plus --held-out {held_out} exceeds the {task_count} selected tasks")


def _fit_coreset(builder: ManifestBuilder[DRadarEvolution]) -> None:
    """Limit the default coreset size to the pool. Raise UsageError if an explicit size exceeds the pool."""
    pool, size = _get_split_sizes(builder)[0], builder.get_field("coreset.size")
    if builder.get_field("coreset.tasks") or (size or CoresetSpec().size) <= pool:
        return
    if size:
        raise UsageError(f"--coreset-size {size} exceeds --pool {pool}")
    builder.set_field("coreset.size", pool)


def _get_split_sizes(builder: ManifestBuilder[DRadarEvolution]) -> tuple[int, int]:
    split = SplitSpec.model_validate(builder.get_field("split") or {})
    return split.pool, split.held_out
