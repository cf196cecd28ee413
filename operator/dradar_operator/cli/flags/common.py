"""Cluster, output and task-selection flags, and the positional arguments that name a resource."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dradar_operator.cli.errors import UsageError

if TYPE_CHECKING:
    from dradar_operator.cli.client.session import ClusterSession

# Shell completion lists resource names for arguments with these metavars.
CAMPAIGN_METAVAR, TASK_METAVAR, CAMPAIGN_OR_TASK_METAVAR = "CAMPAIGN", "TASK", "CAMPAIGN|TASK"


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


CampaignArgument = Annotated[
    str, typer.Argument(metavar=CAMPAIGN_METAVAR, help="Campaign name. If ambiguous, use KIND/NAME, as in eval/NAME.")
]
TaskArgument = Annotated[str, typer.Argument(metavar=TASK_METAVAR, help="DRadarTask name.")]
CampaignOrTaskArgument = Annotated[
    str,
    typer.Argument(metavar=CAMPAIGN_OR_TASK_METAVAR, help="Resource name. If ambiguous, use run/NAME or task/NAME."),
]
TaskDirectoryArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="A task directory, or a directory of tasks.")
]
IncludeFlag = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Select tasks by name. Repeatable.")]
ExcludeFlag = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Skip tasks by name. Repeatable.")]
VariablesFlag = Annotated[
    list[str] | None, typer.Option("--set", metavar="VAR=VALUE", help="Value for ${VAR} in task.toml. Repeatable.")
]
OutputFormatFlag = Annotated[OutputFormat, typer.Option("--output", "-o", help="Output format.")]
ActionDryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Validate the request without sending it.")]


@dataclass(frozen=True)
class ClusterFlags:
    """kubectl's flags that select the cluster and the namespace."""

    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Namespace. Default: the context's namespace.")
    ] = None
    context: Annotated[str | None, typer.Option("--context", help="Kubeconfig context.")] = None
    kubeconfig: Annotated[
        Path | None, typer.Option("--kubeconfig", help="Kubeconfig file. Default: $KUBECONFIG or ~/.kube/config.")
    ] = None

    def run_in_session[T](self, operation: Callable[[ClusterSession], Awaitable[T]]) -> T:
        """Connect to the selected cluster and return the result of `operation`."""
        from dradar_operator.cli.client.session import run_in_session

        return run_in_session(operation, self.namespace, self.context, self.kubeconfig)

    def to_arguments(self) -> list[str]:
        """Return the flags that are set, for a kubectl command line."""
        return [f"--{name}={value}" for name, value in vars(self).items() if value]


def parse_pairs(texts: list[str] | None, flag: str, syntax: str) -> list[tuple[str, str]]:
    """Split each `KEY=VALUE`. The UsageError names `flag` and `syntax` but not the value, which may be a secret."""
    parts = [text.partition("=") for text in texts or ()]
    if not all(key and separator for key, separator, _ in parts):
        raise UsageError(f"{flag} must have the form {syntax}")
    return [(key, value) for key, _, value in parts]


def parse_variables(assignments: list[str] | None) -> dict[str, str]:
    """Parse the values of `--set`."""
    return dict(parse_pairs(assignments, "--set", "VAR=VALUE"))
