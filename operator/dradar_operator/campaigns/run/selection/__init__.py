"""Selects a run's next task: requests recommendations, skips repeats and runs the preflight."""
