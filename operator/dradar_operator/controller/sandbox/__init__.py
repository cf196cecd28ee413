"""The controller's side of a task Pod: sidecar connections, the RPC client and the agent runner."""
