"""Tests of the fake provider's directives, APIs and request log."""

import json
import math
from collections import Counter

import pytest

from fakes.provider import shells
from fakes.provider.conversation import Conversation, ErrorReply, RunCommand, TextReply
from fakes.provider.directives import follow_directives

KEY = "sk-fake-one"
DONE = TextReply("Done.")
SCHEMA = {"required": ["command"]}
SECOND_TURNS = {
    "responses": lambda prompt: {
        "tools": [{"name": "bash", "parameters": SCHEMA}],
        "input": [{"role": "user", "content": prompt}, {"type": "function_call_output", "output": "ok"}],
    },
    "chat/completions": lambda prompt: {
        "tools": [{"function": {"name": "bash", "parameters": SCHEMA}}],
        "messages": [{"role": "user", "content": prompt}, {"role": "tool", "content": "ok"}],
        "stream_options": {"include_usage": True},
    },
    "messages": lambda prompt: {
        "tools": [{"name": "Bash", "input_schema": SCHEMA}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": prompt}, {"type": "tool_result"}]}],
    },
}


@pytest.fixture
def post_request(fake_services, client):
    async def send_request(prompt="", path="chat/completions", key=KEY, **fields):
        body = {"model": "m", "messages": [{"role": "user", "content": prompt}]} | fields
        headers = {"Authorization": f"Bearer {key}"}
        request = client.build_request("POST", f"{fake_services.provider_url}/{path}", json=body, headers=headers)
        return await client.send(request, stream="[[hold]]" in prompt)

    return send_request


@pytest.fixture
def get_logged_values(fake_services, client):
    async def get_values(name, key=KEY):
        response = await client.get(f"{fake_services.http_url}/control/provider", params={"key": key})
        return [request[name] for request in response.json()["requests"]]

    return get_values


@pytest.mark.parametrize(
    ("prompt", "decisions"),
    [
        ("[[run a\nb]] then [[run [ -f c ]]]", [RunCommand("a\nb"), RunCommand("[ -f c ]"), DONE]),
        (
            "[[run a]] [[status 429 insufficient_quota]] [[run b]]",
            [RunCommand("a"), ErrorReply(429, "insufficient_quota")],
        ),
        ("[[run a]] [[hold]] [[run b]]", [RunCommand("a"), RunCommand("b", held=True), DONE]),
        ("[[hold]] [[loop]]", [RunCommand("true", held=True), RunCommand("true"), RunCommand("true")]),
        (
            "[[run a]] [[unmetered]] [[run b]]",
            [RunCommand("a"), RunCommand("b", metered=False), TextReply("Done.", metered=False)],
        ),
    ],
)
def test_directives_are_followed_in_order(prompt, decisions):
    turns = range(len(decisions))
    assert [
        follow_directives(Conversation(prompt, outputs=("",) * turn, has_shell=True)) for turn in turns
    ] == decisions


def test_flaky_directive_counts_accumulate():
    prompt = "[[flaky 503 1]] [[flaky 503 1]]"
    decisions = [
        follow_directives(Conversation(prompt, statuses=Counter({503: failure_count}))) for failure_count in range(3)
    ]
    assert decisions == [ErrorReply(503), ErrorReply(503), DONE]


def test_poll_outputs_are_merged_with_their_command():
    outputs = ("Process running with session ID 7", "exited", "second")
    assert shells.merge_outputs_by_command(outputs) == ("Process running with session ID 7\nexited", "second")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", SECOND_TURNS)
async def test_api_returns_next_command_and_cache_usage(post_request, get_logged_values, path, stream):
    response = await post_request(path=path, stream=stream, **SECOND_TURNS[path]("[[run first]] [[run second]]"))
    assert "second" in response.text
    assert 'cached_tokens": 900' in response.text or 'cache_read_input_tokens": 900' in response.text
    cache_write_tokens = 200 if path == "messages" else 0
    assert await get_logged_values("usage") == [
        {"input": 1200, "cache_read": 900, "cache_write": cache_write_tokens, "output": 50}
    ]
    assert await get_logged_values("is_first_turn") == [False]


async def test_chat_stream_omits_usage_unless_requested(post_request, get_logged_values):
    assert "usage" not in (await post_request(stream=True)).text
    assert await get_logged_values("usage") == [None]


async def test_request_log_is_per_key_and_survives_reset(fake_services, client, post_request, get_logged_values):
    for key in (KEY, KEY, "sk-fake-two", "sk-other"):
        await post_request("[[run a]] [[flaky 429 1]]", key=key)
    await client.post(f"{fake_services.http_url}/control/reset")
    assert [await get_logged_values("status", key) for key in (KEY, "sk-fake-two", "sk-other")] == [
        [429, 200],
        [429],
        [401],
    ]


async def test_release_applies_to_oldest_or_to_all_future_requests(
    fake_services, client, post_request, get_logged_values
):
    release_url = f"{fake_services.http_url}/control/provider/release"
    first, second = [await post_request("[[hold]]", stream=True) for _ in range(2)]
    await client.post(release_url, json={"key": KEY, "count": 1})
    assert b"Done." in await first.aread()
    assert await get_logged_values("held") == [False, True]
    await client.post(release_url, json={"key": KEY})
    assert b"Done." in await second.aread()
    assert json.loads(await (await post_request("[[hold]]")).aread())["choices"][0]["message"]["content"] == "Done."


async def test_error_names_invalid_directive(post_request):
    response = await post_request("[[flaky 429]]")
    assert response.status_code == 400
    assert "[[flaky 429]]" in response.json()["error"]["message"]


async def test_texts_with_shared_words_have_closer_embeddings(post_request, get_logged_values):
    response = await post_request(
        path="embeddings", input=["stale generated file", "Generated file is stale", "a race"]
    )
    reference, similar, unrelated = (item["embedding"] for item in response.json()["data"])
    assert math.dist(reference, similar) < math.dist(reference, unrelated)
    assert (await post_request(path="embeddings", input=[""])).status_code == 400
    assert (await post_request(path="embeddings", input="a", key="wrong")).status_code == 401
    assert await get_logged_values("role") == ["embedder", None]


async def test_request_log_records_role_and_each_text_once(post_request, get_logged_values):
    prompt = "fake-bug-1 " + "x" * 300
    await post_request(prompt)
    await post_request(**SECOND_TURNS["chat/completions"](prompt))
    assert await get_logged_values("role") == ["solver", "solver"]
    assert await get_logged_values("new_texts") == [[prompt], ["ok"]]
