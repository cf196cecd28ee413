"""`kubectl dradar tasks build`."""

from typing import Annotated

import typer

from dradar_operator.cli.flags.common import ExcludeFlag, IncludeFlag, TaskDirectoryArgument


def build_task_images(
    directory: TaskDirectoryArgument,
    registry: Annotated[str, typer.Option(metavar="PREFIX", help="Repository prefix, such as registry.example/team.")],
    include: IncludeFlag = None,
    exclude: ExcludeFlag = None,
) -> int:
    """Build and push the images of tasks that have only a Dockerfile."""
    from dradar_operator.cli.tasks.build import build_images

    return 0 if build_images(directory, registry, include or (), exclude or ()) else 1
