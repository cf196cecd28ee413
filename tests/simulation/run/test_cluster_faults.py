"""Tests of node, API server and storage faults that a single-node test cluster cannot produce, and of draining."""

import asyncio
from datetime import timedelta

import pytest

from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.controller.uninstall import drain_campaigns
from dradar_operator.evidence.store import EvidenceStore, StoreError
from dradar_operator.kube.client import KubeError
from dradar_operator.sidecar.jobs.journal import Journal
from tests.support.simulation.assertions import get_stop_condition
from tests.support.simulation.faults import FaultInterceptor, InterceptedKubeClient
from tests.support.simulation.run_node import AgentScenario
from tests.support.simulation.simulation import NAMESPACE


def deny_requests(simulation, monkeypatch, denied_method, path_part):
    handle_request = simulation.api.handle_request

    def handle_or_deny(method, path, body=None):
        if method == denied_method and path_part in path:
            raise KubeError(403, "denied by a webhook")
        return handle_request(method, path, body)

    monkeypatch.setattr(simulation.api, "handle_request", handle_or_deny)


@pytest.mark.parametrize(("stage", "state"), [("Preparing", "Complete"), ("Running", "Halted:PodDeleted")])
async def test_pod_on_unreachable_node_is_force_deleted(simulation, monkeypatch, stage, state):
    simulation.start_campaign()
    await simulation.wait_for_stage(stage)
    await asyncio.sleep(5 if stage == "Running" else 0)
    (pod,), remove_object, handle_request = simulation.pods, simulation.api.remove_object, simulation.api.handle_request

    def remove_other_objects(plural, body):
        if body["metadata"]["uid"] != pod.uid:
            remove_object(plural, body)

    def handle_forced_deletion(method, path, body=None):
        response = handle_request(method, path, body)
        if method == "DELETE" and body and body["gracePeriodSeconds"] == 0:
            remove_object("pods", response)
        return response

    monkeypatch.setattr(simulation.api, "remove_object", remove_other_objects)
    monkeypatch.setattr(simulation.api, "handle_request", handle_forced_deletion)
    simulation.delete_resource(pod)
    await simulation.wait_until(lambda: simulation.tasks[0].status.has_ended)
    task = await simulation.wait_until_idle()
    assert task.status.state == state
    assert task.metadata.finalizers == []
    assert len(simulation.node.agent_starts) == 1
    assert simulation.pods == []


async def test_denied_eviction_protection_does_not_fail_task(simulation, monkeypatch):
    deny_requests(simulation, monkeypatch, "PATCH", "/pods/")
    assert (await simulation.run_campaign()).status.score == 1


async def test_denied_secret_read_is_reported_in_condition(simulation, monkeypatch):
    deny_requests(simulation, monkeypatch, "GET", "/secrets/")
    await simulation.run_campaign()
    assert "denied by a webhook" in get_stop_condition(simulation.campaign).message


async def test_sidecar_error_blocks_task_until_resolved(simulation, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    simulation.start_campaign()
    await simulation.wait_for_stage("Running")
    await asyncio.sleep(5)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "put", raise_disk_full)
        await simulation.wait_until(lambda: get_stop_condition(simulation.tasks[0]))
        assert "No space left" in get_stop_condition(simulation.tasks[0]).message
    await simulation.wait_for_stage("Graded")


async def test_full_evidence_store_blocks_new_agents(simulation, monkeypatch):
    write_verified = EvidenceStore.write_verified

    async def reject_bundles(store, path, *arguments):
        if path.startswith("packed"):
            raise StoreError("No space left on device")
        await write_verified(store, path, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(EvidenceStore, "write_verified", reject_bundles)
        simulation.start_campaign(total=4)
        await asyncio.sleep(300)
        # The second agent started when the first one exited, before the write failed.
        assert len(simulation.node.agent_starts) == 2
        assert get_stop_condition(simulation.campaign).reason == "EvidenceStoreFailed"
    await simulation.wait_until(lambda: simulation.campaign.status.scored == 4)


async def test_nonconsecutive_pod_losses_do_not_trip_circuit_breaker(simulation):
    simulation.start_campaign(total=4, prefetch=0)
    for number in (1, 3):
        await simulation.wait_until(
            lambda number=number: len(simulation.tasks) == number and simulation.tasks[-1].status.gate
        )
        await asyncio.sleep(20)
        simulation.remove_pod(f"run-{number}")
    await simulation.wait_until_idle()
    assert (simulation.campaign.status.halted, simulation.campaign.status.scored) == (2, 2)


async def test_deleted_withdrawn_task_does_not_count_toward_total(simulation):
    simulation.start_campaign(total=3)
    await simulation.wait_until(lambda: simulation.campaign.status.running and simulation.campaign.status.waiting)
    await simulation.request_action("stop", simulation.campaign)
    simulation.delete_resource(next(task for task in simulation.tasks if task.status.is_withdrawn))
    await simulation.request_action("resume", simulation.campaign)
    assert (len(simulation.node.agent_starts), simulation.campaign.status.deleted) == (3, 0)


@pytest.mark.parametrize("can_upload", [True, False])
async def test_drain_uploads_if_possible_and_removes_finalizers(simulation, can_upload):
    simulation.node.agent = AgentScenario(seconds=6000)
    simulation.start_campaign(total=3)
    await simulation.wait_for_stage("Running")
    await asyncio.sleep(5)
    if not can_upload:
        simulation.delete_secret("scoring")
    async with asyncio.timeout(280):
        await drain_campaigns(
            InterceptedKubeClient(simulation.api, FaultInterceptor()), simulation.clock, [DRadarRun], [None]
        )
    await asyncio.sleep(60)
    assert (len(simulation.node.agent_starts), len(simulation.submissions)) == (1, can_upload)
    assert not any(task.metadata.finalizers for task in simulation.tasks)


async def test_drain_skips_forbidden_namespace(simulation, monkeypatch):
    simulation.start_campaign()
    await simulation.wait_for_stage("Running")
    deny_requests(simulation, monkeypatch, "GET", "/namespaces/gone/")
    await drain_campaigns(
        InterceptedKubeClient(simulation.api, FaultInterceptor()), simulation.clock, [DRadarRun], ["gone", NAMESPACE]
    )
    assert get_stop_condition(simulation.campaign).reason == "Stopped"


async def test_restarted_container_starts_no_second_agent(simulation):
    """The Pod retains its UID, but has a new container and an empty journal."""
    simulation.start_campaign()
    await simulation.wait_for_stage("Running")
    await asyncio.sleep(5)
    simulation.node.restart_containers("run-1")
    await simulation.restart_operator()
    task = await simulation.wait_until_idle()
    assert (len(simulation.node.agent_starts), simulation.submissions) == (1, [])
    assert (get_stop_condition(task).reason, task.status.agent.outcome) == ("ContainerFailed", "Unconfirmed")


async def test_pod_deadline_exceeds_task_time_limit(simulation):
    simulation.node.agent = AgentScenario(seconds=28_000)
    simulation.start_campaign(timeLimitSeconds=28_800)
    await simulation.wait_for_stage("Running")
    assert simulation.api.list_objects("pods")[0]["spec"]["activeDeadlineSeconds"] > 2 * 28_800
    assert (await simulation.wait_until_idle()).status.agent.outcome == "Completed"


async def test_pod_near_deadline_is_replaced_before_start_gate(simulation):
    simulation.node.agent = AgentScenario(seconds=600)
    simulation.start_campaign(total=2)
    await simulation.wait_until(lambda: {task.status.stage for task in simulation.tasks} == {"Running", "Ready"})
    (name,) = (task.name for task in simulation.tasks if task.status.stage == "Ready")
    old_pod = simulation.api.get_object("pods", NAMESPACE, name)
    status = {**old_pod["status"], "startTime": (simulation.clock.now() - timedelta(hours=4)).isoformat()}
    simulation.api.handle_request("PUT", f"/api/v1/namespaces/{NAMESPACE}/pods/{name}/status", {"status": status})
    await simulation.wait_until_idle()
    assert old_pod["metadata"]["uid"] not in [task.status.gate.pod_uid for task in simulation.tasks]
    assert simulation.campaign.status.scored == 2
