"""Flags shared by `run`, `eval` and `evolve`. They override the manifest of `-f`, so they default to unset."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from dradar_operator.cli.flags.common import ExcludeFlag, IncludeFlag, VariablesFlag
from dradar_operator.cli.flags.secrets import ProviderSecretFlag


class ManifestFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


class EgressModeFlag(StrEnum):
    """A copy of the API's EgressMode, whose import would load pydantic at start-up."""

    TASK = "task"
    NONE = "none"
    ALLOW_LIST = "allow-list"
    OPEN = "open"
    DEPENDENCIES = "dependencies"


@dataclass(frozen=True)
class SubmitFlags:
    manifest_file: Annotated[Path | None, typer.Option("--filename", "-f", help="Base manifest.")] = None
    name: Annotated[str | None, typer.Option(help="Campaign name.")] = None
    concurrency: Annotated[int | None, typer.Option(help="Number of concurrent agents. Default: 1.")] = None
    time_limit_seconds: Annotated[
        int | None, typer.Option("--time-limit", metavar="SECONDS", help="Time limit per agent.")
    ] = None
    assume_yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not prompt: use defaults and confirm.")] = False
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Validate without applying. Needs no cluster.")] = False
    output_format: Annotated[ManifestFormat | None, typer.Option("--output", "-o", help="Print the manifest.")] = None
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Watch the campaign, as `status --watch` does.")] = False


@dataclass(frozen=True)
class TaskSourceFlags:
    source: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A task directory, a directory of tasks, or a SWE-bench Pro rows file."),
    ] = None
    git: Annotated[str | None, typer.Option(metavar="URL", help="Git repository to use instead of DIR.")] = None
    commit: Annotated[str | None, typer.Option(metavar="ID", help="Full commit ID in --git.")] = None
    path: Annotated[str | None, typer.Option(metavar="DIR", help="Directory of the tasks in --git.")] = None
    rows: Annotated[str | None, typer.Option(metavar="FILE", help="SWE-bench Pro rows file in DIR or --git.")] = None
    scripts_url: Annotated[str | None, typer.Option(metavar="URL", help="Repository of SWE-bench Pro scripts.")] = None
    scripts_commit: Annotated[str | None, typer.Option(metavar="ID", help="Full commit ID in --scripts-url.")] = None
    include: IncludeFlag = None
    exclude: ExcludeFlag = None
    assignments: VariablesFlag = None


@dataclass(frozen=True)
class ModelFlags:
    model: Annotated[str | None, typer.Option(help="Model name at the provider.")] = None
    effort: Annotated[str | None, typer.Option(help="Reasoning effort.")] = None
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Provider API URL, including any /v1.")] = None
    provider_secret: ProviderSecretFlag = None
    prices: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="USD per million tokens: input=3,cacheRead=0.3,cacheWrite=3,output=15"),
    ] = None
    unpriced: Annotated[bool, typer.Option("--unpriced", help="Report all costs as unknown.")] = False


@dataclass(frozen=True)
class LimitFlags:
    request_budget: Annotated[
        int | None, typer.Option("--budget", metavar="REQUESTS", help="Maximum model requests per trial.")
    ] = None
    spending_cap_usd: Annotated[
        float | None, typer.Option("--cap", metavar="USD", help="Spending cap. No agent starts once it is reached.")
    ] = None
    egress_mode: Annotated[EgressModeFlag | None, typer.Option("--egress", help="Egress policy of the tasks.")] = None
    allowed_hosts: Annotated[
        list[str] | None, typer.Option("--allow-host", metavar="HOST", help="Host for --egress allow-list. Repeatable.")
    ] = None
    package_indexes: Annotated[
        list[str] | None,
        typer.Option("--index", metavar="FORMAT=URL", help="Package index for --egress dependencies. Repeatable."),
    ] = None
