"""One operator process: the real controller, assembled as in `main` but without Kopf and the listening ports."""

import asyncio

from dradar_operator.controller.main import build_operator
from dradar_operator.controller.settings import NetworkSettings, OperatorSettings, RadarSettings, TaskPodSettings
from dradar_operator.evidence.store import open_store
from tests.support.simulation.faults import FaultInterceptor, InterceptedKubeClient, InterceptedStore

OPERATOR_NAMESPACE = "dradar-system"


async def build_simulated_operator(simulation, interceptor):
    """Assemble an operator whose side effects can be intercepted."""
    settings = OperatorSettings(
        namespace=OPERATOR_NAMESPACE,
        service="dradar-operator",
        evidence_dir=simulation.evidence_root,
        tls_dir=simulation.directory,
        task_pods=TaskPodSettings(sidecar_image="sidecar"),
        network=NetworkSettings(blocked_cidrs=[]),
        dradar=RadarSettings(
            api_url=simulation.dradar_url, site_url=simulation.dradar_url, **simulation.dradar_settings
        ),
        toolbox_image="toolbox",
        embedder_image="embedder",
    )
    kube = InterceptedKubeClient(simulation.api, interceptor)
    store = InterceptedStore(await open_store(settings.evidence_dir), interceptor)
    return build_operator(settings, kube, simulation.clock, store, operator_ca="", tls_key=b"")


class OperatorProcess:
    def __init__(self, simulation, watch_delay_seconds):
        self.interceptor = FaultInterceptor(simulation.faults)
        self._simulation = simulation
        self._watch_delay_seconds = watch_delay_seconds

    async def run_until_crash(self):
        simulation = self._simulation
        self.operator = operator = await build_simulated_operator(simulation, self.interceptor)
        simulation.instrument_handlers(operator.handlers, self.interceptor)
        background_tasks = [
            self._deliver_watch_events(operator.caches, simulation.api.start_watch()),
            operator.events.post_forever(),
        ]
        background_tasks = [simulation.create_background_task(task) for task in background_tasks]
        try:
            await operator.start()
            simulation.node.connect_operator(self)
            await self.interceptor.crashed.wait()
        finally:
            self.interceptor.crashed.set()
            for task in background_tasks:
                task.cancel()
            await operator.manager.close()
            operator.sidecars.close()

    async def accept_connection(self, connection):
        reader, writer = await asyncio.open_connection(sock=connection)
        try:
            await self.operator.sidecars.serve(reader, writer)
        finally:
            writer.close()

    async def _deliver_watch_events(self, caches, changes):
        """Deliver events in delayed batches, so that the caches are often stale, as they are with a real watch."""
        while True:
            batch = [await changes.get()]
            await asyncio.sleep(self._watch_delay_seconds)
            batch += [changes.get_nowait() for _ in range(changes.qsize())]
            for plural, body, deleted in batch:
                for cache in caches:
                    if cache.resource.plural == plural:
                        cache.handle_watch_event(body, deleted=deleted)
