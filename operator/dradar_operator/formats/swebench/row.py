"""The model of one SWE-bench Pro row, normalized across the dataset's export formats, and the names derived from it."""

import ast
import hashlib
import json
import re
import warnings
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

IMAGE_REPOSITORY = "jefzda/sweap-images"

_INSTANCE_ID = re.compile(r"instance_[\w.-]{1,140}-(?P<fix>[0-9a-f]{40})(-v\w{1,64})?", re.ASCII)
_MAX_TAG_CHARACTERS = 128
_MAX_LITERAL_CHARACTERS = 4 << 20
_ELEMENT_WEB_PREFIX = "element-hq.element-web"
_UNABBREVIATED_FIX_COMMIT = "ec0f940ef0e8e3b61078f145f34dc40d1938e6c5"


def _require_pattern(pattern: str | re.Pattern[str], expected: str) -> AfterValidator:
    def validate_value(value: str) -> str:
        if not re.fullmatch(pattern, value.strip()):
            raise ValueError(f"is not {expected}")
        return value.strip()

    return AfterValidator(validate_value)


def _parse_name_list(value: object) -> object:
    """Accept a list, a string that encodes a list as JSON or as a Python literal, or a single name."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), list):
            return parsed
    if text.startswith("[") and len(text) <= _MAX_LITERAL_CHARACTERS:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # for invalid escape sequences
            return ast.literal_eval(text)
    # Read as a single test name, a truncated list could never pass, and every agent would score 0.
    if re.match(r"""\[\s*["']""", text):
        raise ValueError("is a malformed list, possibly truncated by a spreadsheet")
    return [text] if text else []


def _normalize_text(value: str) -> str:
    """Decode a value that an export JSON-encoded twice, and normalize its whitespace."""
    if value.startswith('"'):
        with suppress(ValueError):
            value = json.loads(value)
    return _require_encodable(value).replace("\r\n", "\n").strip()


def _require_encodable(value: str) -> str:
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError("contains a NUL character or a lone surrogate")
    return value


def _require_non_empty(value: str) -> str:
    if not value.strip():
        raise ValueError("is empty")
    return value


CommitId = Annotated[
    str, AfterValidator(str.lower), _require_pattern("[0-9a-f]{40}", "a commit ID of 40 hexadecimal digits")
]
_EncodableText = Annotated[str, AfterValidator(_require_encodable)]
_NormalizedText = Annotated[str, AfterValidator(_normalize_text)]
_NameList = Annotated[tuple[_EncodableText, ...], BeforeValidator(_parse_name_list)]


class SwebenchRow(BaseModel):
    model_config = ConfigDict(frozen=True)

    instance_id: Annotated[str, _require_pattern(_INSTANCE_ID, "of the form instance_OWNER__REPO-COMMIT")]
    repo: Annotated[str, _require_pattern(r"(?a)\w[\w.-]{0,99}/[\w.-]{1,100}", "of the form OWNER/REPO")]
    base_commit: CommitId
    problem_statement: Annotated[_NormalizedText, AfterValidator(_require_non_empty)]
    requirements: _NormalizedText = ""
    interface: _NormalizedText = ""
    repo_language: _NormalizedText = ""

    patch: _EncodableText = ""
    fail_to_pass: _NameList
    pass_to_pass: _NameList
    before_repo_set_cmd: _EncodableText
    selected_test_files_to_run: _NameList
    dockerhub_tag: Annotated[str, _require_pattern(r"(?a)(\w[\w.-]{0,127})?", "an image tag")] = ""
    image_name: Annotated[str, _require_pattern(r"(?a)(\w[\w.:/@+-]{0,511})?", "an image name")] = ""

    @property
    def fix_commit(self) -> str:
        match = _INSTANCE_ID.fullmatch(self.instance_id)
        assert match
        return match["fix"]


def get_public_name(row: SwebenchRow) -> str:
    """Return the task name that an agent may see. `instance_id` is hidden, because it contains the fix commit."""
    project = re.sub(r"[^a-z0-9]+", "-", row.repo.partition("/")[2].lower())[:40].strip("-") or "task"
    return f"{project}-{hashlib.sha256(row.instance_id.encode()).hexdigest()[:10]}"


def get_image_name(row: SwebenchRow, repository: str | None = None) -> str:
    """Return the row's image. `repository` is a mirror of the official one, and overrides the row's `image_name`."""
    if row.image_name and not (row.dockerhub_tag or repository):
        return row.image_name
    return f"{repository or IMAGE_REPOSITORY}:{row.dockerhub_tag or _derive_tag(row)}"


def _derive_tag(row: SwebenchRow) -> str:
    """Reproduce the official tag, including its irregular names for element-web."""
    prefix, suffix = row.repo.lower().replace("/", "."), row.instance_id.removeprefix("instance_")
    if (prefix, row.fix_commit) != (_ELEMENT_WEB_PREFIX, _UNABBREVIATED_FIX_COMMIT):
        prefix = prefix.removesuffix("-web") if prefix == _ELEMENT_WEB_PREFIX else prefix
        suffix = suffix.removesuffix("-vnan")
    return f"{prefix}-{suffix}"[:_MAX_TAG_CHARACTERS]
