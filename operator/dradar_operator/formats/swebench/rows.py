"""Reads a file of rows: JSON Lines, a JSON list or CSV, detected by content."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import ValidationError

from dradar_operator.formats.swebench.files import (
    InvalidInputError,
    convert_validation_error,
    parse_json,
    read_input_text,
)
from dradar_operator.formats.swebench.row import SwebenchRow, get_public_name

MAX_FILE_MIB = 128
MAX_ROWS = 20_000

_HEADER_COLUMN = re.compile(r"""(?:^|(?<=[,;\t])) *"?instance[_ -]id"? *(?=[,;\t]|$)""", re.IGNORECASE)
_MAX_HEADER_LINE = 20

_LocatedRecords = Iterator[tuple[str, object]]


def read_rows(path: Path) -> list[SwebenchRow]:
    """Return the rows in file order. Raise InvalidInputError if the file or any row is invalid."""
    text = read_input_text(path.parent, path.name, MAX_FILE_MIB)
    parse_records = _parse_json_records if text.lstrip().startswith(("[", "{")) else _parse_csv_records
    rows: dict[str, SwebenchRow] = {}
    for location, record in parse_records(text, path.name):
        if len(rows) == MAX_ROWS:
            raise InvalidInputError(f"{path.name} has more than {MAX_ROWS:,} rows; split it.")
        row = _validate_row(location, record)
        if rows.setdefault(row.instance_id, row) is not row:
            raise InvalidInputError(f"{location} duplicates {row.instance_id}; remove one of the rows.")
    if not rows:
        raise InvalidInputError(f"{path.name} has no rows; add some.")
    return list(rows.values())


def select_rows(
    rows: Sequence[SwebenchRow], file_name: str, include: Sequence[str], exclude: Sequence[str]
) -> list[SwebenchRow]:
    """Filter by glob patterns on the instance ID or the public name. Raise InvalidInputError if no row remains."""

    def has_match(row: SwebenchRow, patterns: Sequence[str]) -> bool:
        return any(
            fnmatchcase(identifier, pattern)
            for pattern in patterns
            for identifier in (row.instance_id, get_public_name(row))
        )

    if not (selected := [row for row in rows if has_match(row, include or ["*"]) and not has_match(row, exclude)]):
        raise InvalidInputError(
            f"The patterns select no row of {file_name}. They match IDs, such as {rows[0].instance_id}."
        )
    return selected


def _parse_json_records(text: str, name: str) -> _LocatedRecords:
    if text.lstrip().startswith("["):
        document = parse_json(text, name)
        assert isinstance(document, list)
        yield from ((f"{name}, row {number}", record) for number, record in enumerate(document, 1))
        return
    with suppress(ValueError, RecursionError):
        yield name, json.loads(text)
        return
    # str.splitlines would also split at characters that JSON allows inside a string, such as U+2028.
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            location = f"{name}, line {number}"
            yield location, parse_json(line, location)


def _parse_csv_records(text: str, name: str) -> _LocatedRecords:
    file = io.StringIO(text, newline="")
    header_line, header = _find_header(file, name)
    delimiter = max(",;\t", key=header.count)
    # A patch often exceeds the default field size limit.
    csv.field_size_limit(MAX_FILE_MIB << 20)
    reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        columns = next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))
        for number, cells in enumerate(reader, header_line + 1):
            if not "".join(cells).strip():
                continue
            location = f"{name}, row {number}"
            if "".join(cells[len(columns) :]).strip() or "".join(columns[len(cells) :]).strip():
                raise InvalidInputError(f"{location} has {len(cells)} cells for {len(columns)} columns; correct it.")
            yield location, _normalize_fields(location, zip(columns, cells, strict=False))
    except csv.Error as error:
        raise InvalidInputError(
            f"{name}, line {header_line + reader.line_num} is not valid CSV ({error}); correct it."
        ) from None


def _find_header(file: io.StringIO, name: str) -> tuple[int, str]:
    for number in range(1, _MAX_HEADER_LINE + 1):
        if _HEADER_COLUMN.search(line := file.readline().rstrip("\r\n")):
            return number, line
    raise InvalidInputError(
        f"{name} is neither JSON nor CSV with a column instance_id; export the rows as one of those."
    )


def _normalize_fields(location: str, pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Normalize the keys, and merge duplicates: some exports have a field in both letter cases, one empty."""
    fields: dict[str, object] = {}
    for key, value in pairs:
        field = re.sub(r"[ -]", "_", key.strip().lower())
        # Data frames export a missing value as null or as NaN.
        if field not in SwebenchRow.model_fields or value is None or value != value:
            continue
        if fields.get(field) and value and fields[field] != value:
            raise InvalidInputError(f"{location} has two different values for {field}; remove one of them.")
        fields[field] = fields.get(field) or value
    return fields


def _validate_row(location: str, record: object) -> SwebenchRow:
    try:
        return SwebenchRow.model_validate(
            _normalize_fields(location, record.items()) if isinstance(record, dict) else record
        )
    except ValidationError as error:
        raise convert_validation_error(location, error) from None
