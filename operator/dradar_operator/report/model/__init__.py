"""The inputs of a report: file readers, and the per-arm results that they produce."""
