"""Parses the text of task.toml into a TaskConfig, and formats its validation errors."""

import re
import tomllib

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from dradar_operator.api.meta import Json
from dradar_operator.formats.harbor_task.config import TaskConfig
from dradar_operator.formats.harbor_task.task_directory import CONFIG_FILE, InvalidTaskError

MAX_NESTING_DEPTH = 32

_NESTING_MESSAGE = f"{CONFIG_FILE} nests more than {MAX_NESTING_DEPTH} levels deep; flatten it."
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib's time and memory are quadratic in a dotted key's length, so long keys are rejected before parsing.
_LONG_KEY = re.compile(
    rf"(?:^[ \t]*+\[{{0,2}}|[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{MAX_NESTING_DEPTH}}}", re.MULTILINE
)
# Replaces the pydantic messages that name Python types instead of TOML types.
_MESSAGES_BY_ERROR_TYPE = {
    "missing": "is missing; add it",
    "model_type": "is not a table; make it one",
    "dict_type": "is not a table; make it one",
    "tuple_type": "is not a list; put it in square brackets",
    "string_type": "is not a string; put it in quotes",
}


def parse_config(text: str) -> TaskConfig:
    """Raise InvalidTaskError, with one problem for each invalid field, unless `text` is a valid task.toml."""
    try:
        return TaskConfig.model_validate(_parse_toml(text))
    except ValidationError as error:
        raise InvalidTaskError(*map(_format_error, error.errors())) from None


def _parse_toml(text: str) -> Json:
    if _LONG_KEY.search(text):
        raise InvalidTaskError(_NESTING_MESSAGE)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise InvalidTaskError(_NESTING_MESSAGE) from None
    except ValueError as error:
        raise InvalidTaskError(f"{CONFIG_FILE} is not valid TOML: {error}; correct it.") from None
    if _is_deeper_than(MAX_NESTING_DEPTH, document):
        raise InvalidTaskError(_NESTING_MESSAGE)
    return document


def _is_deeper_than(max_depth: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return max_depth == 0 or any(_is_deeper_than(max_depth - 1, child) for child in children)


def _format_error(error: ErrorDetails) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"] if part != "[key]")
    if error["type"] == "value_error":
        message = str(error["ctx"]["error"])
    else:
        message = _MESSAGES_BY_ERROR_TYPE.get(error["type"], f"{error['msg'].removeprefix('Input ')}; correct it")
    return f"{CONFIG_FILE}: {''.join(parts).removeprefix('.')} {message}."
