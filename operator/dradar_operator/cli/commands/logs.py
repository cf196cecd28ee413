"""`kubectl dradar logs`."""

import sys
from typing import Annotated

import typer

from dradar_operator.cli.flags.common import ClusterFlags, TaskArgument


def show_logs(
    name: TaskArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Stream until the task's output ends.")] = False,
    tail: Annotated[int, typer.Option(metavar="LINES", help="Print only the last lines.", show_default=False)] = -1,
    raw: Annotated[
        bool | None,
        typer.Option("--raw/--rendered", help="Print the agent's raw events, or a transcript. Default: raw in a pipe."),
    ] = None,
    job: Annotated[str, typer.Option(help="Job whose output is printed, such as install or verifier.")] = "agent",
    stderr: Annotated[bool, typer.Option("--stderr", help="Print the job's standard error instead.")] = False,
    *,
    cluster: ClusterFlags,
) -> None:
    """Print an agent's commands and messages, live or stored."""
    from dradar_operator.cli.views.logs import print_log

    stream = "stderr" if stderr else "stdout"
    rendered = (sys.stdout.isatty() and job == "agent" and not stderr) if raw is None else not raw
    cluster.run_in_session(
        lambda session: print_log(session, name, job, stream, follow=follow, tail_lines=tail, rendered=rendered)
    )
