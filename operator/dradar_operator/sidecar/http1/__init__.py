"""HTTP/1.1 on non-blocking sockets, for the gateway and the relay."""
