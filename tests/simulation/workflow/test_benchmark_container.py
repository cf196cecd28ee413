"""Tests that the scale benchmark's fake container still satisfies the operator, without a cluster."""

import asyncio

from fakes.sidecar import FakeNetwork
from testbed.bench.simulated_node import AgentHold, BenchmarkContainer


async def test_held_agent_is_requested_again_after_restart_and_passes_on_release(simulation):
    def create_container(manifest):
        container = BenchmarkContainer(simulation.directory / manifest["metadata"]["uid"], hold, task_number=1)
        container.manifest, container.pod_name = manifest, manifest["metadata"]["name"]
        container.image_id, container.network = f"team/task@sha256:{'0' * 64}", FakeNetwork()
        return container

    hold = AgentHold()
    hold.first_task_number = 1
    simulation.node.create_container = create_container
    simulation.start_campaign(harnesses=["oracle"], models=[])
    await simulation.wait_until_running(1)
    hold.request_times.clear()
    await simulation.restart_operator()
    await asyncio.sleep(60)
    assert (list(hold.request_times), simulation.campaign.status.running) == ([1], 1)
    hold.released.set()
    assert [trial.verdict for trial in (await simulation.wait_for_results()).trials] == ["Pass"]
