"""The egress proxy's Pod: Squid's init container and ACL helper. Standard library and `protocol` only."""
