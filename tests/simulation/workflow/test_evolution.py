"""Tests of the evolution loop, with fake solvers that follow their guidance and a fake judge that reads changes."""

import asyncio

import pytest

from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.campaigns.evolution import prompts, sampling
from dradar_operator.formats.codex_history import session_tasks
from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE_ID
from dradar_operator.formats.guidance.prompt import GUIDANCE_DIR
from dradar_operator.formats.swebench.split import split_tasks
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.trial_node import (
    CORRECT_ANSWER,
    HARMFUL_GUIDANCE,
    HELPFUL_GUIDANCE,
    NEUTRAL_GUIDANCE,
    AttemptScenario,
)

INVALID_REPLY = AttemptScenario(reply="I prefer the first.")
SINGLE_JUDGE_ORDER = {"judgeOrder": "candidate-first"}
CORESET_ONE_OF_TWO = {"split": {"pool": 2, "heldOut": 0}, "coreset": {"size": 1}}
DPP_CORESET = {"size": 2, "method": "dpp"}


async def run_evolution(simulation, *proposals, **spec):
    """Run an evolution to completion, and assert that its status counts the calls that started an agent."""
    simulation.node.proposals |= {f"1/{sample}": line for sample, line in enumerate(proposals, 1)}
    simulation.start_evolution(candidates=len(proposals) or 1, **spec)
    results = await simulation.wait_for_results()
    started_keys = {start.key for start in simulation.get_agent_starts()} - {
        start.key for start in simulation.get_agent_starts("embed/*")
    }
    assert simulation.campaign.status.calls == simulation.campaign.status.expected_calls == len(started_keys)
    return results


def get_candidates(results):
    return results.lineage.rounds[0].candidates


def read_all_files(container):
    return b"".join(path.read_bytes() for path in container.root.rglob("*") if path.is_file())


async def test_helpful_candidate_is_accepted_without_labels_and_passes_held_out_task(simulation):
    simulation.add_tasks("a", "b")
    results = await run_evolution(
        simulation, HARMFUL_GUIDANCE, HELPFUL_GUIDANCE, NEUTRAL_GUIDANCE, split={"pool": 1, "heldOut": 1}
    )
    (pool,), (held_out,) = split_tasks("ab", 0, 1, 1)
    assert [candidate.task_scores for candidate in get_candidates(results)] == [{pool: -4}, {pool: 4}, {pool: 0}]
    assert simulation.campaign.status.guidance == results.lineage.best_guidance_id == get_candidates(results)[1].id
    assert [(trial.task, trial.arm, trial.verdict) for trial in results.trials] == [
        (held_out, "baseline", "Fail"),
        (held_out, "final", "Pass"),
    ]
    assert {start.budget for start in simulation.get_agent_starts("solve/*") + simulation.get_agent_starts("r*")} == {
        170
    }

    for task in simulation.tasks:
        (file,) = simulation.get_evidence_directory(task).glob("order-*")
        plan, is_graded = ExecutionPlan.model_validate_json(file.read_bytes()), task.spec.call.key.startswith("solve/")
        assert (plan.verifier is not None, task.status.score is not None) == (is_graded, is_graded)
        pod_content = read_all_files(simulation.node.pods[task.name].container)
        assert (f"hidden {CORRECT_ANSWER}".encode() in pod_content) == is_graded
        assert b"hidden solution" not in pod_content
    for judge in simulation.get_containers("judge/*"):
        assert not any(
            secret.encode() in read_all_files(judge)
            for secret in (HELPFUL_GUIDANCE, HARMFUL_GUIDANCE, results.lineage.best_guidance_id)
        )


async def test_unchanged_guidance_is_not_measured_twice(simulation):
    simulation.add_tasks("a", "b")
    results = await run_evolution(
        simulation, HARMFUL_GUIDANCE, NEUTRAL_GUIDANCE, split={"pool": 1, "heldOut": 1}, **SINGLE_JUDGE_ORDER
    )
    assert results.lineage.best_guidance_id == EMPTY_GUIDANCE_ID
    assert simulation.campaign.status.get_true_condition("Complete").reason == "GuidanceKept"
    assert [trial.arm for trial in results.trials] == ["baseline"]


async def test_duplicate_unchanged_and_unfinished_candidates_are_not_solved(simulation):
    simulation.node.scenarios = {
        "propose/1/1": [AttemptScenario(seconds=300)],
        "propose/1/4": [AttemptScenario(exit_code=1)],
    }
    results = await run_evolution(
        simulation, HELPFUL_GUIDANCE, HELPFUL_GUIDANCE, "", NEUTRAL_GUIDANCE, **SINGLE_JUDGE_ORDER
    )
    expected_reasons = [None, "It is the same as candidate 1.", "It changes nothing.", "Its optimiser did not finish."]
    assert [candidate.dropped for candidate in get_candidates(results)] == expected_reasons
    assert (len(simulation.get_agent_starts("re-solve/*")), simulation.campaign.status.accepted) == (1, 1)


@pytest.mark.parametrize(
    ("last_scenario", "scores", "accepted"), [(AttemptScenario(), [4, 4], 1), (INVALID_REPLY, [4, None], 0)]
)
async def test_invalid_verdict_is_retried_and_never_counts_as_tie(simulation, last_scenario, scores, accepted):
    simulation.node.scenarios["judge/*/ba"] = [
        INVALID_REPLY,
        AttemptScenario(reply='{"value": 11, "rationale": "Far better."}'),
        last_scenario,
    ]
    (candidate,) = get_candidates(await run_evolution(simulation, HELPFUL_GUIDANCE))
    assert [verdict.score for verdict in candidate.verdicts] == scores
    assert (len(simulation.get_agent_starts("judge/*/ba")), simulation.campaign.status.accepted) == (3, accepted)


@pytest.mark.parametrize(("spec", "scores"), [({}, {True: 2, False: -2}), (SINGLE_JUDGE_ORDER, {True: 2})])
async def test_position_bias_affects_only_single_judge_order(simulation, spec, scores):
    simulation.node.judge_bias = -2
    (candidate,) = get_candidates(await run_evolution(simulation, NEUTRAL_GUIDANCE, **spec))
    assert {verdict.candidate_first: verdict.score for verdict in candidate.verdicts} == scores
    assert simulation.campaign.status.accepted == (spec == SINGLE_JUDGE_ORDER)


async def test_second_round_uses_accepted_guidance_with_new_rollouts_and_budgets(simulation):
    simulation.node.proposals["2/1"] = NEUTRAL_GUIDANCE
    first, second = (await run_evolution(simulation, HELPFUL_GUIDANCE, rounds=2, **SINGLE_JUDGE_ORDER)).lineage.rounds
    assert (second.base, second.accepted, second.candidates[0].task_scores) == (first.accepted, None, {"parser": 0})
    assert [
        HELPFUL_GUIDANCE in container.read_text(f"{GUIDANCE_DIR}/README.md")
        for container in simulation.get_containers("rollout/*")
    ] == [False, True]
    assert [start.budget for start in simulation.get_agent_starts("rollout/*")] == [170, 170]


async def test_exhausted_budget_retains_partial_patch(simulation):
    simulation.node.scenarios["re-solve/*"] = [AttemptScenario(requests=500, exit_code=1)]
    (candidate,) = get_candidates(await run_evolution(simulation, HELPFUL_GUIDANCE, **SINGLE_JUDGE_ORDER))
    assert candidate.task_scores == {"parser": 4}
    assert "used up its model requests" in simulation.get_containers("judge/*")[0].read_text(
        f"{prompts.REVIEW_INPUT_DIR}/A/ending.md"
    )


async def test_task_without_valid_rollout_is_not_diagnosed_or_judged(simulation):
    simulation.add_tasks("a", "b")
    simulation.node.scenarios["rollout/1/a/*"] = [AttemptScenario(failure=(503, "overloaded"))]
    results = await run_evolution(
        simulation,
        HELPFUL_GUIDANCE,
        split={"pool": 2, "heldOut": 0},
        coreset={"tasks": ["a", "b"]},
        **SINGLE_JUDGE_ORDER,
    )
    assert get_candidates(results)[0].task_scores == {"b": 4}
    assert len(simulation.get_agent_starts("*/1/a") + simulation.get_agent_starts("*/1/a/*")) == 3


async def test_dpp_selects_difficult_dissimilar_tasks_and_excludes_unrated(simulation):
    simulation.add_tasks("parser-hard", "parser-easy", "network-easy", "network-hard")
    simulation.node.scenarios["rate/network-hard"] = [INVALID_REPLY]
    lineage = (await run_evolution(simulation, split={"pool": 4, "heldOut": 0}, coreset=DPP_CORESET)).lineage
    assert (lineage.coreset, list(lineage.left_out)) == (["parser-hard", "network-easy"], ["network-hard"])


async def test_resume_after_failed_embedding_reuses_probes(simulation):
    simulation.node.scenarios["embed/1"] = [INVALID_REPLY]
    simulation.add_tasks("a-hard", "b")
    simulation.start_evolution(**CORESET_ONE_OF_TWO)
    await simulation.wait_until_idle()
    assert get_stop_condition(simulation.campaign).reason == "EmbeddingFailed"
    await simulation.request_action("resume", simulation.campaign)
    assert (await simulation.wait_for_results()).lineage.coreset == ["a-hard"]
    assert len(simulation.get_agent_starts("probe/*")) == 2


async def test_random_coreset_depends_on_seed_and_needs_no_probe(simulation):
    simulation.add_tasks(*"abcdef")
    lineage = (await run_evolution(simulation, split={"seed": 5, "pool": 4, "heldOut": 0})).lineage
    assert lineage.coreset == sampling.sample_random(split_tasks("abcdef", 5, 4, 0)[0], 1, 5)
    assert simulation.get_agent_starts("probe/*") == []


async def test_preselected_coreset_is_not_held_out(simulation):
    simulation.add_tasks("a", "b")
    (other,), (preselected,) = split_tasks("ab", 0, 1, 1)
    results = await run_evolution(simulation, split={"pool": 1, "heldOut": 1}, coreset={"tasks": [preselected]})
    assert (results.lineage.coreset, [trial.task for trial in results.trials]) == ([preselected], [other])


async def test_task_with_failed_preflight_gets_no_agent(simulation):
    simulation.add_tasks("a", "b", "c")
    simulation.node.scenarios["preflight/[ac]"] = [AttemptScenario(preflight_error="The fix commit can be read.")]
    simulation.start_evolution(split={"pool": 2, "heldOut": 1}, coreset={"tasks": ["a", "b"]})
    results = await simulation.wait_for_results()
    assert (results.lineage.coreset, results.lineage.preflights) == (["b"], 1)
    assert "The fix commit can be read." in results.lineage.left_out["a"]
    assert ([trial.verdict for trial in results.trials], simulation.get_agent_starts("*/[ac]/*")) == (["Invalid"], [])


async def test_evolution_halts_without_agents_when_all_preflights_fail(simulation):
    simulation.node.scenarios["preflight/*"] = [AttemptScenario(preflight_error="The fix commit can be read.")]
    simulation.start_evolution()
    await simulation.wait_until_idle()
    assert (get_stop_condition(simulation.campaign).reason, simulation.get_agent_starts()) == ("NoCoreset", [])


async def test_imported_session_replaces_probe_and_first_rollout_of_initial_guidance(simulation):
    simulation.add_tasks("b")
    simulation.add_tasks("a-hard", files={session_tasks.TRAJECTORY_FILE: "What I did last week.\r\n"})
    await run_evolution(simulation, HELPFUL_GUIDANCE, rollouts=2, rounds=2, **CORESET_ONE_OF_TWO, **SINGLE_JUDGE_ORDER)
    assert sorted(
        start.key for start in simulation.get_agent_starts("rollout/*") + simulation.get_agent_starts("probe/*")
    ) == ["probe/b", "rollout/1/a-hard/2", "rollout/2/a-hard/1", "rollout/2/a-hard/2"]
    assert "last week" in simulation.get_containers("diagnose/1/*")[0].read_text(
        f"{prompts.REVIEW_INPUT_DIR}/attempt-1/trajectory.md"
    )
    assert "last week" in simulation.get_containers("judge/1/*")[0].read_text(
        f"{prompts.REVIEW_INPUT_DIR}/B/trajectory.md"
    )


async def test_slow_rollout_does_not_delay_other_diagnosis(simulation):
    simulation.add_tasks("a", "b")
    simulation.node.scenarios["rollout/1/a/*"] = [AttemptScenario(seconds=600)]
    await run_evolution(simulation, split={"pool": 2, "heldOut": 0}, coreset={"tasks": ["a", "b"]})
    assert simulation.get_agent_starts("diagnose/1/b")[0].start_time < 60


async def test_successful_preflights_do_not_reset_circuit_breaker(simulation):
    simulation.add_tasks(*"abcdefghijklmnop")
    simulation.node.get_default_scenario = lambda _key: AttemptScenario(seconds=4, failure=(503, "overloaded"))
    simulation.start_evolution(split={"pool": 16, "heldOut": 0}, coreset=DPP_CORESET, concurrency=1)
    await simulation.wait_until_idle()
    assert get_stop_condition(simulation.campaign).reason == "RepeatedFailure"
    assert len(simulation.get_agent_starts()) == 2


async def test_resume_in_second_round_repeats_only_interrupted_call(simulation):
    simulation.node.proposals["1/1"] = HELPFUL_GUIDANCE
    simulation.node.scenarios["rollout/2/*"] = [AttemptScenario(seconds=3600), AttemptScenario()]
    simulation.start_evolution(rounds=2, **SINGLE_JUDGE_ORDER)
    await asyncio.sleep(600)
    await simulation.request_action("stop", simulation.campaign)
    await simulation.restart_operator()
    assert (
        (await simulation.get_results()).lineage.best_guidance_id
        == simulation.campaign.status.guidance
        != EMPTY_GUIDANCE_ID
    )
    await simulation.request_action("resume", simulation.campaign)
    assert [start.budget for start in simulation.get_agent_starts("rollout/*")] == [170, 170, 168]
    assert simulation.campaign.status.state == "Complete"
    assert simulation.campaign.status.calls == 8
    assert len(simulation.get_agent_starts()) == 9


async def test_replay_does_not_regress_status_step(simulation):
    simulation.start_evolution()
    await simulation.wait_until_running(1)
    history_length = len(simulation.api.history)
    await simulation.restart_operator()
    await simulation.wait_for_results()
    assert "Coreset" not in [body.get("status", {}).get("step") for _, body in simulation.api.history[history_length:]]


async def test_suspended_evolution_creates_no_preflight(simulation):
    simulation.start_evolution(suspend=True)
    await asyncio.sleep(600)
    assert (simulation.campaign.status.plan is not None, simulation.tasks) == (True, [])


async def test_completion_reason_is_nothing_judged_without_valid_verdict(simulation):
    simulation.node.scenarios["judge/*"] = [AttemptScenario(reply="I cannot say.")]
    simulation.start_evolution()
    await simulation.wait_for_results()
    assert simulation.campaign.status.get_true_condition("Complete").reason == "NothingJudged"
