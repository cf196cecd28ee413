"""The `ask` and `embed` programs, against a scripted gateway."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dradar_operator.toolbox import ask, embed, model_client
from dradar_operator.toolbox.errors import ToolboxError

CHAT_RESPONSE = 200, {"choices": [{"message": {"content": "Hello"}}]}
RESPONSES_RESPONSE = (
    200,
    {"output": [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "Hello"}]}]},
)
MESSAGES_RESPONSE = 200, {"content": [{"type": "thinking"}, {"type": "text", "text": "Hello"}]}
NOT_FOUND_RESPONSE = 404, {}


class ScriptedGatewayHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.append(self.path)
        status, body, *headers = self.server.responses.pop(0)
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def gateway(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ScriptedGatewayHandler) as server:
        server.paths, server.delays = [], []
        monkeypatch.setattr(model_client.time, "sleep", server.delays.append)
        monkeypatch.setenv("DRADAR_GATEWAY_URL", f"http://127.0.0.1:{server.server_port}/v1/")
        monkeypatch.setenv("DRADAR_GATEWAY_KEY", "key")
        monkeypatch.setenv("DRADAR_MODEL", "model")
        threading.Thread(target=server.serve_forever, args=[0.001]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "responses",
    [[CHAT_RESPONSE], [NOT_FOUND_RESPONSE, RESPONSES_RESPONSE], [NOT_FOUND_RESPONSE, (405, {}), MESSAGES_RESPONSE]],
)
def test_ask_falls_back_to_next_api_on_unknown_route(gateway, responses):
    gateway.responses = list(responses)
    assert ask.main([], "Hi") == "Hello"
    assert gateway.paths == ["/v1/chat/completions", "/v1/responses", "/v1/messages"][: len(responses)]


def test_ask_retries_transient_error_with_backoff(gateway):
    gateway.responses = [(503, {}), (429, {}, ("Retry-After", "7")), (429, {}, ("Retry-After", "9999")), CHAT_RESPONSE]
    assert ask.main([], "Hi") == "Hello"
    assert gateway.delays == [2, 7, 60]


@pytest.mark.parametrize(
    ("response", "request_count", "expected_message"),
    [
        ((500, {}), 6, "returned status 500"),
        ((401, {}), 1, "returned status 401"),
        ((429, {"type": "insufficient_quota"}), 1, "insufficient_quota"),
        ((429, {}, ("x-should-retry", "false")), 1, "returned status 429"),
        ((307, {}, ("Location", "/elsewhere")), 1, "returned status 307"),
        (NOT_FOUND_RESPONSE, 3, "No API serves"),
        ((200, {"choices": []}), 1, "contains no message"),
    ],
)
def test_ask_bounds_attempts_by_error_type(gateway, response, request_count, expected_message):
    gateway.responses = [response] * 9
    with pytest.raises(ToolboxError, match=expected_message):
        ask.main([], "Hi")
    assert len(gateway.paths) == request_count


def test_embed_returns_unit_vectors_in_input_order(gateway, monkeypatch):
    monkeypatch.setattr(embed, "MAX_BATCH_TEXTS", 2)
    batches = [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}], [{"embedding": [-5, 0]}]
    gateway.responses = [(200, {"data": batch}) for batch in batches]
    assert json.loads(embed.main([], '["a", "b", "c"]')) == [[0.6, 0.8], [0, 1], [-1, 0]]


@pytest.mark.parametrize(
    ("input_json", "vectors", "expected_message"),
    [
        ('{"a": 1}', [], "JSON list"),
        ('[""]', [], "JSON list"),
        ('["a", "b"]', [[1]], "lacks"),
        ('["a"]', [[0, 0]], "zero"),
        ('["a"]', ["AAAA"], "finite numbers"),
        ('["a", "b"]', [[1], [1, 2]], "different lengths"),
    ],
)
def test_embed_rejects_invalid_input_or_vectors(gateway, input_json, vectors, expected_message):
    gateway.responses = [
        (200, {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]})
    ]
    with pytest.raises(ToolboxError, match=expected_message):
        embed.main([], input_json)


def test_model_client_ignores_proxy_variables(gateway, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{gateway.server_port}")
    monkeypatch.setenv("no_proxy", "other.test")
    gateway.responses = [CHAT_RESPONSE]
    assert ask.main([], "Hi") == "Hello"
    assert gateway.paths == ["/v1/chat/completions"]  # a proxy would have received an absolute URL


def test_model_client_truncates_response_at_size_limit(gateway, monkeypatch):
    monkeypatch.setattr(model_client, "MAX_RESPONSE_BYTES", 10)
    gateway.responses = [CHAT_RESPONSE]
    with pytest.raises(ToolboxError, match=r'is not JSON: \{"choices"$'):
        ask.main([], "Hi")
