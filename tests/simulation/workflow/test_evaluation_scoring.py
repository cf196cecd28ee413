"""Tests of attempt validity, retries, request budgets and spending caps in an evaluation."""

import asyncio
import json

import pytest

from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.trial_node import CORRECT_ANSWER, WRONG_ANSWER, AttemptScenario
from tests.support.simulation.trial_simulation import MODEL, SEPARATE_VERIFIER_TOML

OUTAGE = AttemptScenario(failure=(503, "overloaded"), answer=WRONG_ANSWER, exit_code=1)


def get_verdict_counts(simulation):
    status = simulation.campaign.status
    return status.passed, status.failed, status.invalid


def get_reasons(attempts):
    return [attempt.reason for attempt in attempts]


async def run_single_trial(simulation, **spec):
    simulation.start_campaign(**spec)
    (trial,) = (await simulation.wait_for_results()).trials
    return trial


async def test_first_valid_attempt_is_final(simulation):
    simulation.node.scenarios["solve/*"] = [AttemptScenario(answer=WRONG_ANSWER), AttemptScenario()]
    trial = await run_single_trial(simulation)
    assert trial.verdict == "Fail"
    assert get_reasons(trial.attempts) == ["Failed"]
    assert get_verdict_counts(simulation) == (0, 1, 0)


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [
        (OUTAGE, "ModelUnavailable"),
        (AttemptScenario(failure=(429, "rate_limit_error")), "ModelThrottled"),
        (AttemptScenario(requests=0), "ModelUnused"),
        (AttemptScenario(answer=WRONG_ANSWER, proxy_failure_phase="agent"), "EgressProxyFailed"),
    ],
)
async def test_infrastructure_fault_is_retried_twice_and_never_scored_as_failure(simulation, scenario, reason):
    simulation.node.scenarios["solve/*"] = [scenario]
    trial = await run_single_trial(simulation, egress={"mode": "allow-list", "allowedHosts": ["packages.example"]})
    assert trial.verdict == "Invalid"
    assert get_reasons(trial.attempts) == [reason] * 3
    assert get_verdict_counts(simulation) == (0, 0, 1)
    assert simulation.campaign.status.mean_score is None


async def test_transient_outage_is_retried_and_its_cost_is_counted(simulation):
    simulation.node.scenarios["solve/*"] = [OUTAGE, AttemptScenario()]
    trial = await run_single_trial(simulation)
    assert (trial.verdict, get_reasons(trial.attempts)) == ("Pass", ["ModelUnavailable", "Passed"])
    assert simulation.campaign.status.spent_usd == 4


async def test_persistent_outage_trips_circuit_breaker(simulation):
    simulation.add_tasks(*"abcdef")
    simulation.node.scenarios["solve/*"] = [OUTAGE]
    await simulation.run_campaign()
    assert get_stop_condition(simulation.campaign).reason == "RepeatedFailure"
    assert len(simulation.get_agent_starts()) == 2
    assert get_verdict_counts(simulation) == (0, 0, 0)


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ((401, "invalid_api_key"), "LoginRejected"),
        ((429, "insufficient_quota"), "QuotaExhausted"),
        ((404, "model_not_found"), "ModelUnknown"),
    ],
)
async def test_fatal_provider_error_halts_campaign_after_first_agent(simulation, failure, reason):
    simulation.add_tasks("a", "b")
    simulation.node.scenarios["solve/a/*"] = [
        AttemptScenario(requests=0, failure=failure, exit_code=1),
        AttemptScenario(),
    ]
    await simulation.run_campaign()
    assert get_stop_condition(simulation.campaign).reason == reason
    assert len(simulation.get_agent_starts()) == 1
    assert get_verdict_counts(simulation) == (0, 0, 0)
    await simulation.request_action("resume", simulation.campaign)
    assert get_verdict_counts(simulation) == (2, 0, 0)


async def test_timed_out_agent_is_graded(simulation):
    simulation.node.scenarios["solve/*"] = [AttemptScenario(seconds=900)]
    trial = await run_single_trial(simulation, timeLimitSeconds=60)
    assert (trial.verdict, trial.scored_attempt.agent.outcome) == ("Pass", "TimedOut")


async def test_retries_share_request_budget_across_restart(simulation):
    simulation.node.scenarios["solve/*"] = [OUTAGE]
    simulation.start_campaign(requestBudget=10)
    await simulation.wait_until(lambda: simulation.campaign.status.halted)
    await simulation.restart_operator()
    await simulation.wait_for_results()
    assert [start.budget for start in simulation.get_agent_starts()] == [10, 7, 4]


async def test_attempt_is_not_retried_with_exhausted_budget(simulation):
    simulation.node.scenarios["solve/*"] = [OUTAGE]
    assert (await run_single_trial(simulation, requestBudget=3)).verdict == "Invalid"
    assert len(simulation.get_agent_starts()) == 1


@pytest.mark.parametrize(("budget", "verdict", "agent_count"), [(10, "Invalid", 1), (None, "Pass", 2)])
async def test_usage_lost_with_pod_counts_as_entire_budget(simulation, budget, verdict, agent_count):
    simulation.start_campaign(requestBudget=budget)
    await simulation.wait_until_running(1)
    simulation.remove_pod()
    (trial,) = (await simulation.wait_for_results()).trials
    assert trial.verdict == verdict
    assert len(simulation.get_agent_starts()) == agent_count
    assert trial.attempts[0].record.cost_usd is None


@pytest.mark.parametrize(("answer", "verdict"), [(CORRECT_ANSWER, "Pass"), (WRONG_ANSWER, "Fail")])
async def test_exhausted_budget_grades_partial_work(simulation, answer, verdict):
    simulation.node.scenarios["solve/*"] = [AttemptScenario(requests=50, exit_code=1, answer=answer)]
    trial = await run_single_trial(simulation, requestBudget=5)
    assert (trial.verdict, [attempt.record.usage.requests for attempt in trial.attempts]) == (verdict, [5])


@pytest.mark.parametrize(("reward", "reason"), [("", "RewardMissing"), ("NaN", "RewardUnreadable")])
async def test_shared_verifier_failure_starts_no_second_agent(simulation, reward, reason):
    simulation.node.scenarios["solve/*"] = [AttemptScenario(reward=reward), AttemptScenario()]
    trial = await run_single_trial(simulation)
    assert (trial.verdict, get_reasons(trial.attempts)) == ("Invalid", [reason])


async def test_reward_file_written_by_agent_is_ignored(simulation):
    simulation.node.image_files["/logs/verifier/reward.txt"] = b"1"
    simulation.node.scenarios["solve/*"] = [AttemptScenario(reward="")]
    assert (await run_single_trial(simulation)).verdict == "Invalid"


@pytest.mark.parametrize(
    ("last_scenario", "verdict"), [(AttemptScenario(), "Pass"), (AttemptScenario(reward=""), "Invalid")]
)
async def test_separate_verifier_failure_regrades_same_artifacts(simulation, last_scenario, verdict):
    simulation.add_tasks("a", toml=SEPARATE_VERIFIER_TOML)
    simulation.node.scenarios["grade-*"] = [AttemptScenario(reward=""), AttemptScenario(reward="?"), last_scenario]
    trial = await run_single_trial(simulation)
    assert (trial.verdict, len(simulation.get_agent_starts())) == (verdict, 1)
    assert [container.read_text("/app/answer") for container in simulation.get_containers("grade-*")] == [
        CORRECT_ANSWER
    ] * 3
    assert simulation.get_containers("solve/*")[0].read_text("/tests/expected") == ""


@pytest.mark.parametrize(("reward", "expected"), [("0", (1, 1, 0)), ("", (2, 0, 0))])
async def test_regrade_starts_no_agent_and_replaces_score_only_if_valid(simulation, reward, expected):
    simulation.add_tasks("shared")
    simulation.add_tasks("separate", toml=SEPARATE_VERIFIER_TOML)
    simulation.node.scenarios["grade-1/*"] = [AttemptScenario(reward=reward)]
    await simulation.run_campaign()
    assert get_verdict_counts(simulation) == (2, 0, 0)
    await simulation.request_action("regrade", simulation.campaign)
    assert get_verdict_counts(simulation) == expected
    assert len(simulation.get_agent_starts()) == 2
    assert (await simulation.wait_for_results()).regrades == 1


async def test_raising_repeats_after_task_deletion_runs_only_new_trials(simulation):
    simulation.delete_resource(await simulation.run_campaign())
    await simulation.restart_operator()
    simulation.patch_spec(repeats=2)
    assert [trial.verdict for trial in (await simulation.wait_for_results()).trials] == ["Pass", "Pass"]
    assert [start.key for start in simulation.get_agent_starts()] == ["solve/parser/codex/1", "solve/parser/codex/2"]
    assert (get_verdict_counts(simulation), simulation.campaign.status.spent_usd) == ((2, 0, 0), 4)


async def test_raising_repeats_does_not_restart_running_agent(simulation):
    simulation.start_campaign(concurrency=2)
    await simulation.wait_until_running(1)
    simulation.patch_spec(repeats=2)
    await simulation.wait_for_results()
    assert (get_verdict_counts(simulation), len(simulation.get_agent_starts())) == ((2, 0, 0), 2)


async def test_spending_cap_blocks_new_agents_until_raised(simulation):
    await simulation.run_campaign(repeats=4, spendingCapUsd=3)
    await asyncio.sleep(600)
    assert get_stop_condition(simulation.campaign).reason == "SpendingCap"
    assert len(simulation.get_agent_starts()) == 2
    assert simulation.pods == []
    simulation.patch_spec(spendingCapUsd=8)
    await simulation.wait_for_results()
    assert get_verdict_counts(simulation) == (4, 0, 0)


async def test_unreported_usage_halts_campaign_with_spending_cap(simulation):
    simulation.node.scenarios["solve/*"] = [AttemptScenario(metered=False)]
    await simulation.run_campaign(repeats=3, spendingCapUsd=100)
    assert get_stop_condition(simulation.campaign).reason == "UsageUnreported"
    assert len(simulation.get_agent_starts()) == 1
    assert get_verdict_counts(simulation) == (1, 0, 0)
    assert simulation.campaign.status.spent_usd is None


@pytest.mark.parametrize("extra_spec", [{}, {"spendingCapUsd": 5}])
async def test_missing_prices_block_campaign_before_any_task(simulation, extra_spec):
    await simulation.run_campaign(models=[MODEL | {"prices": None, "unpriced": bool(extra_spec)}], **extra_spec)
    assert (get_stop_condition(simulation.campaign).reason, simulation.tasks) == ("PricesMissing", [])
    simulation.patch_spec(models=[MODEL])
    await simulation.wait_for_results()
    assert get_verdict_counts(simulation) == (1, 0, 0)


async def test_failed_retry_with_reduced_budget_is_invalid(simulation):
    simulation.node.scenarios["solve/*"] = [
        AttemptScenario(requests=3, failure=OUTAGE.failure),
        AttemptScenario(requests=9, answer=WRONG_ANSWER),
    ]
    trial = await run_single_trial(simulation, requestBudget=5)
    assert (trial.verdict, get_reasons(trial.attempts)) == ("Invalid", ["ModelUnavailable", "BudgetCutShort"])


async def test_agent_that_signals_own_container_is_not_retried(simulation):
    simulation.node.scenarios["solve/*"] = [
        AttemptScenario(end_reason="Evicted", exit_code=143, answer=WRONG_ANSWER),
        AttemptScenario(),
    ]
    trial = await run_single_trial(simulation)
    assert (trial.verdict, [attempt.agent.outcome for attempt in trial.attempts]) == ("Fail", ["Failed"])


@pytest.mark.parametrize(("answer", "verdict"), [(CORRECT_ANSWER, "Pass"), (WRONG_ANSWER, "Invalid")])
async def test_proxy_outage_invalidates_only_failing_trial_with_separate_verifier(simulation, answer, verdict):
    simulation.add_tasks("parser", toml=SEPARATE_VERIFIER_TOML)
    simulation.node.scenarios["solve/*"] = [AttemptScenario(answer=answer, proxy_failure_phase="agent")]
    trial = await run_single_trial(simulation, egress={"mode": "allow-list", "allowedHosts": ["packages.example"]})
    assert (trial.verdict, len(trial.attempts)) == (verdict, 1)


async def test_campaign_at_spending_cap_stores_partial_results(simulation):
    simulation.start_campaign(repeats=2, spendingCapUsd=1)
    await simulation.wait_until_idle()
    stored = json.loads((simulation.get_evidence_directory(simulation.campaign) / "results.json").read_bytes())
    assert (stored["complete"], [trial["verdict"] for trial in stored["trials"]]) == (False, ["Pass", "Pending"])
