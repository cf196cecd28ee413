"""The provider's routes: parse a request, pass it to the responder, log it, and encode the response."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from aiohttp import web

from fakes.canonical import Json
from fakes.provider import chat, embeddings, evolution, messages, responses, shells, wire
from fakes.provider.conversation import Conversation, Decision, ErrorReply, RunCommand, TextReply
from fakes.provider.request_log import KeyRequestLog, RequestLogEntry
from fakes.provider.wire import FakeToolCall, ModelOutput, ReportedUsage, WireFormat

_APIS: Mapping[str, WireFormat] = {"/responses": responses, "/chat/completions": chat, "/messages": messages}
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError)
_MAX_LOGGED_PROMPT_LENGTH = 200
_KEY_PREFIX = "sk-fake"
_FIRST_TURN_TOKENS, _TOKENS_PER_TURN, _UNCACHED_TOKENS, _OUTPUT_TOKENS = 1000, 200, 100, 50


class FakeProvider:
    def __init__(self) -> None:
        self._request_logs: defaultdict[str, KeyRequestLog] = defaultdict(KeyRequestLog)

    def create_application(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/responses", responses.reject_websocket)
        app.router.add_post("/embeddings", self._create_embeddings)
        for path, api in _APIS.items():
            app.router.add_post(path, partial(self._create_response, api))
        return app

    def list_requests(self, key: str) -> list[Json]:
        return self._request_logs[key].to_json()

    def release_requests(self, key: str, count: int | None = None) -> int:
        return self._request_logs[key].release_requests(count)

    async def _create_response(self, api: WireFormat, request: web.Request) -> web.StreamResponse:
        key = _get_api_key(request)
        request_log = self._request_logs[key]
        try:
            body = await request.json()
            conversation, decision, content = _decide_response(api, body, key, request_log)
        except _PARSE_ERRORS as error:
            return _reject_malformed_request(api.NAME, request_log, error)

        status = decision.status if isinstance(decision, ErrorReply) else 200
        metered = status == 200 and decision.metered and not (api is chat and chat.should_omit_usage(body))
        usage = _compute_usage(len(conversation.outputs), writes_cache=api is messages) if metered else None
        outputs = api.parse_request(body).outputs
        is_first_turn = not outputs
        entry = RequestLogEntry(
            api.NAME,
            conversation.model,
            api.get_effort(body),
            status,
            usage,
            is_first_turn,
            conversation.prompt[:_MAX_LOGGED_PROMPT_LENGTH],
        )
        entry.role = evolution.detect_role(conversation.prompt)
        entry.new_texts = request_log.record_new_texts(conversation.context, conversation.prompt, *outputs)
        request_log.entries.append(entry)

        stream = await wire.open_stream(request) if status == 200 and body.get("stream") else None
        if decision.held:
            with request_log.hold_request(entry) as released:
                await (
                    released.wait() if stream is None else wire.send_keepalives(stream, api.KEEPALIVE_EVENT, released)
                )
        if isinstance(decision, ErrorReply):
            return _build_error_response(decision)
        model_output = ModelOutput(conversation.model, content, usage)
        if stream is None:
            return web.json_response(api.build_response(model_output))
        for event in api.build_events(model_output):
            await wire.send_event(stream, event)
        return stream

    async def _create_embeddings(self, request: web.Request) -> web.Response:
        request_log = self._request_logs[_get_api_key(request)]
        try:
            body = await request.json()
            texts = embeddings.parse_request(body)
            response = embeddings.build_response(body["model"], texts)
        except _PARSE_ERRORS as error:
            return _reject_malformed_request(embeddings.NAME, request_log, error)
        is_valid_key = _get_api_key(request).startswith(_KEY_PREFIX)
        status, usage = (
            (200, ReportedUsage(response["usage"]["prompt_tokens"], 0, 0, 0)) if is_valid_key else (401, None)
        )
        entry = RequestLogEntry(
            embeddings.NAME,
            body["model"],
            None,
            status,
            usage,
            is_first_turn=True,
            prompt=texts[0][:_MAX_LOGGED_PROMPT_LENGTH],
        )
        entry.role, entry.new_texts = "embedder", request_log.record_new_texts(*texts)
        request_log.entries.append(entry)
        return (
            web.json_response(response)
            if is_valid_key
            else _build_error_response(ErrorReply(status, "invalid_api_key"))
        )


def _get_api_key(request: web.Request) -> str:
    return request.headers.get("x-api-key") or request.headers.get("Authorization", "").removeprefix("Bearer ")


def _reject_malformed_request(api: str, request_log: KeyRequestLog, error: Exception) -> web.Response:
    request_log.entries.append(RequestLogEntry(api, "", None, 400, None, is_first_turn=False, prompt=""))
    return wire.build_error_response(
        400, "invalid_request_error", f"The fake provider cannot parse the request: {error!r}"
    )


def _build_error_response(decision: ErrorReply) -> web.Response:
    return wire.build_error_response(
        decision.status, decision.type, f"The fake provider rejects the request: {decision.type}"
    )


def _decide_response(
    api: WireFormat, body: Json, key: str, request_log: KeyRequestLog
) -> tuple[Conversation, Decision, FakeToolCall | str]:
    parsed, tools = api.parse_request(body), api.list_tools(body)
    conversation = replace(
        parsed,
        outputs=shells.merge_outputs_by_command(parsed.outputs),
        has_shell=shells.build_start_call(tools, "true") is not None,
        model=body["model"],
        key=key,
        statuses=request_log.count_statuses(),
        counters=request_log.counters,
    )
    if not key.startswith(_KEY_PREFIX):
        return conversation, ErrorReply(401, "invalid_api_key"), ""
    if parsed.outputs and (poll_call := shells.build_poll_call(parsed.outputs[-1])):
        return conversation, TextReply(""), poll_call
    match decision := evolution.respond_in_role(conversation):
        case RunCommand(command):
            if (call := shells.build_start_call(tools, command)) is None:
                raise ValueError("the request offers no shell tool")
            return conversation, decision, call
        case TextReply(text):
            return conversation, decision, text
        case _:
            return conversation, decision, ""


def _compute_usage(turn: int, *, writes_cache: bool) -> ReportedUsage:
    """Return token counts that depend only on `turn`, so that a test can compute the expected cost."""
    input_tokens = _FIRST_TURN_TOKENS + turn * _TOKENS_PER_TURN
    cache_read = input_tokens - _TOKENS_PER_TURN - _UNCACHED_TOKENS if turn else 0
    return ReportedUsage(
        input_tokens, cache_read, input_tokens - cache_read - _UNCACHED_TOKENS if writes_cache else 0, _OUTPUT_TOKENS
    )
