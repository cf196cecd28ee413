"""Parses a large JSON document in bounded memory.

The parsed value is a skeleton, in which each long string is a `StringSpan` that refers to the original bytes.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dradar_operator.protocol.rpc import JsonObject

MAX_INLINE_STRING_BYTES = 512
MAX_SKELETON_BYTES = 3 << 20
MAX_SKELETON_VALUES = 120_000

# Substituted for each StringSpan during serialization. It never leaves this process, so no input can contain it.
_SPAN_PLACEHOLDER = os.urandom(16).hex()


@dataclass(frozen=True, slots=True)
class StringSpan:
    """The byte range of a string in the document, still escaped and without its quotes."""

    offset: int
    size: int


def serialize_skeleton(value: object) -> Iterator[bytes | StringSpan]:
    """Yield compact JSON for `value`. The caller substitutes the original bytes for each span."""
    spans: list[StringSpan] = []

    def replace_span(span: StringSpan) -> str:
        spans.append(span)
        return _SPAN_PLACEHOLDER

    text = json.dumps(value, default=replace_span, separators=(",", ":")).encode()
    first_segment, *segments = text.split(_SPAN_PLACEHOLDER.encode())
    yield first_segment
    for span, segment in zip(spans, segments, strict=True):
        yield span
        yield segment


class JsonSkeleton:
    """Accumulates the document's text with NaN, which valid JSON never contains, in place of each long string."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._spans: list[StringSpan] = []
        self._value_count = 0
        self._pending = b""  # an incomplete short string or escape, which the next chunk continues
        self._pending_offset = 0
        self._open_span_offset: int | None = None

    @property
    def is_too_large(self) -> bool:
        return len(self._text) > MAX_SKELETON_BYTES or self._value_count > MAX_SKELETON_VALUES

    def feed_chunk(self, chunk: bytes) -> None:
        data = self._pending + chunk
        # With these two escapes blanked out, every remaining quote opens or closes a string.
        blanked = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        consumed_size = self._scan_strings(data, blanked)
        self._pending, self._pending_offset = data[consumed_size:], self._pending_offset + consumed_size

    def parse_object(self) -> JsonObject:
        """Return the skeleton. Raise ValueError unless the document is a JSON object with unique keys."""
        if self._pending or self._open_span_offset is not None:
            raise ValueError("unterminated string")
        spans = iter(self._spans)
        try:
            value = json.loads(
                self._text.decode(), object_pairs_hook=_build_unique_object, parse_constant=lambda _: next(spans)
            )
        except StopIteration:
            raise ValueError("NaN and Infinity are not valid JSON") from None
        if not isinstance(value, dict):
            raise ValueError(f"expected an object, got {type(value).__name__}")
        return value

    def _scan_strings(self, data: bytes, blanked: bytes) -> int:
        """Consume as much of `data` as possible, and return the number of bytes consumed."""
        end = len(data) - blanked.endswith(b"\\")
        copy_start = position = 0
        while True:
            if (span_offset := self._open_span_offset) is not None:
                if (closing_quote := blanked.find(b'"', position)) < 0:
                    return end
                self._spans.append(StringSpan(span_offset, self._pending_offset + closing_quote - span_offset))
                self._open_span_offset = None
                copy_start = position = closing_quote + 1
            if (opening_quote := blanked.find(b'"', position)) < 0:
                self._append_text(data[copy_start:end])
                return end
            closing_quote = blanked.find(b'"', opening_quote + 1)
            if (end if closing_quote < 0 else closing_quote) - opening_quote > MAX_INLINE_STRING_BYTES:
                self._append_text(data[copy_start:opening_quote] + b"NaN")
                position = opening_quote + 1
                self._open_span_offset = self._pending_offset + position
            elif closing_quote < 0:
                self._append_text(data[copy_start:opening_quote])
                return opening_quote
            else:
                position = closing_quote + 1

    def _append_text(self, text: bytes) -> None:
        self._text += text
        # An upper bound, because inline strings can contain these characters too.
        self._value_count += len(text) - len(text.translate(None, b",[{"))


def _build_unique_object(pairs: list[tuple[str, Any]]) -> JsonObject:
    """Reject a duplicate key, because the provider might use the occurrence that the gateway did not check."""
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("duplicate key")
    return members
