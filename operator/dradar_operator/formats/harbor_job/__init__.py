"""Exports an evaluation as a Harbor job directory."""
