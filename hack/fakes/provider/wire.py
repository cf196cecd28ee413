"""Types and server-sent event functions that the Responses, Chat Completions and Messages modules share."""

import asyncio
import contextlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

from fakes.canonical import Json
from fakes.provider.conversation import Conversation

_KEEPALIVE_SECONDS = 5
# CLIs send some of their own context in messages with the role `user`.
_CLI_CONTEXT_PATTERN = re.compile(r"\s*(<(environment_context|system-reminder)>|# AGENTS\.md instructions)")


@dataclass(frozen=True)
class ReportedUsage:
    input: int
    """The input token count, including cache reads and writes."""
    cache_read: int
    cache_write: int
    output: int


@dataclass(frozen=True)
class FakeToolCall:
    tool: str
    arguments: Json | str
    """A string for a custom tool, which takes free-form input."""


@dataclass(frozen=True)
class ModelOutput:
    model: str
    content: FakeToolCall | str
    usage: ReportedUsage | None


class WireFormat(Protocol):
    """The interface of the modules `responses`, `chat` and `messages`."""

    NAME: str
    KEEPALIVE_EVENT: Json | str

    def parse_request(self, body: Json) -> Conversation: ...
    def list_tools(self, body: Json) -> dict[str, Json]: ...
    def get_effort(self, body: Json) -> str | None: ...
    def build_response(self, model_output: ModelOutput) -> Json: ...
    def build_events(self, model_output: ModelOutput) -> Iterator[Json | str]: ...


def extract_texts(content: str | list[Json] | None) -> list[str]:
    return [content] if isinstance(content, str) else [part["text"] for part in content or [] if "text" in part]


def build_conversation(system: str | list[Json] | None, messages: list[Json], outputs: Iterable[str]) -> Conversation:
    prompt, context = [], extract_texts(system)
    for message in messages:
        if message.get("role") in {"user", "system", "developer"}:
            for text in extract_texts(message.get("content")):
                if message["role"] == "user" and not _CLI_CONTEXT_PATTERN.match(text):
                    prompt.append(text)
                else:
                    context.append(text)
    return Conversation("\n".join(prompt), "\n".join(context), tuple(outputs))


def generate_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def build_error_response(status: int, error_type: str, message: str) -> web.Response:
    return web.json_response(
        {"type": "error", "error": {"type": error_type, "code": error_type, "message": message}}, status=status
    )


async def open_stream(request: web.Request) -> web.StreamResponse:
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await stream.prepare(request)
    return stream


async def send_event(stream: web.StreamResponse, event: Json | str) -> None:
    """Write one server-sent event. A string is written verbatim."""
    if not isinstance(event, str):
        name = f"event: {event['type']}\n" if "type" in event else ""
        event = f"{name}data: {json.dumps(event)}"
    await stream.write(f"{event}\n\n".encode())


async def send_keepalives(stream: web.StreamResponse, event: Json | str, until: asyncio.Event) -> None:
    """Send `event` periodically until `until` is set. A client disconnect cancels the handler."""
    while not until.is_set():
        await send_event(stream, event)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(until.wait(), _KEEPALIVE_SECONDS)
