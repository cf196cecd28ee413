"""The DRadarRun campaign. `handler` connects it to the controller, and `executor` runs one task in its Pod."""
