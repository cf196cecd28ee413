"""Builds a campaign's manifest from a file, flags and prompts, and applies it: `run`, `eval` and `evolve`."""
