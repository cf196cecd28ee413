"""An agent that also serves as its own provider, and alternately times a stream with and without the gateway."""

import http.client
import json
import os
import socket
import statistics
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PORT = 29500
REQUEST_COUNT = 300
CHUNK_COUNT = 20
CHUNK_INTERVAL_SECONDS = 0.002
# About 50,000 tokens, as in the middle of a task.
HISTORY = [{"role": "user", "content": f"{number} " + "words " * 330} for number in range(100)]


class TimestampStreamHandler(BaseHTTPRequestHandler):
    """Streams a chat completion whose chunks carry the time at which they were sent."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
        for _ in range(CHUNK_COUNT):
            self._send_event({"sent": time.monotonic(), "choices": [{"index": 0, "delta": {"content": "word "}}]})
            time.sleep(CHUNK_INTERVAL_SECONDS)
        self._send_event({"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}})
        self._send_event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _send_event(self, data: object) -> None:
        event = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))


def time_stream(connection: http.client.HTTPConnection, key: str, body: bytes) -> tuple[float, list[float]]:
    """Return the time to the first chunk and the transit time of each chunk, in seconds."""
    start, first_chunk_seconds, delays = time.monotonic(), 0.0, []
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    connection.request("POST", "/v1/chat/completions", body, headers)
    for line in connection.getresponse():
        now = time.monotonic()
        if line.startswith(b'data: {"sent"'):
            first_chunk_seconds = first_chunk_seconds or now - start
            delays.append(now - json.loads(line[6:])["sent"])
    if len(delays) != CHUNK_COUNT:
        sys.exit(f"expected {CHUNK_COUNT} chunks, got {len(delays)}")
    return first_chunk_seconds, delays


def compute_added_ms(direct_seconds: list[float], gateway_seconds: list[float]) -> float:
    """Return the 99th percentile through the gateway minus the median without it."""
    return 1000 * (statistics.quantiles(gateway_seconds, n=100)[-1] - statistics.median(direct_seconds))


def main(gateway_url: str, key: str, model: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", PORT), TimestampStreamHandler)
    if os.fork() == 0:
        server.serve_forever()
    body = json.dumps({"model": model, "stream": True, "messages": HISTORY}).encode()
    connections = [http.client.HTTPConnection("127.0.0.1", port) for port in (PORT, urlsplit(gateway_url).port)]
    # Each of these has the samples of the direct connection, then those of the gateway connection.
    first_chunk_samples: list[list[float]] = [[], []]
    transit_samples: list[list[float]] = [[], []]
    for _ in range(REQUEST_COUNT):
        for index, connection in enumerate(connections):
            first_chunk_seconds, delays = time_stream(connection, key, body)
            first_chunk_samples[index].append(first_chunk_seconds)
            transit_samples[index] += delays
    metrics = {
        "gateway_first_byte_ms": compute_added_ms(*first_chunk_samples),
        "gateway_chunk_ms": compute_added_ms(*transit_samples),
    }
    print(json.dumps(metrics))


if __name__ == "__main__":
    main(*sys.argv[1:])
