"""The simulation's pytest fixtures. Each simulation fixture asserts the operator's invariants after the test."""

import importlib.util
import logging
import sys

import pytest

from fakes.service import serve_fakes
from tests.support.simulation.run_simulation import RunSimulation
from tests.support.simulation.trial_simulation import TrialSimulation


@pytest.fixture
async def fake_services(tmp_path, monkeypatch):
    async with serve_fakes() as services:
        # A single CA root loads much faster than the system's roots. The helper reads this variable too.
        (tmp_path / "ca.pem").write_text(services.ca_pem)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("no_proxy", "*")
        if importlib.util.find_spec("sniffio") is None:
            # httpcore tries this optional import for every lock. With this entry it fails without searching sys.path.
            monkeypatch.setitem(sys.modules, "sniffio", None)
        yield services


@pytest.fixture
async def run_simulation(fake_services, caplog):
    async with RunSimulation.open(fake_services) as simulation:
        yield simulation
    assert fake_services.state.violations == []
    _assert_invariants(simulation, caplog)


@pytest.fixture
async def trial_simulation(caplog):
    async with TrialSimulation.open() as simulation:
        yield simulation
    _assert_invariants(simulation, caplog)
    simulation.assert_no_duplicate_attempts()


def _assert_invariants(simulation, caplog):
    """Assert that each agent started behind its start gate, and that only an injected fault logged an error."""
    assert all(start.is_gated for start in simulation.node.agent_starts)
    if not simulation.faults:
        assert [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []
