"""The schemas and parsers of the rater's, diagnoser's and judge's replies. An invalid reply is never repaired."""

import itertools
import json
import re
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from dradar_operator.api.text import sanitize_line

MAX_REPLY_CHARACTERS = 100_000
MIN_FINGERPRINT_WORDS = 40

_OBJECT_START = re.compile(r'\{\s*"')
_MAX_OBJECT_STARTS = 200
_CODE_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*\r?$", re.MULTILINE)


class InvalidReplyError(Exception):
    """A model's reply does not match the schema that its prompt specifies."""


def _validate_word_count(text: str) -> str:
    if (word_count := len(text.split())) < MIN_FINGERPRINT_WORDS:
        raise ValueError(f"expected at least {MIN_FINGERPRINT_WORDS} words, got {word_count}")
    return text


def _coerce_text(value: object) -> object:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return "" if value is None else value


FreeText = Annotated[str, BeforeValidator(_coerce_text)]
"""A string, which a model may also write as null or as a list of lines."""


class _StrictReply(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class RatingReply(_StrictReply):
    """The rater's assessment of one pool task."""

    difficulty: float = Field(ge=0, le=10)
    abstract_fingerprint: Annotated[str, AfterValidator(_validate_word_count)]


class TrajectoryAnalysis(_StrictReply):
    """The diagnoser's assessment of one rollout."""

    successful: bool | None = Field(None, strict=False)
    """The diagnoser's opinion, not a grade. None if it gave none."""
    quality_analysis: FreeText = ""
    issues: FreeText = ""


class DiagnosisReply(_StrictReply):
    """The diagnoser's assessment of all rollouts of one task."""

    severity: Annotated[float, AfterValidator(lambda severity: min(max(severity, 0.0), 1.0))]
    trajectory_analyses: list[TrajectoryAnalysis] = Field(min_length=1)
    failure_mode_analysis: FreeText = ""
    inconsistency_analysis: FreeText = ""
    improvement_direction: FreeText = ""


class JudgementReply(_StrictReply):
    """The judge's comparison of two rollouts."""

    value: int = Field(ge=-10, le=10)
    """A positive value favors rollout B."""
    rationale: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def parse_rating(text: str) -> RatingReply:
    """Parse the rater's reply, or raise InvalidReplyError."""
    return _parse_reply(RatingReply, "rating", text)


def parse_diagnosis(text: str) -> DiagnosisReply:
    """Parse the diagnoser's reply, or raise InvalidReplyError."""
    return _parse_reply(DiagnosisReply, "diagnosis", text)


def parse_judgement(text: str) -> JudgementReply:
    """Parse the judge's reply, or raise InvalidReplyError."""
    return _parse_reply(JudgementReply, "judgement", text)


def _parse_reply[R: _StrictReply](schema: type[R], label: str, text: str) -> R:
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InvalidReplyError(f"The reply must have at most {MAX_REPLY_CHARACTERS:,} characters, got {len(text):,}.")
    try:
        return schema.model_validate_json(_extract_json_object(text.lstrip("\ufeff").strip()))
    except ValidationError as error:
        details = (f"{'.'.join(map(str, detail['loc'])) or 'JSON'}: {detail['msg']}" for detail in error.errors()[:3])
        raise InvalidReplyError(sanitize_line(f"The reply is not a valid {label}. {'; '.join(details)}.")) from None


def _extract_json_object(text: str) -> str:
    """Return the object at the end of `text`, or else its only fenced object. Objects quoted in prose are ignored."""
    if not text:
        raise InvalidReplyError("The reply is empty.")
    if text.startswith("{"):
        return text
    unfenced = text.removesuffix("```").rstrip()
    for match in itertools.islice(_OBJECT_START.finditer(unfenced), _MAX_OBJECT_STARTS):
        if _is_json_object(suffix := unfenced[match.start() :]):
            return suffix
    fenced_objects = [block for block in _CODE_FENCE.split(text)[1:-1:2] if _is_json_object(block)]
    if len(fenced_objects) != 1:
        raise InvalidReplyError("The reply must end with a JSON object, or contain exactly one in a code fence.")
    return fenced_objects[0]


def _is_json_object(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(text), dict)
    return False
