"""Tests of the stored form of `status.step`."""

from dradar_operator.campaigns.evolution.progress import format_step, parse_step


def test_steps_round_trip_and_sort_in_execution_order():
    labels = ["Coreset", "Round 2", "Round 10", "Held-out"]
    assert [format_step(step) for step in sorted(map(parse_step, reversed(labels)))] == labels
