"""The operator still uses the released call keys, job names and evidence paths, and continues released campaigns."""

# ruff: noqa: F811 (parameters name the imported fixtures)

import asyncio
import json

import pytest

from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from tests.golden.files import assert_contains, extract_evidence, read_json
from tests.golden.scenarios import (
    list_evidence_paths,
    record_sidecar_requests,
    start_digest_lookup,
    start_eval,
    start_eval_with_unprivileged_agent,
    start_evolution,
    start_failing_capture_with_progress,
    start_fetch,
    start_proxy_check,
    start_run,
    summarize_requests,
)
from tests.support.simulation.fixtures import fake_services, run_simulation, trial_simulation  # noqa: F401 (fixtures)

RESULT_PROSE_KEYS = {"decision"}


def get_call_keys(resources):
    return sorted(resource["spec"]["call"]["key"] for resource in resources if resource["kind"] == "DRadarTask")


def assert_released_names_are_used(kind, simulation, requests, tmp_path):
    assert_contains(summarize_requests(requests), read_json(f"sidecar/{kind}-request-keys.json"))
    expected_paths = list_evidence_paths(extract_evidence(f"{kind}-finished", tmp_path / "released"))
    assert expected_paths - list_evidence_paths(simulation.get_evidence_directory(simulation.campaign)) == set()


async def test_run_uses_released_job_names_and_evidence_paths(run_simulation, monkeypatch, tmp_path):
    requests = record_sidecar_requests(monkeypatch)
    start_run(run_simulation)
    await run_simulation.wait_until_idle()
    assert_released_names_are_used("run", run_simulation, requests, tmp_path)


@pytest.mark.parametrize(("kind", "start_campaign"), [("eval", start_eval), ("evolution", start_evolution)])
async def test_trials_use_released_call_keys_job_names_and_evidence_paths(
    trial_simulation, monkeypatch, tmp_path, kind, start_campaign
):
    requests = record_sidecar_requests(monkeypatch)
    start_campaign(trial_simulation)
    await trial_simulation.wait_for_results()
    await asyncio.sleep(60)
    assert get_call_keys(trial_simulation.api.list_objects("dradartasks")) == get_call_keys(
        read_json(f"resources/{kind}-finished.json")
    )
    assert_released_names_are_used(kind, trial_simulation, requests, tmp_path)


async def test_trial_with_unprivileged_agent_uses_released_job_names(trial_simulation, monkeypatch):
    requests = record_sidecar_requests(monkeypatch)
    start_eval_with_unprivileged_agent(trial_simulation)
    await trial_simulation.wait_for_results()
    assert_contains(summarize_requests(requests), read_json("sidecar/unprivileged-request-keys.json"))


async def test_run_uses_released_progress_and_rescue_names(run_simulation, monkeypatch):
    requests = record_sidecar_requests(monkeypatch)
    start_failing_capture_with_progress(run_simulation)
    await run_simulation.wait_until_idle()
    assert_contains(summarize_requests(requests), read_json("sidecar/progress-request-keys.json"))


@pytest.mark.parametrize(
    ("prefix", "start_campaign"),
    [("fetch", start_fetch), ("digests", start_digest_lookup), ("proxy-check", start_proxy_check)],
)
async def test_hashed_call_key_is_the_released_one(trial_simulation, monkeypatch, prefix, start_campaign):
    requests = record_sidecar_requests(monkeypatch)
    start_campaign(trial_simulation)
    await trial_simulation.wait_until(lambda: any(request.get("name") == prefix for request in requests))
    await asyncio.sleep(60)
    expected = read_json(f"call-keys/{prefix}.json")
    assert expected["key"] in get_call_keys(trial_simulation.api.list_objects("dradartasks"))
    assert_contains(summarize_requests(requests), expected["requestKeys"])


@pytest.mark.parametrize(("kind", "campaign_type"), [("eval", DRadarEval), ("evolution", DRadarEvolution)])
async def test_released_campaign_gives_the_same_results_without_new_tasks(trial_simulation, kind, campaign_type):
    """The campaign's status is the mid-run one, so the operator must replay the workflow from the finished tasks."""
    _, campaign, *_ = read_json(f"resources/{kind}-running.json")
    _, finished_campaign, *tasks = read_json(f"resources/{kind}-finished.json")
    results_file = extract_evidence(f"{kind}-finished", trial_simulation.evidence_root) / "results.json"
    expected_results = json.loads(results_file.read_bytes())
    results_file.unlink()
    trial_simulation.campaign_type = campaign_type
    trial_simulation.api.store_object(campaign_type.plural, campaign)
    for task in tasks:
        trial_simulation.api.store_object("dradartasks", task)
    await asyncio.sleep(3600)  # the virtual clock must be later than the stored timestamps
    trial_simulation.add_operator()
    await trial_simulation.wait_for_results()
    assert (get_call_keys(trial_simulation.api.list_objects("dradartasks")), trial_simulation.node.jobs) == (
        get_call_keys(tasks),
        [],
    )
    assert_contains(json.loads(results_file.read_bytes()), expected_results, RESULT_PROSE_KEYS)
    assert trial_simulation.campaign.to_json()["status"]["concluded"] == finished_campaign["status"]["concluded"]
