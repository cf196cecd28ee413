"""Clients of the Kubernetes API and of the operator's HTTP APIs. All requests use the user's own credentials."""
