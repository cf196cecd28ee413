"""Reconciles a DRadarTask: its status, its Pod and its start gate."""
