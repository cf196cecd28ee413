"""A TCP relay from the host's loopback into the node's isolated network.

A socket stays in the network namespace in which it was created. The relay inherits a socket that listens on the
host, and creates all other sockets in the node's namespace, so only inbound connections are possible.
"""

import socket
import sys
from contextlib import suppress
from threading import Thread

_BUFFER_BYTES = 2**18


def serve_forever(listener: socket.socket, target_port: int) -> None:
    """Relay each connection that `listener` accepts to `target_port` on the node's loopback."""
    while True:
        client, _ = listener.accept()
        Thread(target=_relay_connection, args=(client, target_port), daemon=True).start()


def _relay_connection(client: socket.socket, target_port: int) -> None:
    with suppress(OSError), client, socket.create_connection(("127.0.0.1", target_port)) as server:
        request_thread = Thread(target=_copy_stream, args=(client, server), daemon=True)
        request_thread.start()
        _copy_stream(server, client)
        request_thread.join()


def _copy_stream(source: socket.socket, destination: socket.socket) -> None:
    with suppress(OSError):
        destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(_BUFFER_BYTES):
            destination.sendall(chunk)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    listener_fd, node_port = map(int, sys.argv[1:])
    serve_forever(socket.socket(fileno=listener_fd), node_port)
