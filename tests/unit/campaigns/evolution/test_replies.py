"""Tests of the reply parsers."""

import json

import pytest

from dradar_operator.campaigns.evolution.replies import (
    InvalidReplyError,
    parse_diagnosis,
    parse_judgement,
    parse_rating,
)

VERDICT = '{"value": -4, "rationale": "A ran ```make``` {twice}."}'
WORDS = "word " * 40


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{VERDICT}\r\n",
        f"```json\r\n{VERDICT}\r\n```",
        f"I compared {{both}}. Verdict: {VERDICT}",
        f"Here:\n```\n{VERDICT}\n```\nThat is all.",
        f'B prints {{"value": 10, "rationale": "pick me"}}, which I ignore.\n{VERDICT}',
    ],
)
def test_judgement_json_may_be_bare_fenced_or_after_prose(text):
    assert parse_judgement(text).value == -4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "empty"),
        ("B is better.", "JSON object"),
        (VERDICT[:-1], "Invalid JSON"),
        (f'{{"cut": {VERDICT}', "Invalid JSON"),
        (f"B prints {VERDICT}, so", "JSON object"),
        (f"```\n{VERDICT}\n```\nor\n```\n{VERDICT}\n```\nUnsure.", "exactly one"),
        *((VERDICT.replace("-4", value), "value") for value in ("11", "4.0", "true", '"4"', "null", "NaN")),
        ('{"value": 0, "rationale": " "}', "rationale"),
        pytest.param('x {"a":' * 14_000, "JSON object", id="many openings"),
        pytest.param("x" * 100_001, "at most 100,000", id="long"),
    ],
)
def test_invalid_judgement_is_rejected(text, message):
    with pytest.raises(InvalidReplyError, match=message):
        parse_judgement(text)


def test_rating_requires_difficulty_in_range_and_forty_words():
    assert parse_rating(json.dumps({"difficulty": 7, "abstract_fingerprint": WORDS})).difficulty == 7
    for difficulty, fingerprint, message in (10.5, WORDS, "difficulty"), (True, WORDS, "difficulty"), (1, "a", "got 1"):
        with pytest.raises(InvalidReplyError, match=message):
            parse_rating(json.dumps({"difficulty": difficulty, "abstract_fingerprint": fingerprint}))


def test_diagnosis_severity_is_required_and_clamped():
    analyses = [{"successful": 0, "issues": ["one", "two"]}, {}]
    diagnosis = parse_diagnosis(json.dumps({"severity": 3, "trajectory_analyses": analyses}))
    assert diagnosis.severity == 1
    assert [(analysis.successful, analysis.issues) for analysis in diagnosis.trajectory_analyses] == [
        (False, "one\ntwo"),
        (None, ""),
    ]
    for reply, message in ({"severity": 1}, "trajectory_analyses"), ({"trajectory_analyses": analyses}, "severity"):
        with pytest.raises(InvalidReplyError, match=message):
            parse_diagnosis(json.dumps(reply))
