"""`kubectl_complete-dradar`, which kubectl runs to complete the arguments of `kubectl dradar`."""

import itertools
import subprocess
import sys
from typing import Any

import typer.main

from dradar_operator.cli.app import CLUSTER_FLAG_NAMES, app, move_cluster_flags
from dradar_operator.cli.flags.common import CAMPAIGN_METAVAR, CAMPAIGN_OR_TASK_METAVAR, TASK_METAVAR

KUBECTL_TIMEOUT_SECONDS = 5

# Cobra's ShellCompDirectiveDefault and ShellCompDirectiveNoFileComp.
_COMPLETE_FILES_DIRECTIVE, _NO_FILES_DIRECTIVE = ":0", ":4"
_CAMPAIGN_RESOURCES = "dradarruns,dradarevals,dradarevolutions"
_RESOURCES_BY_METAVAR = {
    CAMPAIGN_METAVAR: _CAMPAIGN_RESOURCES,
    f"{CAMPAIGN_METAVAR}...": _CAMPAIGN_RESOURCES,
    TASK_METAVAR: "dradartasks",
    CAMPAIGN_OR_TASK_METAVAR: f"{_CAMPAIGN_RESOURCES},dradartasks",
}
_OUTPUT_NAMES_FLAG = "--output=jsonpath={.items[*].metadata.name}"


def main() -> None:
    print("\n".join(get_completions(sys.argv[1:] or [""])))


def get_completions(arguments: list[str]) -> list[str]:
    """Return the candidates for the last, incomplete argument, followed by a Cobra directive."""
    *preceding, prefix = arguments
    flag, separator, value = prefix.partition("=")
    if separator and flag.startswith("-"):
        preceding, prefix = [*preceding, flag], value
    if (candidates := _list_candidates(preceding, prefix)) is None:
        return [_COMPLETE_FILES_DIRECTIVE]
    return [*(candidate for candidate in candidates if candidate.startswith(prefix)), _NO_FILES_DIRECTIVE]


def _list_candidates(preceding: list[str], prefix: str) -> list[str] | None:
    """Return candidates with an optional tab-separated description, or None to let the shell complete file names."""
    previous = preceding[-1] if preceding else ""
    if previous in ("-n", "--namespace"):
        return _query_kubectl(preceding[:-1], "get", "namespaces", _OUTPUT_NAMES_FLAG)
    if previous == "--context":
        return _query_kubectl(preceding[:-1], "config", "get-contexts", "--output=name")
    command: Any = typer.main.get_command(app)
    for argument in move_cluster_flags(preceding):
        command = getattr(command, "commands", {}).get(argument, command)
    if hasattr(command, "commands"):
        if previous == "--kubeconfig":
            return None
        return [f"{name}\t{subcommand.get_short_help_str(80)}" for name, subcommand in command.commands.items()]
    options = {name: option for option in command.params if option.param_type_name == "option" for name in option.opts}
    if previous in options and not options[previous].is_flag:
        return _list_values(options[previous], preceding)
    if prefix.startswith("-"):
        return [f"{name}\t{option.help or ''}" for name, option in options.items()]
    positionals = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    return _list_values(positionals[0], preceding) if positionals else []


def _list_values(parameter: Any, preceding: list[str]) -> list[str] | None:
    if resources := _RESOURCES_BY_METAVAR.get(parameter.metavar):
        return _query_kubectl(preceding, "get", resources, _OUTPUT_NAMES_FLAG)
    return [str(item.value) for item in parameter.shell_complete(None, "") if item.type == "plain"] or None


def _query_kubectl(preceding: list[str], *arguments: str) -> list[str]:
    """Run kubectl with the cluster flags in `preceding`, and return the names that it prints."""
    tokens = [token for text in preceding for token in (text.split("=", 1) if text.startswith("-") else [text])]
    flags = [f"{flag}={value}" for flag, value in itertools.pairwise(tokens) if flag in CLUSTER_FLAG_NAMES]
    try:
        process = subprocess.run(
            ["kubectl", *arguments, *flags], capture_output=True, text=True, timeout=KUBECTL_TIMEOUT_SECONDS
        )
    except OSError, subprocess.TimeoutExpired:
        return []
    return sorted(set(process.stdout.split()))
