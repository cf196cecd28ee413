"""Small campaigns that cover most code paths, and an assertion that injected faults do not change their results."""

import asyncio

from dradar_operator.api.v1alpha1.conditions import ConditionType
from tests.support.simulation.assertions import assert_checksums_match
from tests.support.simulation.trial_node import HARMFUL_GUIDANCE, HELPFUL_GUIDANCE, WRONG_ANSWER, AttemptScenario
from tests.support.simulation.trial_simulation import SEPARATE_VERIFIER_TOML, TrialSimulation

# The values of these keys depend on timing and on the order of task creation.
_TIMING_DEPENDENT_KEYS = {"name", "uid", "call", "message"}
_expected_outcomes = {}


def start_sample_evaluation(simulation):
    simulation.add_tasks("shared")
    simulation.add_tasks("separate", toml=SEPARATE_VERIFIER_TOML)
    simulation.node.scenarios["solve/shared/*"] = [
        AttemptScenario(failure=(503, "overloaded")),
        AttemptScenario(answer=WRONG_ANSWER),
    ]
    simulation.start_campaign(concurrency=2, requestBudget=10)


def start_sample_evolution(simulation):
    simulation.add_tasks("a", "b", "c")
    simulation.node.proposals = {"1/1": HELPFUL_GUIDANCE, "2/1": HARMFUL_GUIDANCE}
    simulation.node.scenarios["judge/2/*"] = [AttemptScenario(reply="Both are fine."), AttemptScenario()]
    simulation.start_evolution(
        rounds=2, split={"pool": 2, "heldOut": 1}, coreset={"size": 1}, judgeOrder="candidate-first"
    )


async def assert_outcome_unchanged(start_campaign, faults=(), watch_delays=()):
    """Assert that the campaign's outcome is the same with `faults`, or with one operator per item of `watch_delays`."""
    if start_campaign not in _expected_outcomes:
        _expected_outcomes[start_campaign] = await _run_campaign(start_campaign)
    assert await _run_campaign(start_campaign, faults, watch_delays) == _expected_outcomes[start_campaign]


async def _run_campaign(start_campaign, faults=(), watch_delays=()):
    async with TrialSimulation.open() as simulation:
        simulation.faults += faults
        for delay in watch_delays:
            simulation.add_operator(delay)
        start_campaign(simulation)
        results = await simulation.wait_for_results()
        await asyncio.sleep(300)
        simulation.assert_no_duplicate_attempts()
        assert all(start.is_gated for start in simulation.node.agent_starts)
        assert (simulation.pods, [task.name for task in simulation.tasks if task.metadata.finalizers]) == ([], [])
        statuses = [body.get("status", {}) for _, body in simulation.api.history]
        assert len({status["plan"] for status in statuses if "plan" in status}) == 1
        for task in simulation.tasks:
            assert_checksums_match(simulation.get_evidence_directory(task))
        status = simulation.campaign.status
        return {
            "results": _normalize_results(results.to_json()),
            "starts": sorted((start.key, start.budget or 0) for start in simulation.get_agent_starts()),
            "status": (
                status.get_true_condition(ConditionType.COMPLETE).message,
                status.spent_usd,
                simulation.campaign.progress,
            ),
        }


def _normalize_results(value):
    if isinstance(value, dict):
        return {
            key: _normalize_results(item)
            for key, item in value.items()
            if not (key in _TIMING_DEPENDENT_KEYS or key.endswith("At"))
        }
    if isinstance(value, list):
        return list(map(_normalize_results, value))
    return round(value, 2) if isinstance(value, float) else value
