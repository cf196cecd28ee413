"""Selects the simulation for the tests of DRadarRun."""

import pytest


@pytest.fixture
def simulation(run_simulation):
    return run_simulation
