"""Job execution in the task container, and storage of the jobs' state and output."""
