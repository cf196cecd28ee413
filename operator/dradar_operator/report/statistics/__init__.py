"""The figures of a report: metrics, ranks, significance tests and comparability."""
