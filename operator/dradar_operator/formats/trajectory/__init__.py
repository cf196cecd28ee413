"""Trajectories: an agent's messages and tool calls, normalized across harnesses and provider APIs."""
