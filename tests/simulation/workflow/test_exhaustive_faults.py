"""The cases of `test_faults.py` without sampling, and with one fault per run so that no later restart can mask it."""

import asyncio
import itertools

import pytest

from tests.support.simulation.faults import FAULT_MODES, InjectedFault, RandomFaults
from tests.support.simulation.scenarios import assert_outcome_unchanged, start_sample_evaluation, start_sample_evolution
from tests.support.simulation.virtual_time import VirtualLoop

pytestmark = pytest.mark.thorough


def run_with_fault(start_campaign, fault):
    asyncio.run(assert_outcome_unchanged(start_campaign, faults=[fault]), loop_factory=VirtualLoop)


@pytest.mark.parametrize("fault_mode", FAULT_MODES)
@pytest.mark.parametrize("target", ["kube", "store", "sidecar"])
def test_evaluation_results_survive_single_fault_at_any_side_effect(target, fault_mode):
    for effect_index in itertools.count():
        fault = InjectedFault(target, skip_count=effect_index, **FAULT_MODES[fault_mode])
        run_with_fault(start_sample_evaluation, fault)
        if fault.triggered_label is None:
            break
    assert effect_index > 20


@pytest.mark.parametrize("fault_mode", FAULT_MODES)
def test_evolution_results_survive_fault_at_every_side_effect(fault_mode):
    run_with_fault(start_sample_evolution, faults := RandomFaults(**FAULT_MODES[fault_mode]))
    assert len(faults.triggered_labels) > 400
