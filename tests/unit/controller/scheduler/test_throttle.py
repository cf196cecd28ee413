"""Tests of the concurrency throttle."""

from dradar_operator.controller.scheduler.throttle import COOLDOWN, ConcurrencyThrottle
from tests.support.resource_builders import NOW


def test_simultaneous_rate_limits_decrease_limit_once():
    throttle = ConcurrencyThrottle()
    for _ in range(8):
        throttle.decrease(8, NOW)
    assert throttle.limit == 6


def test_sustained_rate_limits_decrease_limit_to_one():
    throttle, limits = ConcurrencyThrottle(), []
    for step in range(6):
        throttle.decrease(8, NOW + step * COOLDOWN)
        limits.append(throttle.limit)
    assert limits == [6, 4, 3, 2, 1, 1]


def test_limit_increases_after_each_cooldown_until_concurrency():
    throttle = ConcurrencyThrottle()
    throttle.decrease(8, NOW - COOLDOWN / 2)
    throttle.decrease(8, NOW)
    results = [
        (throttle.increase(8, NOW + cooldown_count * COOLDOWN), throttle.limit) for cooldown_count in (0.5, 1, 2)
    ]
    assert results == [(15, 6), (30, 7), (None, 8)]
