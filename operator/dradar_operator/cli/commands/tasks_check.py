"""`kubectl dradar tasks check`."""

from dradar_operator.cli.flags.common import (
    ExcludeFlag,
    IncludeFlag,
    OutputFormat,
    OutputFormatFlag,
    TaskDirectoryArgument,
    VariablesFlag,
    parse_variables,
)


def check_task_directory(
    directory: TaskDirectoryArgument,
    output_format: OutputFormatFlag = OutputFormat.TABLE,
    include: IncludeFlag = None,
    exclude: ExcludeFlag = None,
    assignments: VariablesFlag = None,
) -> int:
    """Validate task directories and list their problems. Needs no cluster. Exits 1 unless all are runnable."""
    from dradar_operator.cli.tasks.check import check_tasks

    return 0 if check_tasks(directory, parse_variables(assignments), include or (), exclude or (), output_format) else 1
