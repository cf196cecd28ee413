"""Writes a campaign's outputs to local directories: `evidence`, `export` and `guidance export`."""
