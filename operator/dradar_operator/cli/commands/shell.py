"""`kubectl dradar shell`."""

from typing import Annotated

import typer

from dradar_operator.cli.flags.common import ClusterFlags, TaskArgument


def open_shell(
    name: TaskArgument,
    cluster: ClusterFlags,
    command: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", help="Default: a shell.")] = None,
) -> None:
    """Open a shell in the retained Pod of a halted task."""
    from dradar_operator.cli.client.pod_exec import exec_in_task

    exec_in_task(cluster, name, command or ())
