"""Builds the lines of the gateway's exchanges.jsonl."""

import json


def encode_lines(*lines):
    return [json.dumps(line).encode() + b"\n" for line in lines]


def make_request_lines(number, *items, **fields):
    """Return the item lines and the request line. Equal items share an ID, as they do in the gateway."""
    items_by_id = [(json.dumps(item), item) for item in items]
    request = {
        "request": number,
        "time": 1_800_000_000 + number,
        "added": [item_id for item_id, _ in items_by_id],
        **fields,
    }
    return [*({"item": item_id, "value": item} for item_id, item in items_by_id), request]


def make_response_line(number, text="", *calls, **fields):
    calls = [{"id": call_id, "name": "shell", "arguments": '{"command": "ls"}'} for call_id in calls]
    tokens = {"inputTokens": 100, "cacheReadTokens": 40, "outputTokens": 7}
    return {"reply": number, "text": text, "calls": calls, "answered": True, "tokens": tokens, **fields}


def make_user_item(text):
    return {"role": "user", "content": text}


def make_result_item(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


ASSISTANT_ITEM = {"role": "assistant", "content": "the client's copy"}
ONE_CALL_EXCHANGES = encode_lines(
    *make_request_lines(1, make_user_item("List it")),
    make_response_line(1, "Looking", "a"),
    *make_request_lines(2, ASSISTANT_ITEM, make_result_item("a", "x.py"), base=1, kept=1),
    make_response_line(2, "Done"),
)
