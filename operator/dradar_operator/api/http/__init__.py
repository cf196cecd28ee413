"""The bodies of the operator's HTTP responses."""
