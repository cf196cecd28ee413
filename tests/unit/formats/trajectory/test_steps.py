"""Tests for converting the gateway's exchanges into steps and into ATIF."""

import json

import pytest

from dradar_operator.formats.trajectory.atif import build_atif_document
from dradar_operator.formats.trajectory.steps import MAX_BUFFERED_STEPS, StepTokens, read_steps
from tests.support.exchange_builders import (
    ASSISTANT_ITEM,
    ONE_CALL_EXCHANGES,
    encode_lines,
    make_request_lines,
    make_response_line,
    make_result_item,
    make_user_item,
)


def parse_step_tuples(*lines):
    return [(step.source, step.message, *step.results) for step in read_steps(encode_lines(*lines))]


def build_document(lines):
    return build_atif_document(lines, session_id="s", agent_name="pi", agent_version="1", model="m")


@pytest.mark.parametrize(
    "turn",
    [
        [
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "call_id": "a"},
            {"type": "function_call_output", "call_id": "a", "output": "x.py"},
        ],
        [ASSISTANT_ITEM, make_result_item("a", [{"type": "text", "text": "x.py"}])],
        [ASSISTANT_ITEM, make_user_item([{"type": "tool_result", "tool_use_id": "a", "content": "x.py"}])],
    ],
    ids=["responses", "chat", "messages"],
)
def test_read_steps_gives_same_steps_for_each_api(turn):
    system = {"item": "s", "value": {"content": [{"type": "text", "text": "Be brief"}]}}
    prompt = make_user_item([{"type": "input_text", "text": "List it"}, {"type": "image"}])
    first = [system, *make_request_lines(1, prompt, system="s"), make_response_line(1, "Looking", "a")]
    assert parse_step_tuples(
        *first, *make_request_lines(2, *turn, system="s", base=1, kept=1), make_response_line(2, "Done")
    ) == [
        ("system", "Be brief"),
        ("user", "List it\n[image]"),
        ("agent", "Looking", ("a", "x.py")),
        ("agent", "Done"),
    ]


def test_read_steps_skips_rewritten_history_but_keeps_repeated_message():
    lines = [
        *make_request_lines(1, make_user_item("Go")),
        make_response_line(1, "One", "a"),
        *make_request_lines(2, ASSISTANT_ITEM, make_result_item("a", "long"), base=1, kept=1),
    ]
    lines += [
        make_response_line(2, "Two"),
        *make_request_lines(
            3,
            make_user_item("Go"),
            ASSISTANT_ITEM,
            make_result_item("a", "cleared"),
            ASSISTANT_ITEM,
            make_user_item("Go"),
            base=1,
        ),
    ]
    assert parse_step_tuples(*lines, make_response_line(3, "Three")) == [
        ("user", "Go"),
        ("agent", "One", ("a", "long")),
        ("agent", "Two"),
        ("user", "Go"),
        ("agent", "Three"),
    ]


def test_read_steps_matches_results_across_subagents_and_keeps_orphans():
    lines = [
        *make_request_lines(1),
        make_response_line(1, "Outer", "a"),
        *make_request_lines(2),
        make_response_line(2, "Inner", "b"),
    ]
    lines += [
        *make_request_lines(3, make_result_item("b", "B"), make_result_item("a", "A"), make_result_item("c", "C")),
        make_response_line(3, "Done"),
    ]
    assert parse_step_tuples(*lines)[:3] == [
        ("agent", "Outer", ("a", "A")),
        ("agent", "Inner", ("b", "B")),
        ("system", "", ("c", "C")),
    ]


def test_read_steps_bounds_buffer_when_result_never_arrives():
    lines = iter(
        encode_lines(
            *(
                line
                for n in range(2 * MAX_BUFFERED_STEPS)
                for line in (*make_request_lines(n), make_response_line(n, "", f"c{n}"))
            )
        )
    )
    assert next(read_steps(lines)).tokens == StepTokens(100, 40, None, 7)
    assert next(lines)


def test_atif_document_has_calls_results_and_totals():
    trajectory = build_document(ONE_CALL_EXCHANGES)
    step = trajectory["steps"][1]
    assert step["tool_calls"] == [{"tool_call_id": "a", "function_name": "shell", "arguments": {"command": "ls"}}]
    assert step["observation"] == {"results": [{"source_call_id": "a", "content": "x.py"}]}
    totals = {"total_prompt_tokens": 200, "total_completion_tokens": 14, "total_cached_tokens": 80, "total_steps": 3}
    assert trajectory["final_metrics"] == totals
    throttled = encode_lines(
        *make_request_lines(3), make_response_line(3, tokens=None, answered=False, failure={"message": "Slow down"})
    )
    assert build_document(ONE_CALL_EXCHANGES + throttled)["final_metrics"] == totals | {"total_steps": 4}


@pytest.mark.parametrize(
    "extra_lines",
    [
        [b'{"capped":true}\n'],
        [b'{"reply":3,"te'],
        encode_lines(*make_request_lines(3)),
        encode_lines(*make_request_lines(3), make_response_line(3, tokens=None)),
    ],
)
def test_atif_document_omits_totals_for_incomplete_exchanges(extra_lines):
    assert build_document(ONE_CALL_EXCHANGES + extra_lines)["final_metrics"] == {"total_steps": 4}


def test_arbitrary_json_input_yields_strict_json_output():
    values = [None, True, -1, 1e308, 10**30, "\ud800", [], [[[[["a"]]]]], {}, {"type": []}, [{"type": "tool_result"}]]
    lines = [b"[" * 100_000, b"\xff\x00", b"1" * 5000]
    for value in values:
        names = ("role", "type", "content", "output", "call_id")
        items = [value, make_user_item(value), make_result_item(value, value), *({name: value} for name in names)]
        invalid_fields = dict.fromkeys(("time", "system", "added", "text", "calls", "tokens", "failure"), value)
        lines += encode_lines(
            value,
            *make_request_lines(1, *items),
            make_response_line(1),
            {"request": 2, **invalid_fields},
            {"reply": 2, **invalid_fields},
        )
    for arguments in ("free text", "[]", '{"a": NaN}', '{"\\ud800": 1}', '{"a":' * 300 + "1" + "}" * 300):
        lines += encode_lines(*make_request_lines(3), make_response_line(3, calls=[{"arguments": arguments}]))
        assert build_document(lines[-2:])["steps"][0]["tool_calls"][0]["arguments"] == {"input": arguments}
    assert json.dumps(build_document(lines), ensure_ascii=False, allow_nan=False).encode()
