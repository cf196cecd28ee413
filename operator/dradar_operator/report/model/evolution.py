"""The arm names and the score range in an evolution's results."""

BASELINE_ARM = "baseline"
"""The held-out arm that runs with the initial guidance."""
FINAL_ARM = "final"
"""The held-out arm that runs with the last accepted guidance."""
MAX_JUDGE_SCORE = 10
"""The judge scores a candidate from -MAX_JUDGE_SCORE to MAX_JUDGE_SCORE."""
