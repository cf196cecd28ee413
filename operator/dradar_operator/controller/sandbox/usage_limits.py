"""Parses the reset time of a usage limit and decides how long a campaign waits for it.

The agent controls the text that is parsed here, so every wait is bounded in length and in number.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

from dradar_operator.api.v1alpha1.task import TaskFault

# The longest window of a ChatGPT plan is one week.
MAX_RESET_DELAY = timedelta(days=8)
MAX_CONSECUTIVE_LIMITS = 3
# Codex truncates the reset time to the minute.
RESET_MARGIN = timedelta(minutes=1)
# The longest expected time between the message and the agent's exit.
EXIT_TOLERANCE = timedelta(minutes=5)

# Codex prints local time without a zone: "3:05 PM" on the same day, otherwise "Jan 2nd, 2030 3:05 PM".
_RESET_TIME = re.compile(
    r"[Tt]ry again at (?:(?P<day>[A-Z][a-z]{2} \d\d?)(?:st|nd|rd|th), (?P<year>\d{4}) )?(?P<time>\d\d?:\d\d [AP]M)"
)


def has_reset_time(message: str) -> bool:
    return _RESET_TIME.search(message) is not None


def parse_utc_offset(output: bytes) -> tzinfo | None:
    """Parse the output of `date +%z`. Return None if `output` is not a UTC offset."""
    try:
        return datetime.strptime(output.decode().strip(), "%z").tzinfo
    except ValueError:
        return None


def parse_reset_time(message: str, zone: tzinfo, exited_at: datetime) -> datetime | None:
    """Return the UTC time by which the limit in `message` has reset.

    Return None if `message` has no valid time, or one that is before `exited_at` or over MAX_RESET_DELAY after it.
    """
    if (match := _RESET_TIME.search(message)) is None:
        return None
    earliest = exited_at - EXIT_TOLERANCE
    if match["day"]:
        dates = [f"{match['day']} {match['year']}"]
    else:
        dates = [f"{timestamp.astimezone(zone):%b %d %Y}" for timestamp in (earliest, exited_at)]
    for date in dates:
        try:
            reset_time = datetime.strptime(f"{date} {match['time']}", "%b %d %Y %I:%M %p").replace(tzinfo=zone)
        except ValueError:
            return None
        if earliest <= reset_time <= exited_at + MAX_RESET_DELAY:
            return reset_time.astimezone(UTC) + RESET_MARGIN
    return None


def count_usage_limits(faults: Iterable[TaskFault]) -> int:
    """Count the distinct limits in `faults`. Agents that fail before the same reset count once."""
    limit_count, resets_at = 0, None
    for fault in sorted(faults, key=lambda fault: fault.at):
        if fault.resets_at and (resets_at is None or fault.at >= resets_at):
            limit_count, resets_at = limit_count + 1, fault.resets_at
    return limit_count
