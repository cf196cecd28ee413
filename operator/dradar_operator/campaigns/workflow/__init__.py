"""Replayable workflows, on which DRadarEval and DRadarEvolution are built."""
