"""Renders DRadar's command templates as argument lists. No shell is involved, so a value stays one argument."""

import contextlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from dradar_operator.campaigns.run.contract.field_aliases import (
    ENABLED_SWITCHES,
    VARIABLE_BY_FLAG,
    VARIABLE_BY_PLACEHOLDER,
    normalize_name,
)
from dradar_operator.campaigns.run.responses.json_fields import ContractError, Template

# <any words>, {name}, {{name}}, ${NAME}, $NAME, or bare UPPER_CASE that is not part of a file name.
_PLACEHOLDER_PATTERN = re.compile(
    r"<[^<>]+>|\$?\{\{?\w+\}\}?|\$[A-Za-z_]\w*"
    r"|(?<![^=])[A-Z][A-Z0-9_]+(?![^/])|(?<![\w-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+(?![\w.])"
)
_ANGLE_PLACEHOLDER_PATTERN = re.compile(r"<([^<>]+)>")
_OPTIONAL_GROUP_PATTERN = re.compile(r"\[([^\[\]]*)\]")
_OUTPUT_SUFFIX_PATTERN = re.compile(r"""--output[=\s]+\S*?((?:\.[A-Za-z0-9]+)+)['"\]]*(?:\s|$)""")
_SHELL_OPERATORS = {"|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&"}


@dataclass(frozen=True)
class HelperCommand:
    argv: list[str]
    flag_values: dict[str, str]
    """The value passed to each recognized flag, by variable name."""


class _UnknownPlaceholderError(ContractError):
    """A placeholder has neither a variable nor an override."""


def find_output_suffix(template: Template) -> str:
    """Return the file name extension of the template's `--output`, such as `.tar.gz`, or "" if it has none."""
    text = template if isinstance(template, str) else " ".join(map(str, template))
    match = _OUTPUT_SUFFIX_PATTERN.search(_ANGLE_PLACEHOLDER_PATTERN.sub("PLACEHOLDER", text))
    return match[1] if match else ""


@dataclass(frozen=True)
class CommandRenderer:
    template_name: str
    entrypoint: str
    variables: Mapping[str, str]
    overrides: Mapping[str, str]
    """The Helm value `dradar.placeholders`."""

    def render_command(self, template: Template) -> HelperCommand:
        """Raise ContractError if `template` needs a shell, or has an unknown placeholder outside square brackets."""
        flag_values: dict[str, str] = {}
        if isinstance(template, list):
            argv = self._render_tokens([str(token) for token in template], flag_values)
        else:
            argv = self._render_text(template, flag_values)
        return HelperCommand(self._add_entrypoint(argv), flag_values)

    def _render_text(self, template: str, flag_values: dict[str, str]) -> list[str]:
        # A placeholder in angle brackets may contain spaces, and is not always quoted.
        template = _ANGLE_PLACEHOLDER_PATTERN.sub(lambda match: f"<{normalize_name(match[1])}>", template)
        argv: list[str] = []
        for index, segment in enumerate(_OPTIONAL_GROUP_PATTERN.split(template)):
            tokens, is_optional = self._split_tokens(segment), index % 2 == 1
            if not is_optional:
                argv += self._render_tokens(tokens, flag_values)
            elif tokens and tokens[0] not in argv and (len(tokens) > 1 or tokens[0] in ENABLED_SWITCHES):
                with contextlib.suppress(_UnknownPlaceholderError):
                    argv += self._render_tokens(tokens, flag_values)
        return argv

    def _split_tokens(self, text: str) -> list[str]:
        try:
            tokens = shlex.split(text)
        except ValueError as error:
            raise ContractError(f"the template {self.template_name} is not a command: {error}") from None
        if _SHELL_OPERATORS.intersection(tokens):
            raise ContractError(
                f"the template {self.template_name} needs a shell; an admin can replace it in dradar.calls"
            )
        return [token for token in tokens if token != "..."]

    def _render_tokens(self, tokens: list[str], flag_values: dict[str, str]) -> list[str]:
        """Return the arguments for `tokens`, and add the values of recognized flags to `flag_values`."""
        argv: list[str] = []
        flag = ""
        for token in tokens:
            prefix = ""
            if token.startswith("--") and "=" in token:
                flag, _, token = token.partition("=")
                prefix = f"{flag}="
            elif token.startswith("-"):
                argv.append(flag := token)
                continue
            variable = VARIABLE_BY_FLAG.get(normalize_name(flag))
            argv.append(prefix + (value := self._render_value(token, variable)))
            if variable:
                flag_values[variable] = value
            flag = ""
        return argv

    def _render_value(self, token: str, flag_variable: str | None) -> str:
        if PurePosixPath(token).name == self._script_path.name:
            return str(self._script_path)
        # The variable replaces even a literal, which may be only an example and would be reused by a recapture.
        if flag_variable and flag_variable in self.variables and self._find_override(token) is None:
            return self.variables[flag_variable]
        return _PLACEHOLDER_PATTERN.sub(lambda match: self._render_placeholder(match[0]), token)

    def _render_placeholder(self, placeholder: str) -> str:
        if (override := self._find_override(placeholder)) is not None:
            return re.sub(r"\{(\w+)\}", lambda match: self._get_variable(match[1], placeholder), override)
        return self._get_variable(VARIABLE_BY_PLACEHOLDER.get(normalize_name(placeholder), ""), placeholder)

    def _get_variable(self, variable: str, placeholder: str) -> str:
        if variable not in self.variables:
            raise _UnknownPlaceholderError(
                f"the template {self.template_name} has the placeholder {placeholder}, for which this release has no "
                f"value; an admin can set it in the Helm value dradar.placeholders.{normalize_name(placeholder)}"
            )
        return self.variables[variable]

    def _find_override(self, placeholder: str) -> str | None:
        key = normalize_name(placeholder)
        return next((value for name, value in self.overrides.items() if normalize_name(name) == key), None)

    @property
    def _script_path(self) -> PurePosixPath:
        return PurePosixPath(self.variables["helper_dir"], PurePosixPath(self.entrypoint.split()[-1]).name)

    def _add_entrypoint(self, argv: list[str]) -> list[str]:
        """Prepend the helper's script and its interpreter, unless `argv` has them."""
        script = str(self._script_path)
        if script not in argv:
            argv = [script, *argv]
        return [*self.entrypoint.split()[:-1], *argv] if argv[0] == script else argv
