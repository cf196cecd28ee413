"""Tests of the circuit breaker."""

from datetime import timedelta

import pytest

from dradar_operator.controller.campaign.circuit_breaker import CircuitBreaker
from tests.support.resource_builders import NOW, build_run, build_task


def build_faulted_task(campaign, number, **fault):
    return build_task(campaign, number, {"fault": {"reason": "Cause", "signature": "a", "at": NOW, **fault}})


def get_trip_reason(campaign, tasks):
    breaker = CircuitBreaker()
    for task in tasks:
        breaker.put(task)
    detail = breaker.get_trip_reason(campaign.status)
    return detail and detail.reason


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ([{}], None),
        ([{}, {"signature": "b"}], None),
        ([{}, {}], "RepeatedFailure"),
        ([{"subject": "same"}, {"subject": "same"}], None),
        ([{"fatal": True}], "Cause"),
        ([{"fatal": True, "at": NOW - timedelta(hours=2)}, {}], None),
    ],
)
def test_breaker_counts_equal_faults_since_last_resume(faults, expected):
    campaign = build_run()
    campaign.status.resumed_at = NOW - timedelta(hours=1)
    tasks = [build_faulted_task(campaign, number, **fault) for number, fault in enumerate(faults, 1)]
    assert get_trip_reason(campaign, tasks) == expected


@pytest.mark.parametrize(("state", "expected"), [("Complete:Graded", None), ("Complete:Withdrawn", "RepeatedFailure")])
def test_only_success_discards_earlier_faults(state, expected):
    campaign = build_run()
    tasks = [build_faulted_task(campaign, number, at=NOW - timedelta(minutes=1)) for number in (1, 2)]
    assert get_trip_reason(campaign, [*tasks, build_task(campaign, 3, state=state)]) == expected
