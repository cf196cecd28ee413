"""`kubectl dradar dashboard`."""

from typing import Annotated

import typer

from dradar_operator.cli.flags.common import ClusterFlags


def open_dashboard(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Loopback port. Default: any free port.")] = 0,
    browser: Annotated[bool, typer.Option("--browser/--no-browser", help="Open the URL, or only print it.")] = True,
    *,
    cluster: ClusterFlags,
) -> None:
    """Serve a read-only dashboard on loopback. It shows the namespace's campaigns."""
    from dradar_operator.cli.dashboard.launcher import serve_dashboard

    cluster.run_in_session(lambda session: serve_dashboard(session, port, browser))
