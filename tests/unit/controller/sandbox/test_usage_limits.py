"""Tests of the parsing and counting of usage limits."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from dradar_operator.api.v1alpha1.task import TaskFault
from dradar_operator.controller.sandbox.usage_limits import count_usage_limits, parse_reset_time, parse_utc_offset

EXITED_AT = datetime(2030, 1, 1, 0, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("suffix", "offset_hours", "expected"),
    [
        ("Try again at 3:05 PM.", 0, "2030-01-01T15:06"),
        ("Switch to another model now, or try again at 12:30 AM.", 0, "2030-01-01T00:31"),
        ("Try again at 3:05 PM.", 8, "2030-01-01T07:06"),
        ("Try again at 9:00 PM.", -8, "2030-01-01T05:01"),
        ("Try again at Jan 2nd, 2030 1:00 AM.", 0, "2030-01-02T01:01"),
        ("Try again at Jan 1st, 2030 1:00 AM.", -8, "2030-01-01T09:01"),
        ("Try again at Jan 8th, 2030 12:00 PM.", 0, "2030-01-08T12:01"),
        # Printed before midnight, and the agent exited after it.
        ("Try again at 11:59 PM.", 0, "2030-01-01T00:00"),
    ],
)
def test_reset_time_is_converted_to_utc_and_rounded_up(suffix, offset_hours, expected):
    zone = timezone(timedelta(hours=offset_hours))
    reset_time = parse_reset_time(f"You've hit your usage limit. {suffix}", zone, EXITED_AT)
    assert reset_time == datetime.fromisoformat(f"{expected}Z")


@pytest.mark.parametrize(
    "message",
    [
        "Try again later.",
        "Try again at 13:99 PM.",
        "Try again at Feb 30th, 2030 1:00 AM.",
        "Try again at Jan 10th, 2030 1:00 AM.",
        "Try again at Dec 31st, 9999 11:59 PM.",
        "Try again at Jan 1st, 0001 12:00 AM.",
    ],
)
@pytest.mark.parametrize("offset_hours", [-23, 0, 23])
def test_missing_invalid_or_out_of_range_reset_time_is_none(message, offset_hours):
    assert parse_reset_time(message, timezone(timedelta(hours=offset_hours)), EXITED_AT) is None


@pytest.mark.parametrize(("output", "minutes"), [(b"+0530\n", 330), (b"", None), (b"+9900", None), (b"\xff", None)])
def test_parse_utc_offset_rejects_invalid_output(output, minutes):
    assert parse_utc_offset(output) == (minutes and timezone(timedelta(minutes=minutes)))


def test_faults_before_same_reset_count_as_one_limit():
    def build_fault(hour, reset_hour):
        at, resets_at = (EXITED_AT + timedelta(hours=hours) for hours in (hour, reset_hour))
        return TaskFault(reason="QuotaExhausted", signature="QuotaExhausted/1", at=at, resets_at=resets_at)

    assert count_usage_limits([build_fault(6, 10), build_fault(0, 5), build_fault(1, 5), build_fault(2, 5)]) == 2
