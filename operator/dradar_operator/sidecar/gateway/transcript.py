"""Writes the conversation as JSON Lines, from which the trajectory is built.

Each request repeats the whole conversation, so items are deduplicated and requests are delta-encoded:

    {"item": ID, "value": ...}      the first occurrence of a message, a system prompt or a tool list
    {"request": N, "time", "path", "system": ID, "tools": ID, "base": M, "kept": K, "added": [ID, ...]}
                                    the input is the first K items of request M, followed by the added items
    {"reply": N, "time", "text", "reasoning", "calls": [{"id", "name", "arguments"}], "tokens", "failure"}

A restart of the sidecar loses only the deduplication state, so the next request is written in full.
"""

import asyncio
import contextlib
import hashlib
import time
from collections import deque

from dradar_operator.protocol.rpc import JsonObject
from dradar_operator.sidecar.gateway.exchange import ModelExchange
from dradar_operator.sidecar.gateway.json_lines import JsonLinesWriter
from dradar_operator.sidecar.gateway.json_skeleton import StringSpan, serialize_skeleton
from dradar_operator.sidecar.gateway.request_body import RequestBody

MAX_STRING_BYTES = 1 << 17
MAX_ITEM_BYTES = 1 << 20
MAX_ITEMS = 20_000
MAX_BASE_REQUESTS = 32


class TranscriptWriter:
    def __init__(self, writer: JsonLinesWriter) -> None:
        self._writer = writer
        self._item_ids: dict[str, str] = {}  # interns the ID of each written item, so that requests share one string
        self._base_requests: deque[tuple[int, list[str]]] = deque(maxlen=MAX_BASE_REQUESTS)

    async def write_request(self, number: int, path: str, request: JsonObject, body: RequestBody) -> None:
        """Write the request's new items and its request line. `request` is the JSON skeleton of `body`."""
        line: JsonObject = {"request": number, "time": time.time(), "path": path}
        items = request.get("input") or request.get("messages") or []
        items = items if isinstance(items, list) else [{"role": "user", "content": items}]
        if len(items) > MAX_ITEMS:
            self._writer.mark_truncated()
        item_ids = []
        for item in items:
            if self._writer.is_truncated:
                return
            await asyncio.sleep(0)  # lets the request be forwarded concurrently
            item_ids.append(self._write_item(item, body))
        system_prompt = request.get("instructions") or request.get("system")
        for key, value in (("system", system_prompt and {"content": system_prompt}), ("tools", request.get("tools"))):
            if value:
                line[key] = self._write_item(value, body)
        prefix_length, base_number = max(
            ((_get_common_prefix_length(item_ids, base_ids), base) for base, base_ids in self._base_requests),
            default=(0, 0),
        )
        if prefix_length:
            line |= {"base": base_number, "kept": prefix_length}
        self._writer.write_object(line | {"added": item_ids[prefix_length:]})
        self._base_requests.append((number, item_ids))

    def write_response(self, number: int, exchange: ModelExchange) -> None:
        content = exchange.response.to_json() if exchange.response else {}
        outcome = {"answered": exchange.is_successful, "tokens": exchange.token_counts, "failure": exchange.failure}
        self._writer.write_object({"reply": number, "time": time.time(), **content, **outcome})

    def _write_item(self, item: object, body: RequestBody) -> str:
        """Write `item` unless it was written before, and return its interned ID."""
        encoded = _encode_item(_strip_cache_control(item), body)
        item_id = hashlib.sha256(encoded).hexdigest()[:16]
        if item_id not in self._item_ids:
            if len(self._item_ids) >= MAX_ITEMS:
                self._writer.mark_truncated()
            self._item_ids[item_id] = item_id
            self._writer.write_line(b'{"item":"%s","value":%s}' % (item_id.encode(), encoded.replace(b"\n", b" ")))
        return self._item_ids[item_id]


def _encode_item(item: object, body: RequestBody) -> bytearray:
    encoded = bytearray()
    with contextlib.suppress(RecursionError):
        for segment in serialize_skeleton(item):
            encoded += _read_truncated_string(segment, body) if isinstance(segment, StringSpan) else segment
            if len(encoded) > MAX_ITEM_BYTES:
                break
        else:
            return encoded
    return bytearray(b'{"role":"system","content":"[A message that is too large to record.]"}')


def _read_truncated_string(span: StringSpan, body: RequestBody) -> bytes:
    prefix = body.read_prefix(span, MAX_STRING_BYTES)
    if span.size <= MAX_STRING_BYTES:
        return prefix
    # Cutting at a space splits no escape or UTF-8 sequence. A Base64 image has no space, so it is dropped entirely.
    prefix = prefix.rpartition(b" ")[0]
    return prefix + b" [%d more bytes]" % (span.size - len(prefix))


def _strip_cache_control(item: object) -> object:
    """Normalize `item` for deduplication.

    On each request, clients move `cache_control` to the newest messages, and wrap plain text in a block to carry it.
    """
    if not isinstance(item, dict) or not isinstance(content := item.get("content"), list):
        return item
    blocks = [
        {key: value for key, value in block.items() if key != "cache_control"} if isinstance(block, dict) else block
        for block in content
    ]
    match blocks:
        case [{"type": "text", "text": text}]:
            return item | {"content": text}
    return item | {"content": blocks}


def _get_common_prefix_length(item_ids: list[str], base_ids: list[str]) -> int:
    """Compare by identity, which is sufficient for interned IDs."""
    pairs = enumerate(zip(item_ids, base_ids, strict=False))
    mismatch_indexes = (index for index, (item_id, base_id) in pairs if item_id is not base_id)
    return next(mismatch_indexes, min(len(item_ids), len(base_ids)))
