"""Definitions that the controller shares with the processes in other Pods. Standard library only."""
