"""The task container's forward proxy. It relays requests to the egress proxy, which enforces the policy."""
