"""Reads untrusted input files, and reports their errors."""

import json
import stat
from pathlib import Path

from pydantic import ValidationError

from dradar_operator.api.text import sanitize_line

_MESSAGES_BY_ERROR_TYPE = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "model_type": "should be an object",
}


class InvalidInputError(Exception):
    """An input file is missing or invalid. The message names the file, the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(sanitize_line(message))


def read_input_text(directory: Path, name: str, max_mib: int) -> str:
    """Return the file as UTF-8 text. Raise InvalidInputError unless it is a regular file inside `directory`."""
    path = directory / name
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FileNotFoundError
        if not path.resolve().is_relative_to(directory.resolve()):
            raise InvalidInputError(f"{name} is a symlink to outside its directory; replace it with a copy.")
        if path.stat().st_size > max_mib << 20:
            raise InvalidInputError(f"{name} is larger than {max_mib} MiB; shorten it.")
        text = path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError, NotADirectoryError:
        raise InvalidInputError(f"{name} is missing or is not a regular file; add it.") from None
    except OSError as error:
        raise InvalidInputError(f"{name} cannot be read ({error.strerror}); check it and its permissions.") from None
    except UnicodeDecodeError:
        raise InvalidInputError(f"{name} is not UTF-8 text; save it as UTF-8.") from None
    if text.startswith("version https://git-lfs"):
        raise InvalidInputError(f"{name} is a Git LFS pointer; replace it with the file's content.")
    return text


def parse_json(text: str, location: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{location} is not valid JSON ({error}); correct it.") from None


def convert_validation_error(location: str, error: ValidationError) -> InvalidInputError:
    """Return an error that describes the first invalid field at `location`."""
    details = error.errors()[0]
    field = ".".join(map(str, details["loc"])) or "its content"
    default_message = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    message = _MESSAGES_BY_ERROR_TYPE.get(details["type"], default_message)
    return InvalidInputError(f"{location}: {field} {message}; correct it.")
