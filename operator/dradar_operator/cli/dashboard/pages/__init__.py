"""The content of each dashboard page, built with htpy."""
