"""Terminal views of campaigns, tasks, logs, options and reports."""
