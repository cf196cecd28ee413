"""Measures an evolution's makespan, and computes that of the same calls with RHO's barriers between stages."""

import heapq
import math
import random
from typing import NamedTuple

from tests.support.simulation.trial_node import HARMFUL_GUIDANCE, HELPFUL_GUIDANCE, NEUTRAL_GUIDANCE, AttemptScenario
from tests.support.simulation.virtual_time import EPOCH

STAGES = ("probe", "rate", "embed", "rollout", "diagnose", "propose", "re-solve", "judge", "baseline", "final")
_MEDIAN_SECONDS = {"rate": 20, "embed": 20, "diagnose": 180, "propose": 300, "judge": 120}
_SOLVE_SECONDS = 600


class MakespanMetrics(NamedTuple):
    call_count: int
    makespan: float
    barrier_makespan: float
    """Excludes Pod start-up, preflights and grading, all of which `makespan` includes."""
    makespan_lower_bound: float
    loop_seconds: float
    """The time until the last verdict."""
    barrier_loop_seconds: float


def sample_duration(key, seed):
    """Return a log-normal duration. Half of a solver's variance comes from its task, and half from the call."""
    role, *key_parts = key.split("/")
    call_noise = random.Random(f"{seed} {key}").gauss(0, 0.5)
    if role in _MEDIAN_SECONDS:
        return _MEDIAN_SECONDS[role] * math.exp(call_noise)
    task = next(part for part in key_parts if part.startswith("task-"))
    return min(7000, _SOLVE_SECONDS * math.exp(call_noise + random.Random(f"{seed} {task}").gauss(0, 0.5)))


async def measure_makespan(simulation, seed, *, pool, held_out, slot_count, **spec):
    simulation.add_tasks(*(f"task-{number}" for number in range(pool + held_out)))
    simulation.node.get_default_scenario = lambda key: AttemptScenario(seconds=sample_duration(key, seed))
    simulation.node.proposals = {"1/1": HELPFUL_GUIDANCE, "1/2": HARMFUL_GUIDANCE, "1/3": NEUTRAL_GUIDANCE}
    simulation.start_evolution(split={"pool": pool, "heldOut": held_out}, concurrency=slot_count, **spec)
    await simulation.wait_for_results()
    stage_seconds = [
        _compute_list_schedule_length(
            [start.seconds for start in simulation.get_agent_starts() if _get_stage(start) == name], slot_count
        )
        for name in STAGES
    ]
    return MakespanMetrics(
        call_count=len(simulation.get_agent_starts()),
        makespan=(
            simulation.campaign.status.get_true_condition("Complete").last_transition_time - EPOCH
        ).total_seconds(),
        barrier_makespan=sum(stage_seconds),
        makespan_lower_bound=sum(start.seconds for start in simulation.get_agent_starts()) / slot_count,
        loop_seconds=max(start.start_time + start.seconds for start in simulation.get_agent_starts("judge/*")),
        barrier_loop_seconds=sum(stage_seconds[:-2]),
    )


def _get_stage(start):
    role, *key_parts = start.key.split("/")
    return key_parts[1] if role == "solve" else role


def _compute_list_schedule_length(durations, slot_count):
    slot_free_times = [0.0] * slot_count
    for seconds in durations:
        heapq.heapreplace(slot_free_times, slot_free_times[0] + seconds)
    return max(slot_free_times)
