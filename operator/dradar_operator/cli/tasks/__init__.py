"""Offline operations on task directories: `tasks check` and `tasks build`."""
