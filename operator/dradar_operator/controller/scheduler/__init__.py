"""Allocates agent slots within concurrency, quotas and provider rate limits."""
