"""Converts a user's recorded Codex sessions into Harbor tasks."""
