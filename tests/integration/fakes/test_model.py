"""Tests of the fake model for DRadarRun."""

import json

import pytest

from fakes.libraries import TASKS

TASK = TASKS["swe-01"]
TOOL_OUTPUT = {"type": "function_call_output", "output": "Process exited with code 0"}


@pytest.fixture
def post_request(fake_services, client):
    async def send_request(*history, session="one", statement=TASK.statement, stream=False):
        body = {
            "model": "gpt-5.5",
            "reasoning": {"effort": "low"},
            "tools": [{"name": "exec_command"}],
            "input": [{"role": "user", "content": [{"text": statement}]}, *history],
        }
        headers = {"Authorization": "Bearer made-up", "session-id": session}
        request = client.build_request("POST", f"{fake_services.model_url}/responses", json=body, headers=headers)
        return await client.send(request, stream=stream)

    return send_request


async def test_model_solves_only_unmodified_statement(fake_services, post_request):
    tool_call = json.loads((await post_request()).text.splitlines()[1].removeprefix("data: "))["item"]
    assert json.loads(tool_call["arguments"])["cmd"] == TASK.command
    await post_request(TOOL_OUTPUT)
    await post_request(session="two", statement=f"{TASK.statement}Please hurry.")
    assert [(agent.task, agent.in_flight) for agent in fake_services.state.agents] == [
        ("swe-01", False),
        (None, True),
    ]


async def test_held_agents_are_released_oldest_first(fake_services, post_request):
    fake_services.state.update_settings(hold=True)
    first, second = [await post_request(TOOL_OUTPUT, session=session, stream=True) for session in ("one", "two")]
    assert fake_services.state.release_agents(count=1) == 1
    assert b"Done." in await first.aread()
    assert [agent.held for agent in fake_services.state.agents] == [False, True]
    fake_services.state.update_settings(hold=False)
    assert b"Done." in await second.aread()
    assert fake_services.state.peak_in_flight == 2


async def test_usage_limit_refusal_has_status_and_error_type(fake_services, post_request):
    fake_services.state.update_settings(refusal="usage_limit_reached")
    response = await post_request()
    assert (response.status_code, response.json()["error"]["type"]) == (429, "usage_limit_reached")
