"""Tests of the transcript that `logs` renders."""

import json

import pytest

from dradar_operator.cli.views import transcript
from dradar_operator.cli.views.transcript import TranscriptParser

COMMAND = {"id": "item_1", "type": "command_execution", "command": "ls"}
TEXT, LS = {"type": "text", "text": "Done."}, {"command": "ls"}
EVENTS_BY_CLI = {
    "codex": [
        {"type": "thread.started"},
        {"type": "item.started", "item": COMMAND},
        {"type": "item.completed", "item": COMMAND | {"aggregated_output": "a\nb\n", "exit_code": 0}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
    ],
    "claude-code": [
        {"type": "system", "subtype": "init"},
        {
            "type": "assistant",
            "message": {"role": "assistant", "content": [{"type": "tool_use", "name": "Bash", "input": LS}]},
        },
        {"type": "user", "message": {"role": "user", "content": [{"type": "tool_result", "content": "a\nb"}]}},
        {"type": "assistant", "message": {"role": "assistant", "content": [TEXT]}},
    ],
    "pi": [
        {"type": "message_update", "message": {"role": "assistant", "content": [TEXT]}},
        {
            "type": "message_end",
            "message": {"role": "assistant", "content": [{"type": "toolCall", "name": "bash", "arguments": LS}]},
        },
        {"type": "message_end", "message": {"role": "toolResult", "content": [TEXT | {"text": "a\nb"}]}},
        {"type": "message_end", "message": {"role": "assistant", "content": [TEXT]}},
    ],
    "opencode": [
        {"type": "tool_use", "part": {"type": "tool", "tool": "bash", "state": {"input": LS, "output": "a\nb"}}},
        {"type": "text", "part": TEXT},
    ],
    "kimi-code": [
        {"role": "assistant", "tool_calls": [{"function": {"name": "Bash", "arguments": json.dumps(LS)}}]},
        {"role": "tool", "content": "a\nb"},
        {"role": "assistant", "content": "Done."},
    ],
}


def render_events(*events):
    content = b"\n".join(event if isinstance(event, bytes) else json.dumps(event).encode() for event in events)
    parser = TranscriptParser()
    entries = [
        entry for start in range(0, len(content), 50) for entry in parser.parse_chunk(content[start : start + 50])
    ]
    return "".join(entry.render_text(styled=False) for entry in (*entries, *parser.flush_line()))


@pytest.mark.parametrize("cli", EVENTS_BY_CLI)
def test_transcript_is_identical_for_every_cli(cli):
    assert render_events(*EVENTS_BY_CLI[cli]) == "$ ls\n  a\n  b\n* Done.\n"


def mutate_value(value):
    """Yield copies of `value` with one nested value at a time replaced by a value of another type."""
    yield from (None, 7, "\x1b[2J\ud800", [[]], {"type": {}})
    if isinstance(value, dict):
        yield from (value | {key: mutation} for key, part in value.items() for mutation in mutate_value(part))
    elif isinstance(value, list):
        yield from ([mutation] for mutation in mutate_value(value[0]))


def test_malformed_events_render_as_printable_text():
    events = [
        mutation for cli_events in EVENTS_BY_CLI.values() for event in cli_events for mutation in mutate_value(event)
    ]
    assert render_events(*events, b'{"a":' * 2000, b"\xff\x9b").replace("\n", "").isprintable()


def test_transcript_reports_omissions_and_indents_output(monkeypatch):
    monkeypatch.setattr(transcript, "MAX_LINE_BYTES", 1000)
    failing = {"type": "item.completed", "item": COMMAND | {"aggregated_output": "$ rm\n" * 50, "exit_code": 2}}
    lines = render_events(failing, {"type": "new"}, b"x" * 1001, b"plain").splitlines()
    assert [line for line in lines if line != "  $ rm"] == [
        "$ ls",
        "  [38 more lines; --raw prints them]",
        "! exit code 2",
        '  {"type": "new"}',
        "# Omitted a line of more than 0 MiB; --raw prints it.",
        "  plain",
    ]
