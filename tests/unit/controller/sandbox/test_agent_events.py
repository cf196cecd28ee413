"""Tests of the classification of an agent's events."""

import json

import pytest

from dradar_operator.api.v1alpha1.harness import EventClass, EventRule
from dradar_operator.controller.sandbox.agent_events import classify_events

RULES = [
    EventRule(
        event_class=EventClass.QUOTA_EXHAUSTED, type="turn.failed", field="error.message", contains=["usage limit"]
    ),
    EventRule(event_class=EventClass.FAILURE, type="turn.failed", field="error.message"),
]


def encode_failure_event(message):
    return json.dumps({"type": "turn.failed", "error": {"message": message}}).encode()


def test_event_gets_class_of_first_matching_rule_ignoring_case():
    assert classify_events(encode_failure_event("Usage LIMIT"), RULES) == {EventClass.QUOTA_EXHAUSTED: "Usage LIMIT"}


def test_last_event_of_class_wins():
    assert classify_events(encode_failure_event("first") + b"\r\n" + encode_failure_event("last"), RULES) == {
        EventClass.FAILURE: "last"
    }


def test_model_text_is_not_classified():
    model_event = {
        "type": "item.completed",
        "error": {"message": "usage limit"},
        "text": f"\n{encode_failure_event('x').decode()}\n",
    }
    assert classify_events(json.dumps(model_event).encode(), RULES) == {}


@pytest.mark.parametrize(
    "line",
    [
        encode_failure_event("cut")[9:],
        b"\xff\xfe",
        b"[" * 5000,
        b"7",
        encode_failure_event(7),
        b'{"type": "turn.failed", "error": "x"}',
    ],
)
def test_malformed_line_does_not_hide_later_event(line):
    assert classify_events(line, RULES) == {}
    assert classify_events(line + b"\n" + encode_failure_event("real"), RULES) == {EventClass.FAILURE: "real"}
