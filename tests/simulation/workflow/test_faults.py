"""Tests that crashes, errors and concurrent operators neither repeat nor lose a call of a workflow."""

import asyncio

import pytest

from tests.support.simulation.faults import FAULT_MODES, InjectedFault, RandomFaults
from tests.support.simulation.scenarios import assert_outcome_unchanged, start_sample_evaluation, start_sample_evolution


@pytest.mark.parametrize("fault_mode", FAULT_MODES)
async def test_evaluation_results_survive_fault_at_every_side_effect(fault_mode):
    faults = RandomFaults(**FAULT_MODES[fault_mode])
    await assert_outcome_unchanged(start_sample_evaluation, faults=[faults])
    assert len(faults.triggered_labels) > 100


@pytest.mark.parametrize(("seed", "fault_mode"), list(enumerate(FAULT_MODES)))
async def test_evolution_results_survive_random_faults(seed, fault_mode):
    faults = RandomFaults(**FAULT_MODES[fault_mode], probability=0.05, seed=seed)
    await assert_outcome_unchanged(start_sample_evolution, faults=[faults])
    assert len(faults.triggered_labels) > 15


@pytest.mark.parametrize(
    ("start_campaign", "watch_delays"),
    [
        (start_sample_evaluation, (0.05, 0.05)),
        (start_sample_evaluation, (3, 0.2)),
        (start_sample_evolution, (0.01, 0.7)),
    ],
)
async def test_concurrent_operators_share_plan_and_run_each_call_once(start_campaign, watch_delays):
    await assert_outcome_unchanged(start_campaign, watch_delays=watch_delays)


async def test_pod_lost_before_start_gate_during_downtime_costs_no_attempt(simulation):
    simulation.restart_delay_seconds = 600
    simulation.faults.append(fault := InjectedFault("sidecar", "run version", is_after_effect=True))
    simulation.start_campaign(requestBudget=5)
    await asyncio.sleep(60)
    assert fault.triggered_label
    simulation.remove_pod()
    (trial,) = (await simulation.wait_for_results()).trials
    assert trial.verdict == "Pass"
    assert len(trial.attempts) == 1
    assert [start.budget for start in simulation.get_agent_starts()] == [5]
