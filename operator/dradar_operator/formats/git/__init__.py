"""The Git repository in a task's workdir: removes history that reveals the fix, and captures the agent's changes."""
