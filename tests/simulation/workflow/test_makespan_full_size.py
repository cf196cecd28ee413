"""Tests of the makespan at RHO's default size and concurrency 8, in virtual time. Pass -s to print the metrics."""

import pytest

from tests.support.simulation.makespan import measure_makespan

pytestmark = pytest.mark.thorough

DEFAULTS = {"pool": 100, "held_out": 100, "slot_count": 8, "rollouts": 3, "candidates": 3}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["dpp", "random"])
async def test_default_evolution_makespan_is_below_barrier_schedule(simulation, method, seed):
    metrics = await measure_makespan(simulation, seed, coreset={"size": 10, "method": method}, **DEFAULTS)
    minutes = (f"{name} {seconds / 60:.0f}" for name, seconds in metrics._asdict().items() if name != "call_count")
    print(f"\n{method}, seed {seed}, {metrics.call_count} calls, in minutes: {', '.join(minutes)}")
    assert metrics.makespan_lower_bound < metrics.makespan < metrics.barrier_makespan
    assert metrics.loop_seconds < 1.1 * metrics.barrier_loop_seconds
