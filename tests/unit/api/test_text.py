"""Tests of the sanitizing of untrusted text."""

from dradar_operator.api.text import sanitize_line


def test_sanitize_line_removes_control_characters():
    assert sanitize_line("a\x1b[2J\r\nb\u202e") == "a [2J b"


def test_sanitize_line_truncates_to_default_limit():
    assert len(sanitize_line("x" * 10**6)) == 2000
