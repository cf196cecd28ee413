"""Tests that the trajectory reader understands what the real gateway writes."""

import contextlib
import json
from types import SimpleNamespace

from dradar_operator.formats.trajectory.steps import StepTokens, read_steps
from dradar_operator.sidecar.gateway.json_lines import JsonLinesWriter
from dradar_operator.sidecar.gateway.model_response import ModelResponse
from dradar_operator.sidecar.gateway.request_body import RequestBody
from dradar_operator.sidecar.gateway.token_counts import parse_token_counts
from dradar_operator.sidecar.gateway.transcript import TranscriptWriter


async def stream_json(value):
    yield json.dumps(value).encode()


async def test_read_steps_parses_gateway_transcript(tmp_path):
    transcript, long_output = TranscriptWriter(JsonLinesWriter(tmp_path / "record", 1 << 20)), 'a "long" line é\n' * 100
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "ls"}}
    prompt = [{"role": "user", "content": "List it"}]
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": long_output}]}
    turns = [(prompt, [{"thinking": "Hm"}, call]), ([*prompt, {"role": "assistant", "content": [call]}, result], [])]
    for number, (messages, content) in enumerate(turns, 1):
        with contextlib.closing(RequestBody(tmp_path)) as body:
            await body.write_chunks(stream_json({"system": "Be brief", "messages": messages}))
            await transcript.write_request(number, "/v1/messages", await body.parse_skeleton(), body)
        reply = ModelResponse("messages", 200)
        reply.add_document(
            {"content": content, "usage": {"input_tokens": 5, "cache_read_input_tokens": 2, "output_tokens": 1}}
        )
        counts = parse_token_counts("messages", reply.usage)
        transcript.write_response(
            number, SimpleNamespace(response=reply, is_successful=True, token_counts=counts, failure=None)
        )
    system, user, first, _ = read_steps((tmp_path / "record").read_bytes().splitlines())
    assert (system.message, user.message, first.reasoning) == ("Be brief", "List it", "Hm")
    assert (first.calls, first.results) == ([("a", "Bash", '{"command": "ls"}')], [("a", long_output)])
    assert first.tokens == StepTokens(input=7, cache_read=2, output=1)
