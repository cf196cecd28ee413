"""Tests of what a run reports and retains after its tasks halt."""

from datetime import timedelta

from dradar_operator.api.v1alpha1.conditions import ConditionType
from tests.support.simulation.run_node import AgentScenario


async def test_exhausted_library_without_started_agent_claims_no_scores(simulation):
    simulation.dradar.update_settings(selection="least_graded", available={"deepswe": 1})
    simulation.node.command_results["check-image"] = (1, "no Python")
    simulation.start_campaign()
    await simulation.wait_until(lambda: simulation.campaign.status.state == "Complete")
    message = simulation.campaign.status.get_true_condition(ConditionType.COMPLETE).message
    assert "No agent started" in message
    assert "have a score" not in message


async def test_pod_with_unconfirmed_exit_is_retained_for_a_day(simulation):
    simulation.node.agent = AgentScenario(seconds=99, survives_kill=True)
    status = (await simulation.run_campaign(timeLimitSeconds=60)).status
    halted = status.get_true_condition(ConditionType.HALTED)
    assert halted.reason == "ExitUnconfirmed"
    assert abs(status.pod_kept_until - halted.last_transition_time - timedelta(hours=24)) < timedelta(minutes=1)
