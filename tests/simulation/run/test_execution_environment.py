"""Tests of a recommendation's `execution_environment` and `runtime.preparation`, and of tasks that predate both."""

import json
from functools import partial

import pytest

from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.executor import RunExecutor
from dradar_operator.campaigns.run.pod import image_setup
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.campaigns.run.selection import task_source
from fakes.canonical import compute_sha256
from fakes.environments import SUPERSEDED_IMAGE
from fakes.service import derive_config_digest
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.run_node import RunContainer

OTHER_DIGEST = "sha256:" + "f" * 64
NEW_JOBS = {"check-preparation", "verify-ca-tools", "check-writable", "inspect-platform", "prepare-execution"}


def list_job_names(simulation):
    return [job.name for job in simulation.node.jobs]


@pytest.fixture
def registry(simulation, monkeypatch):
    """Make the kubelet report a tag instead of a config digest, and script the sidecar's registry query."""
    state = {"is_available": True, "urls": []}
    simulate_command = RunContainer.simulate_command

    async def simulate_with_registry(container, name, argv, stdin):
        if not name.startswith("resolve-manifest"):
            return await simulate_command(container, name, argv, stdin)
        url, digest = argv[-4:-2]
        state["urls"].append(url)
        return (0, json.dumps([digest, derive_config_digest(digest)])) if state["is_available"] else (1, "")

    monkeypatch.setattr(RunContainer, "simulate_command", simulate_with_registry)
    simulation.node.build_image_status = lambda container: {"image": "task:latest", "imageID": container.image_id}
    return state


async def test_execution_image_runs_and_task_metadata_retains_original_image(simulation):
    task = await simulation.run_campaign()
    metadata, environment = simulation.submissions[0].metadata, simulation.dradar.environments["swe-01"]
    assert task.spec.environment.image == metadata["execution_environment"]["image"] == environment["image"]
    assert metadata["task"]["image"] == SUPERSEDED_IMAGE != environment["image"]
    stored = (simulation.get_evidence_directory(task) / "execution/execution-environment.json").read_bytes()
    assert compute_sha256(stored) == metadata["execution_environment"]["evidence_sha256"]
    assert json.loads(stored)["image_id"] == environment["image_id"]


async def test_task_image_runs_without_execution_environment(simulation):
    simulation.dradar.update_settings(execution_environment=False)
    task = await simulation.run_campaign()
    assert (task.status.score, task.spec.environment.image) == (1, simulation.submissions[0].fields["task"]["image"])
    assert (simulation.count_requests("mapping"), "prepare-execution" in list_job_names(simulation)) == (0, False)


async def test_execution_tool_receives_config_digest_from_kubelet(simulation):
    simulation.node.build_image_status = lambda container: {"image": OTHER_DIGEST, "imageID": container.image_id}
    halt = get_stop_condition(await simulation.run_campaign())
    assert (halt.reason, simulation.node.agent_starts) == ("ImageUnfit", [])
    assert OTHER_DIGEST in halt.message


async def test_execution_tool_receives_architecture_from_container(simulation):
    simulation.node.command_results["inspect-platform"] = (0, "linux aarch64\n")
    assert "arm64" in get_stop_condition(await simulation.run_campaign()).message


async def test_missing_config_digest_blocks_task_until_registry_responds(simulation, registry):
    registry["is_available"] = False
    assert (await simulation.run_campaign()).status.state == "Blocked:ImageInspectionFailed"
    assert simulation.node.agent_starts == []
    registry["is_available"] = True
    await simulation.wait_for_stage("Graded")
    assert set(registry["urls"]) == {"https://fake.invalid/v2/task"}


async def test_image_id_mismatch_starts_no_agent(simulation, registry):
    simulation.node.build_image_status = lambda _container: {"image": "task:latest", "imageID": f"other@{OTHER_DIGEST}"}
    assert f"other@{OTHER_DIGEST}" in get_stop_condition(await simulation.run_campaign()).message
    assert simulation.node.agent_starts == []


async def test_mapping_digest_mismatch_creates_no_task(simulation):
    simulation.fail_route("mapping", status=200, body={"rows": []})
    await simulation.run_campaign()
    assert (get_stop_condition(simulation.campaign).reason, simulation.tasks) == ("HelperUnverified", [])


async def test_agent_cannot_replace_execution_environment_evidence(simulation):
    simulation.start_campaign()
    await simulation.wait_until(lambda: simulation.node.agent_starts)
    simulation.node.pods["run-1"].container.write_file("/dradar-evidence/execution-environment.json", b"forged")
    assert (await simulation.wait_until_idle()).status.score == 1


@pytest.mark.parametrize(
    ("failing_jobs", "expected_jobs", "state"),
    [
        ([], ["check-preparation"], "Complete"),
        (
            ["check-preparation"],
            ["check-preparation", "prepare-image-1", "prepare-image-2", "recheck-preparation"],
            "Complete",
        ),
        (["check-preparation", "prepare-image-1"], ["check-preparation", "prepare-image-1"], "Halted:ImageUnfit"),
    ],
)
async def test_preparation_commands_run_only_if_check_fails(simulation, failing_jobs, expected_jobs, state):
    jobs = ["check-preparation", "prepare-image-1", "prepare-image-2", "recheck-preparation"]
    simulation.dradar.update_settings(preparation={"commands": ["apt-get update", "apt-get install -y python3"]})
    simulation.node.command_results |= {name: (int(name in failing_jobs), "") for name in jobs}
    task = await simulation.run_campaign()
    actual_jobs = [job.name for job in simulation.node.jobs if job.pod_name == task.name and job.name in jobs]
    assert (actual_jobs, task.status.state) == (expected_jobs, state)


@pytest.mark.parametrize("ignored_environment", [False, True])
async def test_version_1_task_runs_only_version_1_jobs(simulation, monkeypatch, ignored_environment):
    """Version 1 accepted an execution_environment that named the task's image, or any under a removed Helm value."""

    async def skip_step(*_arguments):
        pass

    simulation.dradar.update_settings(
        api_variant="angle", accept_missing_execution_evidence=True, preparation={"commands": ["true"]}
    )
    simulation.node.command_results |= dict.fromkeys(NEW_JOBS, (1, "a job that version 1 did not run"))
    with monkeypatch.context() as old_release:
        old_release.setattr(task_source, "RadarContract", partial(RadarContract, version=1))
        old_release.setattr(image_setup, "run_preparation", skip_step)
        old_release.setattr(image_setup, "check_writable", skip_step)
        old_release.setattr(RunExecutor, "_verify_helper", skip_step)
        if ignored_environment:
            old_release.setattr(Recommendation, "execution_image", SUPERSEDED_IMAGE)
        simulation.start_campaign()
        await simulation.wait_until(lambda: simulation.node.agent_starts)
    await simulation.restart_operator()
    task = await simulation.wait_until_idle()
    assert (task.status.score, len(simulation.node.agent_starts)) == (1, 1)
    assert NEW_JOBS.isdisjoint(list_job_names(simulation))
    assert "execution_environment" not in simulation.submissions[0].metadata
    # The template says bundle.json, but a version 1 Pod may have journaled `pack-1` with this name.
    assert (simulation.get_evidence_directory(task) / "packed-1/bundle-1").is_file()
