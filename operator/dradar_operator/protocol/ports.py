"""The sidecar's ports on a task Pod's loopback interface.

Both are below the ephemeral range, and neither is the default port of a service that a task is likely to run.
"""

GATEWAY_PORT = 29411
RELAY_PORT = 29412
