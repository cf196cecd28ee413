"""Guidance: a directory of instructions, skills and scripts that an agent receives in addition to its task."""
