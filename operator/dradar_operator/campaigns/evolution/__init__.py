"""DRadarEvolution: improves guidance from the agent's own trajectories, without labels, using the RHO method."""
