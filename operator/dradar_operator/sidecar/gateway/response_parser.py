"""Splits a response body into JSON documents in bounded memory, and adds each to a `ModelResponse`."""

import contextlib
import json

from dradar_operator.sidecar.gateway.errors import build_failure
from dradar_operator.sidecar.gateway.model_response import ModelResponse

MAX_DOCUMENT_BYTES = 1 << 19
# How much of the end of an oversized document is searched for its usage.
TAIL_BYTES = 1 << 15

_DATA_FIELD = b"data:"


class JsonResponseParser:
    """Parses a body that is one JSON document."""

    def __init__(self, response: ModelResponse) -> None:
        self._response = response
        self._buffer = bytearray()
        self._is_oversized = False

    def feed_chunk(self, chunk: bytes) -> None:
        self._buffer_bytes(chunk)

    def feed_eof(self) -> None:
        """Signal that the body was received completely."""
        body_prefix = self._buffer[:1000].decode(errors="replace")
        self._flush_document()
        self._response.is_complete = True
        if self._response.status >= 300 and not self._response.failure:
            self._response.failure = build_failure(self._response.status, "", body_prefix)

    def _buffer_bytes(self, data: bytes) -> None:
        self._buffer += data
        if len(self._buffer) > MAX_DOCUMENT_BYTES:
            del self._buffer[:-TAIL_BYTES]
            self._is_oversized = True

    def _flush_document(self) -> None:
        text, is_oversized = self._buffer.decode(errors="replace").removeprefix("\ufeff"), self._is_oversized
        self._buffer, self._is_oversized = bytearray(), False
        with contextlib.suppress(ValueError, RecursionError):
            if is_oversized:
                self._parse_trailing_usage(text)
            elif text.strip() == "[DONE]":
                self._response.is_complete = True
            elif isinstance(document := json.loads(text), dict):
                self._response.add_document(document)

    def _parse_trailing_usage(self, tail: str) -> None:
        """Read `usage` from near the end, where embeddings and a final event that echoes the request have it."""
        _, usage_key, remainder = tail[-TAIL_BYTES:].rpartition('"usage":')
        if usage_key and isinstance(usage := json.JSONDecoder().raw_decode(remainder.lstrip())[0], dict):
            self._response.merge_usage(usage)
            self._response.is_complete = True


class EventStreamParser(JsonResponseParser):
    """Parses server-sent events, each of whose data is one JSON document."""

    def __init__(self, response: ModelResponse) -> None:
        super().__init__(response)
        self._line_prefix = b""  # enough of the current line to recognize a data field
        self._is_after_carriage_return = False

    def feed_chunk(self, chunk: bytes) -> None:
        if self._is_after_carriage_return:
            chunk = chunk.removeprefix(b"\n")
        self._is_after_carriage_return = chunk.endswith(b"\r")
        for fragment in chunk.splitlines(keepends=True):
            missing_length = len(_DATA_FIELD) - len(self._line_prefix)
            self._line_prefix += fragment[:missing_length]
            if self._line_prefix == _DATA_FIELD:
                self._buffer_bytes(fragment[missing_length:])
            elif self._line_prefix[0] in b"\r\n" and self._buffer:
                self._flush_document()
            if fragment.endswith((b"\r", b"\n")):
                self._line_prefix = b""

    def feed_eof(self) -> None:
        self._flush_document()
