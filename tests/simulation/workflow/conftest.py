"""Selects the simulation for the tests of DRadarEval and DRadarEvolution."""

import pytest


@pytest.fixture
def simulation(trial_simulation):
    return trial_simulation
