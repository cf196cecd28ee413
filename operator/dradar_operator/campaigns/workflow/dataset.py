"""Loads a campaign's tasks from Harbor task directories, or from SWE-bench Pro rows that it converts to those."""

import asyncio
import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dradar_operator.api.records.campaign_plan import PlannedTask
from dradar_operator.api.v1alpha1.evaluation import SwebenchProSource, TaskSelection
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.sources import ContentSource
from dradar_operator.campaigns.trial.blobs import store_blob
from dradar_operator.campaigns.workflow.leak_check import GIT_COMMANDS
from dradar_operator.campaigns.workflow.sources import SourceLoader, create_temporary_directory
from dradar_operator.campaigns.workflow.task_archive import TaskArchiveWriter
from dradar_operator.controller.errors import InvalidSpecError
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats.harbor_task.collection import TaskDiscoveryError, read_tasks
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE
from dradar_operator.formats.swebench import convert
from dradar_operator.formats.swebench.files import InvalidInputError
from dradar_operator.formats.swebench.inputs import RhoInputs, read_inputs
from dradar_operator.formats.swebench.row import SwebenchRow, get_image_name
from dradar_operator.formats.swebench.rows import read_rows, select_rows
from dradar_operator.report.names import summarize_names

MAX_TASKS = 20_000
_SCRIPT_DIRECTORIES = ("run_scripts", "dockerfiles")


@dataclass(frozen=True)
class Dataset:
    """The tasks that `spec.tasks` selects."""

    tasks: list[PlannedTask]
    rho_inputs: RhoInputs | None = None
    """For SWE-bench Pro, RHO's input files from the directory of the rows file."""


async def load_dataset(loader: SourceLoader, spec: TaskSelection, evidence: EvidenceStore) -> Dataset:
    """Read the tasks and store their files in `evidence`. Raise InvalidSpecError if any task cannot be run."""
    # Planning is retried while it is blocked. A deterministic path keeps each retry from leaving another archive.
    archive_path = f"pack-{hashlib.sha256(spec.model_dump_json().encode()).hexdigest()[:16]}"
    try:
        async with loader.extract_source(spec) as directory:
            if (benchmark := spec.swebench_pro) is None:
                return Dataset(await _store_tasks(directory, spec, evidence, archive_path))
            rows, inputs = await asyncio.to_thread(_read_rows, directory, benchmark.rows, spec)
        async with (
            loader.extract_source(ContentSource(git=benchmark.scripts), *_SCRIPT_DIRECTORIES) as scripts_directory,
            create_temporary_directory() as tasks_directory,
        ):
            await asyncio.to_thread(_convert_rows, rows, benchmark, inputs, scripts_directory, tasks_directory)
            return Dataset(await _store_tasks(tasks_directory, TaskSelection(), evidence, archive_path), inputs)
    except InvalidInputError as error:
        raise InvalidSpecError(Reason.TASKS_UNUSABLE, str(error)) from None


def _read_rows(directory: Path, file_name: str, spec: TaskSelection) -> tuple[list[SwebenchRow], RhoInputs]:
    path = (directory / file_name).resolve()
    if not path.is_relative_to(directory.resolve()):
        raise InvalidInputError(f"{file_name} is a link to a file outside the source. Replace the link with a copy.")
    rows = read_rows(path)
    return select_rows(rows, file_name, spec.include, spec.exclude), read_inputs(path, rows)


def _convert_rows(
    rows: Sequence[SwebenchRow],
    benchmark: SwebenchProSource,
    inputs: RhoInputs,
    scripts_directory: Path,
    output_directory: Path,
) -> None:
    for row in rows:
        image = inputs.images.get(row.instance_id) or get_image_name(row, benchmark.image_repository)
        repair = inputs.grading_overrides_by_id.get(row.instance_id)
        convert.write_row_task(row, scripts_directory, output_directory, GIT_COMMANDS, image, repair)


async def _store_tasks(
    directory: Path, spec: TaskSelection, evidence: EvidenceStore, archive_path: str
) -> list[PlannedTask]:
    with tempfile.TemporaryFile() as file:
        tasks = await asyncio.to_thread(_archive_tasks, directory, spec, TaskArchiveWriter(file, archive_path))
        await store_blob(evidence, file, archive_path)
    return tasks


def _archive_tasks(directory: Path, spec: TaskSelection, writer: TaskArchiveWriter) -> list[PlannedTask]:
    try:
        parse_results = read_tasks(directory, spec.values, spec.include, spec.exclude)
    except TaskDiscoveryError as error:
        raise InvalidSpecError(Reason.TASKS_UNUSABLE, f"{str(error).replace(str(directory), 'the source')}.") from None
    is_root_a_task = (directory / CONFIG_FILE).exists()
    tasks, errors = [], {}
    for index, result in enumerate(parse_results):
        if index >= MAX_TASKS:
            message = f"spec.tasks selects more than {MAX_TASKS:,} tasks. Select fewer with spec.tasks.include."
            raise InvalidSpecError(Reason.TASKS_UNUSABLE, message)
        if result.task is None:
            errors[result.name] = result.problems[0]
        elif not errors:
            tasks.append(writer.add_task(directory if is_root_a_task else directory / result.name, result.task))
    if errors:
        name, first_error = next(iter(errors.items()))
        hint = "`kubectl dradar tasks check` lists every problem. Fix the tasks, or add them to spec.tasks.exclude."
        raise InvalidSpecError(
            Reason.TASKS_UNUSABLE, f"Cannot run {summarize_names(errors)}. In {name}, {first_error} {hint}"
        )
    return tasks
