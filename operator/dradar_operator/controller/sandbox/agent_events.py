"""Classifies how an agent ended from its CLI's structured events, never from text that the model wrote."""

import json

from dradar_operator.api.v1alpha1.harness import EventClass, EventRule


def classify_events(lines: bytes, rules: list[EventRule]) -> dict[EventClass, str]:
    """Return the text of the last event of each class. An event has the class of the first rule that it matches."""
    texts: dict[EventClass, str] = {}
    for line in lines.splitlines():
        try:
            event = json.loads(line)
        except ValueError, RecursionError:
            continue
        for rule in rules:
            if (text := _match_rule(event, rule)) is not None:
                texts[rule.event_class] = text
                break
    return texts


def _match_rule(event: object, rule: EventRule) -> str | None:
    if not isinstance(event, dict) or event.get("type") != rule.type:
        return None
    value: object = event
    for key in rule.field.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if not isinstance(value, str):
        return None
    is_match = not rule.contains or any(substring.casefold() in value.casefold() for substring in rule.contains)
    return value if is_match else None
