"""A fake model for DRadarRun, on the Responses API. It requests one shell command, then ends the turn."""

import re
from collections.abc import Iterable

from aiohttp import web

from fakes.canonical import Json
from fakes.libraries import LibraryTask
from fakes.provider import responses, shells, wire
from fakes.state import AgentSession, RadarState
from fakes.tenants import TenantRegistry

_USAGE = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
_ERRORS_BY_REFUSAL = {
    "usage_limit_reached": (429, "usage_limit_reached", "The fake model's usage limit is reached."),
    "unauthorized": (401, "invalid_api_key", "The fake model rejects this login."),
    "bad_request": (400, "invalid_request_error", "The fake model rejects this request."),
}


class FakeCodexModel:
    def __init__(self, tenants: TenantRegistry) -> None:
        self._tenants = tenants

    def create_application(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/responses", responses.reject_websocket)
        app.router.add_post("/responses", self._create_response)
        return app

    async def _create_response(self, request: web.Request) -> web.StreamResponse:
        if not (login := re.fullmatch(r"Bearer (\S+)", request.headers.get("Authorization", ""))):
            return _build_refusal_response("unauthorized")
        body = await request.json()
        state = self._tenants.select_tenant(lambda tenant: tenant.model == body["model"]).state
        task = _find_task(body, state.settings.tasks.values())
        agent = self._record_agent_request(
            state, request.headers.get("session-id") or body["prompt_cache_key"], task, body, login[1]
        )
        settings = state.settings
        if settings.refusal:
            agent.in_flight = False
            return _build_refusal_response(settings.refusal, settings.usage_resets_at)

        stream = await wire.open_stream(request)
        call = _get_next_tool_call(body, settings.command or (task.command if task else "true"))
        if call is None:
            await self._finish_agent(state, agent, stream)
        await wire.send_event(
            stream, {"type": "response.output_item.done", "item": responses.build_output_item(call or "Done.")}
        )
        await wire.send_event(
            stream, {"type": "response.completed", "response": {"id": wire.generate_id("resp"), "usage": _USAGE}}
        )
        return stream

    def _record_agent_request(
        self, state: RadarState, session: str, task: LibraryTask | None, body: Json, login: str
    ) -> AgentSession:
        agent = next((other for other in state.agents if other.session == session), None)
        if agent is None:
            effort = (body.get("reasoning") or {}).get("effort")
            agent = AgentSession(session, task.id if task else None, body["model"], effort, login)
            state.agents.append(agent)
        agent.in_flight = True
        state.peak_in_flight = max(state.peak_in_flight, sum(other.in_flight for other in state.agents))
        return agent

    async def _finish_agent(self, state: RadarState, agent: AgentSession, stream: web.StreamResponse) -> None:
        state.set_held(agent, held=state.settings.hold and not agent.released.is_set())
        try:
            if agent.held:
                await wire.send_keepalives(stream, responses.KEEPALIVE_EVENT, agent.released)
        finally:
            agent.in_flight = False
            state.set_held(agent, held=False)


def _find_task(body: Json, tasks: Iterable[LibraryTask]) -> LibraryTask | None:
    messages = (item for item in body["input"] if item.get("role") == "user")
    prompts = {text.strip() for message in messages for text in wire.extract_texts(message["content"])}
    return next((task for task in tasks if task.statement.strip() in prompts), None)


def _get_next_tool_call(body: Json, command: str) -> wire.FakeToolCall | None:
    """Return the tool call that starts or polls `command`, or None if the command has exited."""
    if outputs := responses.parse_request(body).outputs:
        return shells.build_poll_call(outputs[-1])
    return shells.build_start_call(responses.list_tools(body), command) or shells.build_codex_script_call(command)


def _build_refusal_response(refusal: str, resets_at: int | None = None) -> web.Response:
    status, error_type, message = _ERRORS_BY_REFUSAL[refusal]
    if refusal == "usage_limit_reached" and resets_at is not None:
        error = {"type": error_type, "message": message, "plan_type": "plus", "resets_at": resets_at}
        return web.json_response({"error": error}, status=status)
    return wire.build_error_response(status, error_type, message)
