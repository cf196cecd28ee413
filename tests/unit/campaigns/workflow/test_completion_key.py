"""Tests of the stored form of `status.concluded`."""

import pytest

from dradar_operator.campaigns.workflow.completion_key import format_completion_key, parse_completion_key


@pytest.mark.parametrize(
    ("key", "text"), [({"repeats": 12, "regrades": 0}, "repeats 12, regrades 0"), ({"rounds": 1}, "rounds 1")]
)
def test_completion_key_round_trips_through_released_form(key, text):
    assert (format_completion_key(key), parse_completion_key(text)) == (text, key)
