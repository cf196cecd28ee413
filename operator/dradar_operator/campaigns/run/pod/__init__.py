"""The steps that run in a task's Pod, before and after the agent."""
