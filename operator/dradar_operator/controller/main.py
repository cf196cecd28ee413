"""The operator's entry point and composition root. It is the only module of the controller that names a kind."""

import argparse
import asyncio
import asyncio.sslproto
import contextlib
import gc
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp import web
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.config.incluster_config import load_incluster_config

from dradar_operator.campaigns.evaluation.workflow import EvaluationHandler
from dradar_operator.campaigns.evolution.workflow import EvolutionHandler
from dradar_operator.campaigns.run.handler import RunHandler
from dradar_operator.campaigns.run.public_client import PublicClient
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.controller import CampaignController, CampaignQueue
from dradar_operator.controller.campaign.handler import CampaignHandler
from dradar_operator.controller.runtime.event_recorder import EventRecorder
from dradar_operator.controller.runtime.health import LivenessCheck
from dradar_operator.controller.runtime.kopf_adapter import run_watches
from dradar_operator.controller.runtime.log_setup import configure_logging
from dradar_operator.controller.runtime.manager import Manager
from dradar_operator.controller.runtime.metrics import Metrics
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.runtime.resync import Resyncer
from dradar_operator.controller.sandbox.connections import TLS_RECORD_BYTES, SidecarRegistry
from dradar_operator.controller.scheduler.quota_poller import QuotaPoller
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.controller.server.discovery_api import DiscoveryApi
from dradar_operator.controller.server.evidence_api import EvidenceApi
from dradar_operator.controller.settings import API_PORT, METRICS_PORT, SIDECAR_PORT, OperatorSettings
from dradar_operator.controller.task.controller import TaskController
from dradar_operator.controller.task.pod_control import PodControl
from dradar_operator.controller.task.policies import NamespacePolicies
from dradar_operator.controller.uninstall import drain_campaigns
from dradar_operator.evidence.store import EvidenceStore, open_store
from dradar_operator.kube.client import KubeClient, create_configuration

# A new campaign kind is added here, and its handler is constructed in `build_operator`.
HANDLER_TYPES = (RunHandler, EvaluationHandler, EvolutionHandler)


@dataclass(frozen=True, kw_only=True)
class Operator:
    """The assembled operator without its watches and listening sockets, which the caller connects."""

    caches: ResourceCaches
    handlers: dict[str, CampaignHandler[Any]]
    task_controller: TaskController
    manager: Manager
    resyncer: Resyncer
    quota_poller: QuotaPoller
    events: EventRecorder
    sidecars: SidecarRegistry
    metrics: Metrics
    evidence_api: EvidenceApi

    async def start(self) -> None:
        """Read the quotas, fill the caches, and start reconciling."""
        await self.quota_poller.load_initial_quotas()
        await self.resyncer.resync()
        self.manager.start()


def build_operator(
    settings: OperatorSettings, kube: KubeClient, clock: Clock, store: EvidenceStore, operator_ca: str, tls_key: bytes
) -> Operator:
    """Construct every component with its dependencies. Signing keys are derived from `tls_key`."""
    caches = ResourceCaches({handler_type.resource: handler_type.task_policy for handler_type in HANDLER_TYPES})
    events = EventRecorder(kube, clock)
    sidecars = SidecarRegistry(kube)
    scheduler = SlotScheduler(caches)
    policies = NamespacePolicies(kube, clock, settings)
    metrics = Metrics(caches, scheduler)
    campaign_queue = CampaignQueue()

    handler_list: list[CampaignHandler[Any]] = [
        RunHandler(settings=settings, kube=kube, clock=clock, events=events, tls_key=tls_key),
        *(
            handler_type(
                settings=settings,
                kube=kube,
                clock=clock,
                store=store,
                task_cache=caches.tasks,
                scheduler=scheduler,
                enqueue_campaign=campaign_queue.enqueue_campaign,
                tls_key=tls_key,
            )
            for handler_type in (EvaluationHandler, EvolutionHandler)
        ),
    ]
    handlers = {handler.resource.get_kind(): handler for handler in handler_list}

    campaign_controller = CampaignController(
        queue=campaign_queue,
        handlers=handlers,
        caches=caches,
        kube=kube,
        clock=clock,
        events=events,
        store=store,
        scheduler=scheduler,
        evidence_service=f"{settings.namespace}/{settings.service}",
    )
    task_controller = TaskController(
        handlers=handlers,
        caches=caches,
        kube=kube,
        clock=clock,
        events=events,
        store=store,
        scheduler=scheduler,
        policies=policies,
        pod_control=PodControl(
            caches=caches,
            kube=kube,
            clock=clock,
            sidecars=sidecars,
            policies=policies,
            settings=settings,
            operator_ca=operator_ca,
        ),
    )
    return Operator(
        caches=caches,
        handlers=handlers,
        task_controller=task_controller,
        manager=Manager(
            caches=caches,
            campaign_controller=campaign_controller,
            task_controller=task_controller,
            scheduler=scheduler,
            sidecars=sidecars,
            metrics=metrics,
        ),
        resyncer=Resyncer(caches, kube, clock, settings),
        quota_poller=QuotaPoller(scheduler, kube, clock, settings, on_change=campaign_controller.enqueue_all),
        events=events,
        sidecars=sidecars,
        metrics=metrics,
        evidence_api=EvidenceApi(
            caches=caches,
            kube=kube,
            clock=clock,
            store=store,
            sidecars=sidecars,
            tls_key=tls_key,
            get_results=campaign_controller.get_results,
            enqueue_campaign=campaign_queue.enqueue_campaign,
        ),
    )


async def _run_operator(settings: OperatorSettings, kube: KubeClient, clock: Clock) -> None:
    store = await open_store(settings.evidence_dir, settings.s3)
    certificate_path, key_path = settings.tls_dir / "tls.crt", settings.tls_dir / "tls.key"
    operator_ca = (settings.tls_dir / "ca.crt").read_text()
    operator = build_operator(settings, kube, clock, store, operator_ca, key_path.read_bytes())
    tls_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls_context.load_cert_chain(certificate_path, key_path)

    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(operator.manager.close)
        await operator.start()
        # Kopf stops if it is asked to watch a namespace that it may not list.
        namespaces = operator.resyncer.accessible_namespaces
        await _serve_sidecars(stack, operator.sidecars, tls_context)

        public_client = PublicClient(settings.dradar, clock, store)
        stack.push_async_callback(public_client.close)
        api = operator.evidence_api.build_application()
        api.add_routes(DiscoveryApi(settings, kube, clock, store, public_client).build_routes())
        await _serve_http(stack, api, API_PORT, tls_context)

        liveness = LivenessCheck(operator.caches, operator.resyncer, clock, namespaces)
        monitoring = web.Application()
        monitoring.router.add_get("/metrics", operator.metrics.handle_request)
        monitoring.router.add_get("/healthz", liveness.handle_request)
        await _serve_http(stack, monitoring, METRICS_PORT, None)

        async with asyncio.TaskGroup() as group:
            loops = (operator.resyncer.resync_forever, operator.quota_poller.poll_forever, operator.events.post_forever)
            background_tasks = [group.create_task(run_loop()) for run_loop in loops]
            await run_watches(operator.caches, namespaces)
            for task in background_tasks:
                task.cancel()


async def _serve_sidecars(
    stack: contextlib.AsyncExitStack, sidecars: SidecarRegistry, tls_context: ssl.SSLContext
) -> None:
    # Each connection permanently holds a buffer of this size. The default would take 250 MB for a thousand Pods.
    asyncio.sslproto.SSLProtocol.max_size = TLS_RECORD_BYTES
    server = await asyncio.start_server(sidecars.serve, port=SIDECAR_PORT, ssl=tls_context, backlog=1024)
    stack.callback(sidecars.close)
    stack.callback(server.close)


async def _serve_http(
    stack: contextlib.AsyncExitStack, application: web.Application, port: int, tls_context: ssl.SSLContext | None
) -> None:
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, port=port, ssl_context=tls_context).start()


async def _run_in_cluster(settings: OperatorSettings, *, is_uninstall: bool) -> None:
    # The admin's HTTPS_PROXY applies to traffic that leaves the cluster, and not to the API server.
    configuration = create_configuration(client_session_kwargs={"trust_env": False})
    load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    async with ApiClient(configuration) as api_client:
        kube = KubeClient(api_client)
        if is_uninstall:
            campaign_types = [handler_type.resource for handler_type in HANDLER_TYPES]
            await drain_campaigns(kube, Clock(), campaign_types, settings.list_scopes)
        else:
            await _run_operator(settings, kube, Clock())


def main() -> None:
    parser = argparse.ArgumentParser(
        description="The operator, which the Helm chart runs. The CLI is `kubectl dradar`."
    )
    parser.add_argument("settings", type=Path, help="path of the JSON settings file that the chart renders")
    parser.add_argument("--wind-down", action="store_true", help="stop every campaign before an uninstall, then exit")
    arguments = parser.parse_args()
    configure_logging()
    # Imported modules never become garbage, and nearly every other object is either freed at once or lives for hours.
    gc.freeze()
    gc.set_threshold(5000, 2, 2)
    settings = OperatorSettings.model_validate_json(arguments.settings.read_bytes())
    asyncio.run(_run_in_cluster(settings, is_uninstall=arguments.wind_down))
