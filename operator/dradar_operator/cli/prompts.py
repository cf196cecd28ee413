"""Interactive prompts and parsers for their answers. Prompts use standard error, so `-o yaml > FILE` works."""

import contextlib
import math
import sys
from collections.abc import Callable, Mapping

import typer

from dradar_operator.api.text import sanitize_line
from dradar_operator.cli.errors import UsageError
from dradar_operator.cli.output import print_notice


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def parse_dollars(text: str) -> float:
    """Parse an amount with an optional `$`. Raise ValueError unless it is finite and non-negative."""
    with contextlib.suppress(ValueError):
        if 0 <= (amount := float(text.strip().removeprefix("$"))) < math.inf:
            return amount
    raise ValueError(f"expected a non-negative amount such as 0.3, got {text!r}")


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    """Return a parser that raises ValueError for anything but an integer within the inclusive bounds."""

    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and len(text) < 10 and minimum <= int(text) <= maximum):
            raise ValueError(f"expected an integer from {minimum} to {maximum}, got {text!r}")
        return int(text)

    return parse_integer


class Prompter:
    """Prompts for missing values. When not interactive, it raises a UsageError that names the missing `flag`."""

    def __init__(self, *, disabled: bool = False) -> None:
        self.is_interactive = has_terminal() and not disabled

    def prompt_value[T](self, flag: str, label: str, parse: Callable[[str], T], default: str | None = None) -> T:
        """Prompt until `parse` raises no ValueError. When not interactive, use `default` if there is one."""
        if not self.is_interactive and default is not None:
            return parse(default)
        label += f" [{sanitize_line(default)}]" if default else ""
        return self._prompt_until_valid(flag, label, parse, default, hide_input=False)

    def prompt_secret[T](self, flag: str, label: str, parse: Callable[[str], T]) -> T:
        """Prompt without echo until `parse` raises no ValueError."""
        return self._prompt_until_valid(flag, f"{label} (hidden)", parse, None, hide_input=True)

    def prompt_choice(self, flag: str, label: str, choices: Mapping[str, str], default: str | None = None) -> str:
        """Return the key of `choices` selected by name or number. An empty `default` makes the choice optional."""
        names_by_answer = {str(number): name for number, name in enumerate(choices, 1)} | {"": ""}
        names_by_answer |= {name.casefold(): name for name in choices}

        def parse_choice(text: str) -> str:
            if text.casefold() not in names_by_answer:
                raise ValueError(f"expected a listed name or its number, got {text!r}")
            return names_by_answer[text.casefold()]

        if self.is_interactive:
            for number, (name, description) in enumerate(choices.items(), 1):
                print(f"  {number}. {sanitize_line(name)}  {sanitize_line(description)}".rstrip(), file=sys.stderr)
        return self.prompt_value(flag, label, parse_choice, default)

    def prompt_confirmation(self, flag: str, question: str, *, default: bool = False) -> bool:
        self._require_terminal(flag, question)
        return typer.confirm(sanitize_line(question), default=default, err=True)

    def _prompt_until_valid[T](
        self, flag: str, label: str, parse: Callable[[str], T], default: str | None, *, hide_input: bool
    ) -> T:
        self._require_terminal(flag, label)
        while True:
            answer = typer.prompt(label, "", hide_input=hide_input, show_default=False, err=True).strip() or default
            try:
                if answer is not None:
                    return parse(answer)
            except ValueError as error:
                print_notice(f"Invalid input: {error}.")

    def _require_terminal(self, flag: str, label: str) -> None:
        if not self.is_interactive:
            raise UsageError(f"missing {flag}: {label}")
