"""Size-limited reading of a JSON file into a pydantic model, with one-line errors."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from dradar_operator.api.text import sanitize_line

MAX_AMOUNT = 10**12
"""The upper limit of a cost, count or duration in an input file, which prevents sums from overflowing."""
_MAX_QUOTED_VALUE_LENGTH = 60


class ReportInputError(Exception):
    """The input of a report is missing or invalid. The message names the input and the cause."""


def read_json_file[Document: BaseModel](
    path: Path, model: type[Document], format_name: str, max_mebibytes: int
) -> Document:
    """Return the file at `path` as a `model`. `format_name` names the expected format in errors.

    Raises ReportInputError if the file is unreadable, too large or invalid.
    """
    max_bytes = max_mebibytes * 2**20
    try:
        # A pipe has no size to check in advance, so the read itself is bounded.
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise ReportInputError(f"{path}: larger than the limit of {max_mebibytes} MiB")
        return model.model_validate_json(content.decode("utf-8-sig"))
    except OSError as error:
        raise ReportInputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ReportInputError(f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8") from None
    except ValidationError as error:
        raise ReportInputError(f"{path}: {_describe_first_error(error, format_name)}") from None


def _describe_first_error(error: ValidationError, format_name: str) -> str:
    detail = error.errors()[0]
    field_path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in detail["loc"]).lstrip(".")
    if detail["type"] == "missing":
        return f"{field_path} is missing; is this {format_name}?"
    message = str(detail["ctx"]["error"]) if detail["type"] == "value_error" else detail["msg"]
    if not field_path:
        return message
    if isinstance(detail["input"], dict | list):
        return f"{field_path}: {message}"
    return f"{field_path}: {message} (found {sanitize_line(repr(detail['input']), _MAX_QUOTED_VALUE_LENGTH)})"
