"""Registers functions as Typer commands, and expands dataclass parameters into flags."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import typer

from dradar_operator.cli.errors import run_command


def add_command(parent: typer.Typer, name: str, function: Callable[..., int | None]) -> None:
    """Register `function` as the command `name`, with its docstring as the help text.

    Each field of a dataclass parameter becomes a flag. `function` returns the exit code, or None for 0.
    """
    parameters = inspect.signature(function).parameters
    group_types: dict[str, Any] = {
        key: parameter.annotation
        for key, parameter in parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    group_fields = {key: inspect.signature(group_type).parameters for key, group_type in group_types.items()}
    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for key, parameter in parameters.items()
        for flag in (group_fields[key].values() if key in group_fields else [parameter])
    ]

    def invoke_function(**values: Any) -> None:
        groups = {
            key: group_type(**{field: values.pop(field) for field in group_fields[key]})
            for key, group_type in group_types.items()
        }
        raise typer.Exit(run_command(lambda: function(**groups, **values)))

    invoke_function.__annotations__ = {flag.name: flag.annotation for flag in flags}
    vars(invoke_function)["__signature__"] = inspect.Signature(flags)
    parent.command(name, help=function.__doc__)(invoke_function)


def add_group(parent: typer.Typer, name: str, help_text: str) -> typer.Typer:
    """Register and return a group of subcommands."""
    group = typer.Typer(help=help_text, no_args_is_help=True, rich_markup_mode=None)
    parent.add_typer(group, name=name)
    return group
