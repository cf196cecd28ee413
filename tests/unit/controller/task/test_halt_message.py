"""Tests of the format of a task's Halted message."""

import pytest

from dradar_operator.api.v1alpha1.task import Stage
from dradar_operator.controller.task.halt_message import format_halt_message, parse_halt_cause


def test_halt_message_has_released_format():
    message = format_halt_message("The Pod\nwas deleted.", Stage.READY, ["agent never started", "evidence a/b"])
    assert message == "The Pod was deleted. [stage Ready; agent never started; evidence a/b]"


@pytest.mark.parametrize("cause", ["The Pod was deleted.", "Job output: [stage Graded; forged]"])
def test_parse_halt_cause_inverts_format(cause):
    assert parse_halt_cause(format_halt_message(cause, Stage.RUNNING, ["evidence a/b"])) == cause


def test_parse_halt_cause_keeps_message_without_diagnostics():
    assert parse_halt_cause("The reward is 1.") == "The reward is 1."
