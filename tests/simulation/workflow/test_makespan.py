"""Tests of the makespan of a small evolution, which has no barriers between stages."""

from tests.support.simulation.makespan import measure_makespan
from tests.support.simulation.trial_node import HELPFUL_GUIDANCE, AttemptScenario


async def test_makespan_is_below_barrier_schedule_and_backfill_barely_delays_loop(simulation):
    metrics = await measure_makespan(
        simulation, 0, pool=4, held_out=8, slot_count=4, coreset={"size": 3}, rollouts=2, candidates=2
    )
    assert metrics.makespan_lower_bound < metrics.makespan < 0.9 * metrics.barrier_makespan
    assert metrics.loop_seconds < 1.25 * metrics.barrier_loop_seconds


async def test_baseline_backfills_idle_slots_without_blocking_loop_calls(simulation):
    simulation.add_tasks(*"abcdef")
    simulation.node.proposals["1/1"] = HELPFUL_GUIDANCE
    simulation.node.scenarios["solve/*"] = [AttemptScenario(seconds=600)]
    simulation.start_evolution(split={"pool": 1, "heldOut": 5}, concurrency=3, judgeOrder="candidate-first")
    await simulation.wait_for_results()
    assert simulation.get_agent_starts("solve/*")[0].start_time < 20
    assert simulation.get_agent_starts("judge/*")[0].start_time < 600
