"""Tests of the steps before a run creates a Pod: the preflight, recommendations and the contract check."""

import asyncio
import json

import pytest

from fakes.canonical import compute_sha256
from fakes.catalog import SKILL
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.faults import InjectedFault


def get_preflight_condition(simulation):
    """Assert that the run has no task or Pod, and return its Halted or Blocked condition."""
    assert (simulation.tasks, simulation.pods) == ([], [])
    return get_stop_condition(simulation.campaign)


async def test_skill_is_verified_once_before_options_request(simulation):
    await simulation.run_campaign(total=3)
    assert simulation.dradar.request_routes[:4] == ["skill", "skill_manifest", "options", "recommendation"]
    assert [simulation.count_requests(route) for route in ("skill", "helper", "recommendation")] == [1, 3, 3]
    skill = simulation.campaign.status.skill
    assert (skill.sha256, skill.size_bytes, skill.source_commit) == (
        compute_sha256(SKILL),
        len(SKILL),
        compute_sha256(SKILL)[:40],
    )


@pytest.mark.parametrize(
    ("settings", "spec", "reason", "message_part"),
    [
        ({"broken_skill_digest": True}, {}, "SkillUnverified", "manifest"),
        ({"new_work_enabled": False}, {}, "NewWorkDisabled", "deepswe"),
        ({"new_work_enabled": False, "api_variant": "nested"}, {}, "NewWorkDisabled", "deepswe"),
        ({"available": {"deepswe": 0}}, {}, "LibraryUnavailable", "0 of 15"),
        ({}, {"model": "gpt-0"}, "UnknownModel", "gpt-5.5"),
    ],
)
async def test_failed_preflight_requests_no_recommendation(simulation, settings, spec, reason, message_part):
    simulation.dradar.update_settings(**settings)
    await simulation.run_campaign(**spec)
    assert (get_preflight_condition(simulation).reason, simulation.count_requests("recommendation")) == (reason, 0)
    assert message_part in get_preflight_condition(simulation).message


@pytest.mark.parametrize("route", ["skill", "skill_manifest", "options"])
@pytest.mark.parametrize("fault", [{"status": 404}, {"status": 410}, {"action": "html"}])
async def test_missing_benchmark_is_not_reported_as_network_error(simulation, route, fault):
    simulation.fail_route(route, **fault)
    await simulation.run_campaign()
    assert get_preflight_condition(simulation).reason == "BenchmarkNotOffered"
    assert "network" not in get_preflight_condition(simulation).message


@pytest.mark.parametrize("is_implemented", [True, False])
async def test_changed_skill_digest_warns_without_halting(simulation, monkeypatch, is_implemented):
    if is_implemented:
        monkeypatch.setattr("dradar_operator.campaigns.run.service.skill.IMPLEMENTED_SHA256", compute_sha256(SKILL))
    await simulation.run_campaign(total=2)
    messages = [
        event["message"] for event in simulation.api.list_objects("events") if event["reason"] == "SkillChanged"
    ]
    warning = simulation.campaign.status.skill.warning
    assert (simulation.campaign.status.scored, warning is None) == (2, is_implemented)
    assert messages == ([] if is_implemented else [warning])


async def test_corrected_spec_clears_halt(simulation):
    await simulation.run_campaign(model="gpt-0")
    simulation.patch_spec(model="gpt-5.5", effort="low")
    task = await simulation.wait_until_idle()
    assert (task.spec.model, task.spec.effort, task.status.score) == ("gpt-5.5", "low", 1)


async def test_partially_available_library_is_used_and_reported(simulation):
    simulation.dradar.update_settings(available={"deepswe": 4})
    await simulation.run_campaign()
    assert simulation.campaign.status.scored == 1
    assert "4 of 15" in simulation.campaign.status.library
    assert "task_runtime_unavailable" in simulation.campaign.status.library


@pytest.mark.parametrize("secret", ["scoring", "model"])
async def test_missing_secret_blocks_run_until_created(simulation, secret):
    original_secret = simulation.api.get_object("secrets", "team", secret)
    simulation.delete_secret(secret)
    await simulation.run_campaign()
    assert get_preflight_condition(simulation).reason == "SecretMissing"
    assert simulation.count_requests("recommendation") == 0
    simulation.api.handle_request("POST", "/api/v1/namespaces/team/secrets", original_secret)
    await simulation.wait_until(lambda: simulation.campaign.status.scored)


@pytest.mark.parametrize("route", ["skill", "options", "recommendation", "helper"])
@pytest.mark.parametrize("fault", [{"status": 503}, {"action": "html"}, {"action": "stall"}])
async def test_failed_request_is_retried_only_on_resume(simulation, route, fault):
    simulation.fail_route(route, **fault)
    await simulation.run_campaign()
    await simulation.restart_operator()
    await asyncio.sleep(3600)
    assert (get_preflight_condition(simulation).type, simulation.count_requests(route)) == ("Halted", 1)
    assert (await simulation.request_action("resume", simulation.campaign)).status.score == 1


@pytest.mark.parametrize("route", ["skill", "options", "recommendation", "helper"])
async def test_resume_respects_retry_after(simulation, route):
    simulation.fail_route(route, status=429, retry_after=900)
    await simulation.run_campaign()
    await simulation.request_action("resume", simulation.campaign)
    assert simulation.get_request_intervals(route)[0] == pytest.approx(900.5, abs=0.5)


@pytest.mark.parametrize(("budgets", "request_limit"), [({}, 20), ({"recommendationRequests": 4}, 4)])
async def test_repeated_recommendations_are_stored_skipped_and_bounded(simulation, budgets, request_limit):
    simulation.dradar.update_settings(recommend=["swe-01"])
    await simulation.run_campaign(total=2, budgets=budgets)
    assert get_stop_condition(simulation.campaign).reason == "OnlyRepeatsRecommended"
    assert simulation.campaign.status.complete == 1
    assert simulation.count_requests("recommendation") == 1 + 2 * request_limit
    assert len(simulation.node.agent_starts) == 1
    assert min(simulation.get_request_intervals("recommendation")[1:]) >= 1
    assert (
        len(list(simulation.get_evidence_directory(simulation.campaign).glob("recommendations/2-*.body")))
        == 2 * request_limit
    )


async def test_restart_does_not_reset_recommendation_budget(simulation):
    simulation.dradar.update_settings(recommend=["swe-01"])
    simulation.faults += [
        InjectedFault("dradar", "/recommendation", skip_count, is_after_effect=True) for skip_count in (3, 9)
    ]
    await simulation.run_campaign(total=2)
    # One search while the first task runs, and one after its grade.
    assert (len(simulation.operators), simulation.count_requests("recommendation")) == (3, 1 + 2 * 20)


async def test_repeated_recommendation_is_skipped_for_new_task(simulation):
    simulation.dradar.update_settings(recommend=["swe-01", "swe-01", "swe-01", "swe-02"])
    await simulation.run_campaign(total=2)
    assert [task.spec.title for task in simulation.tasks] == ["swe-01", "swe-02"]


async def test_deleted_task_still_counts_as_repeat(simulation):
    simulation.dradar.update_settings(recommend=["swe-01"])
    simulation.delete_resource(await simulation.run_campaign())
    simulation.patch_spec(total=2)
    await simulation.wait_until_idle()
    assert get_stop_condition(simulation.campaign).reason == "OnlyRepeatsRecommended"
    assert len(simulation.node.agent_starts) == 1


async def test_stored_recommendation_is_reused_after_crash(simulation):
    simulation.faults.append(InjectedFault("store", "terms-"))
    task = await simulation.run_campaign()
    assert (task.spec.title, simulation.count_requests("recommendation"), len(simulation.operators)) == ("swe-01", 1, 2)


@pytest.mark.parametrize(
    ("settings", "spec", "reason", "message_part"),
    [
        ({"qualified": False}, {}, "TaskNotQualified", "swe-01"),
        ({"broken_helper_digest": True}, {}, "HelperUnverified", "SHA-256"),
        ({"image": "registry.invalid/task:latest"}, {}, "ContractUnmet", "digest"),
        ({"extra_field": "team"}, {}, "ContractUnmet", "metadata.team"),
        ({"extra_placeholder": "SITE_LABEL"}, {}, "ContractUnmet", "dradar.placeholders.site_label"),
        ({}, {"library": "pompeii"}, "InputsMissing", "community"),
    ],
)
async def test_undeliverable_recommendation_creates_no_task(simulation, settings, spec, reason, message_part):
    simulation.dradar.update_settings(**settings)
    await simulation.run_campaign(**spec)
    assert get_preflight_condition(simulation).reason == reason
    assert message_part in get_preflight_condition(simulation).message


async def test_helm_values_supply_unknown_fields_and_placeholders(simulation):
    simulation.dradar.update_settings(extra_field="team", extra_placeholder="SITE_LABEL")
    await simulation.run_campaign()
    simulation.dradar_settings = {
        "fields": {"metadata.team": "{task.task_id}"},
        "placeholders": {"site_label": "in {project_dir}"},
    }
    await simulation.restart_operator()
    task = await simulation.request_action("resume", simulation.campaign)
    assert simulation.submissions[0].metadata["team"] == task.spec.title
    assert next(job.argv for job in simulation.node.jobs if job.name == "verify-tools")[-2:] == ["--label", "in /app"]


async def test_helm_value_overrides_helper_command(simulation):
    simulation.dradar.update_settings(extra_placeholder="SITE_LABEL")
    simulation.dradar_settings = {"calls": {"verify_tools": "verify-tools --manifest-sha256 {manifest_sha256}"}}
    assert (await simulation.run_campaign()).status.score == 1


async def test_metadata_override_also_applies_to_run_record(simulation):
    simulation.dradar.update_settings(api_variant="nested")
    simulation.dradar_settings = {"fields": {"metadata.agent.harness_version": "pinned"}}
    task = await simulation.run_campaign()
    record = json.loads(next(simulation.get_evidence_directory(task).glob("packed-1/run-record*")).read_bytes())
    assert (record["agent"]["harness_version"], task.status.score) == ("pinned", 1)
