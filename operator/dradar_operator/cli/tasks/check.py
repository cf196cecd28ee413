"""Validates task directories, and prints which are runnable and the problems of the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.output import print_document
from dradar_operator.formats.harbor_task.collection import TaskDiscoveryError, read_tasks


@dataclass(frozen=True)
class TaskCheckResult:
    """One task's result. The field names are the keys of `-o json`."""

    name: str
    runnable: bool
    image: str | None
    problems: tuple[str, ...]


def check_tasks(
    directory: Path, variables: Mapping[str, str], include: Sequence[str], exclude: Sequence[str], output_format: str
) -> bool:
    """Print a result per selected task, and return whether all are runnable. Raise UsageError if there are none."""
    try:
        parse_results = read_tasks(directory, variables, include, exclude)
    except TaskDiscoveryError as error:
        raise UsageError(str(error)) from None
    results = [
        TaskCheckResult(parsed.name, parsed.task is not None, parsed.image, parsed.problems) for parsed in parse_results
    ]
    if output_format == "table":
        print("\n".join(_format_table(results)))
    else:
        print_document([asdict(result) for result in results], output_format)
    return all(result.runnable for result in results)


def _format_table(results: Sequence[TaskCheckResult]) -> Iterator[str]:
    """Align the columns manually, because a Rich table would wrap long image references."""
    rows = [("NAME", "RUNNABLE", "IMAGE")]
    rows += [
        (sanitize_line(result.name), "yes" if result.runnable else "no", sanitize_line(result.image or "-"))
        for result in results
    ]
    name_width = max(cell_len(name) for name, _, _ in rows)
    for name, runnable, image in rows:
        yield f"{set_cell_size(name, name_width)}  {runnable:8}  {image}"
    for result in results:
        if result.problems:
            yield f"\n{sanitize_line(result.name)}:"
            yield from (f"  {sanitize_line(problem)}" for problem in result.problems)
    yield f"\n{sum(result.runnable for result in results)} of {len(results)} runnable"
