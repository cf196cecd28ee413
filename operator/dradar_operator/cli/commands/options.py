"""`kubectl dradar options`."""

from dradar_operator.cli.errors import CommandError
from dradar_operator.cli.flags.common import ClusterFlags, OutputFormat, OutputFormatFlag


def show_options(output_format: OutputFormatFlag = OutputFormat.TABLE, *, cluster: ClusterFlags) -> None:
    """List harnesses, and DRadar's models, efforts and libraries."""
    from dradar_operator.cli.client.discovery import fetch_run_options
    from dradar_operator.cli.views.options import print_options

    harnesses, options = cluster.run_in_session(fetch_run_options)
    print_options(harnesses, options, output_format)
    if options.problem:
        raise CommandError(options.problem)
