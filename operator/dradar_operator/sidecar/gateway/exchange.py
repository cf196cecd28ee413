"""Forwards one request to the provider, and streams the response back to the agent."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import h11

from dradar_operator.protocol.messages import ProviderFailureRecord
from dradar_operator.protocol.provider_errors import is_quota_error
from dradar_operator.sidecar.gateway.errors import RequestRejectedError, build_failure, send_rejection
from dradar_operator.sidecar.gateway.model_response import ModelResponse
from dradar_operator.sidecar.gateway.provider_client import ProviderClient
from dradar_operator.sidecar.gateway.request_body import RequestBody
from dradar_operator.sidecar.gateway.response_parser import EventStreamParser, JsonResponseParser
from dradar_operator.sidecar.gateway.routes import ProviderApi
from dradar_operator.sidecar.gateway.token_counts import parse_token_counts
from dradar_operator.sidecar.http1.connection import CONNECTION_ERRORS, Downstream, Upstream, get_header, is_compressed
from dradar_operator.sidecar.http1.racing import run_until_first_completes
from dradar_operator.sidecar.jobs.redaction import get_safe_prefix_length, redact_secrets

# How long to wait for the usage event after the model's output is complete and the client has disconnected.
USAGE_TIMEOUT_SECONDS = 2.0
# A shorter key is a placeholder for a server without authentication. Redacting it would corrupt the model's output.
MIN_SECRET_CHARACTERS = 8
# Codex does not retry a 429 that has no Retry-After header.
DEFAULT_RETRY_AFTER_SECONDS = 2
# Slightly less than the agent CLIs' idle timeout for a stream.
STALL_THRESHOLD_SECONDS = 240
_ERROR_PEEK_BYTES = 1 << 14

_FORWARDED_RESPONSE_HEADER_PATTERN = re.compile(
    rb"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|(x|anthropic)-ratelimit-.*"
    rb"|x-codex-turn-state|x-reasoning-included|openai-model"
)
# With these errors, Squid has not sent the request to the provider.
_UNSENT_SQUID_ERRORS = (b"ERR_ACCESS", b"ERR_CACHE_ACCESS", b"ERR_CONNECT", b"ERR_DNS")


class ModelExchange:
    def __init__(self, downstream: Downstream, api: ProviderApi, api_key: str) -> None:
        self.response: ModelResponse | None = None
        self.failure: ProviderFailureRecord | None = None
        """The provider's failure. A disconnect by the client counts as one only if the provider had stalled."""
        self._downstream = downstream
        self._api = api
        self._is_sent = False
        self._is_client_connected = True
        self._last_chunk_time = time.monotonic()
        key_encodings = {api_key, json.dumps(api_key)[1:-1], api_key.replace("/", "\\/")}
        self._secrets = [key.encode() for key in key_encodings] if len(api_key) >= MIN_SECRET_CHARACTERS else []

    @property
    def token_counts(self) -> dict[str, int] | None:
        """The token counts of a complete, successful response. None means unknown."""
        response = self.response
        return (
            parse_token_counts(self._api, response.usage)
            if response and response.is_complete and response.status < 300
            else None
        )

    @property
    def is_successful(self) -> bool:
        return self.response is not None and self.response.is_complete and self.failure is None

    @property
    def is_billable(self) -> bool:
        return self.response.status < 300 if self.response else self._is_sent

    async def run(
        self,
        provider: ProviderClient,
        head: h11.Request,
        body: RequestBody,
        wait_for_job_exit: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        """Forward the request once. Return when the response ends, the client disconnects or the job exits."""

        async def wait_until_abandoned() -> None:
            await run_until_first_completes(self._downstream.wait_for_disconnect(), wait_for_job_exit())
            self._is_client_connected = False
            if self.response and self.response.is_complete:
                await asyncio.sleep(USAGE_TIMEOUT_SECONDS)
            elif (idle_seconds := time.monotonic() - self._last_chunk_time) > STALL_THRESHOLD_SECONDS:
                self.failure = build_failure(None, "stalled", f"The provider sent nothing for {idle_seconds:.0f} s.")

        await run_until_first_completes(self._forward_request(provider, head, body), wait_until_abandoned())

    async def _forward_request(self, provider: ProviderClient, head: h11.Request, body: RequestBody) -> None:
        try:
            upstream = await provider.acquire_connection()
            try:
                await self._stream_response(upstream, await self._send_request(upstream, head, body))
            finally:
                provider.release_connection(upstream)
        except CONNECTION_ERRORS as error:
            cause = redact_secrets((str(error) or type(error).__name__).encode(), self._secrets).decode()
            await self._handle_connection_error(cause)

    async def _send_request(self, upstream: Upstream, head: h11.Request, body: RequestBody) -> h11.Response:
        self._is_sent = True
        # A provider may respond and stop reading before it has received the whole request.
        with contextlib.suppress(OSError):
            await upstream.send_events(head)
            async for chunk in body.iterate_range(0, body.size):
                await upstream.send_events(h11.Data(chunk))
            await upstream.send_events(h11.EndOfMessage())
        response_head = await upstream.read_response_head()
        status = response_head.status_code
        if status >= 300 and (squid_error := get_header(response_head, b"x-squid-error")):
            self._is_sent = not squid_error.startswith(_UNSENT_SQUID_ERRORS)
            raise ConnectionError(f"the proxy returned status {status} with {squid_error.decode('latin-1')}")
        if is_compressed(response_head):
            self._is_sent = status < 300
            raise ConnectionError(f"the response with status {status} is compressed, so it cannot be inspected")
        return response_head

    async def _stream_response(self, upstream: Upstream, head: h11.Response) -> None:
        response = self.response = ModelResponse(self._api, head.status_code)
        is_json = response.status >= 300 or b"json" in get_header(head, b"content-type").lower()
        parser = JsonResponseParser(response) if is_json else EventStreamParser(response)
        headers = [
            (name, redact_secrets(value, self._secrets))
            for name, value in head.headers
            if _FORWARDED_RESPONSE_HEADER_PATTERN.fullmatch(name)
        ]
        chunks = self._redact_stream(upstream.iterate_body())
        if response.status == 429 and not get_header(head, b"retry-after"):
            error_prefix, chunks = await _peek_stream(chunks, _ERROR_PEEK_BYTES)
            if not is_quota_error(error_prefix.decode(errors="replace")):
                headers.append((b"retry-after", b"%d" % DEFAULT_RETRY_AFTER_SECONDS))
        await self._send_to_client(h11.Response(status_code=response.status, headers=headers))
        async for chunk in chunks:
            self._last_chunk_time = time.monotonic()
            try:
                await self._send_to_client(h11.Data(chunk))
            finally:
                parser.feed_chunk(chunk)
                self.failure = response.failure
        parser.feed_eof()
        self.failure = response.failure
        if not response.is_complete and not response.failure:
            self.failure = build_failure(None, "stream_cut", "The provider's stream ended before its last event.")
        await self._send_to_client(h11.EndOfMessage())

    async def _handle_connection_error(self, cause: str) -> None:
        if self.response is None:
            self.failure = build_failure(None, "no_connection", f"No response from the provider: {cause}")
            with contextlib.suppress(*CONNECTION_ERRORS):
                await send_rejection(self._downstream, RequestRejectedError(502, "api_error", self.failure["message"]))
        elif not self.response.is_complete and not self.failure:
            status = self.response.status if self.response.status >= 300 else None
            self.failure = build_failure(status, "stream_cut", f"The provider's response was truncated: {cause}")

    async def _send_to_client(self, event: h11.Event) -> None:
        try:
            if self._is_client_connected:
                await self._downstream.send_events(event)
        except CONNECTION_ERRORS:
            self._is_client_connected = False

    async def _redact_stream(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        buffer = b""
        async for chunk in chunks:
            buffer = redact_secrets(buffer + chunk, self._secrets)
            if safe_length := get_safe_prefix_length(buffer, self._secrets):
                yield buffer[:safe_length]
                buffer = buffer[safe_length:]
        if buffer:
            yield buffer


async def _peek_stream(chunks: AsyncIterator[bytes], size: int) -> tuple[bytes, AsyncIterator[bytes]]:
    """Return a prefix of at least `size` bytes, or the whole of a shorter stream, and an iterator that restarts it.

    A connection error during the read is raised by the iterator, after the prefix.
    """
    prefix, deferred_error = b"", None
    try:
        while len(prefix) < size and (chunk := await anext(chunks, None)):
            prefix += chunk
    except CONNECTION_ERRORS as error:
        deferred_error = error

    async def replay_stream() -> AsyncIterator[bytes]:
        if prefix:
            yield prefix
        if deferred_error:
            raise deferred_error
        async for chunk in chunks:
            yield chunk

    return prefix, replay_stream()
