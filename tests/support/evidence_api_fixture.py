"""The real evidence API, discovery API and store, behind a fake Kubernetes API server on loopback."""

import contextlib
import uuid
from types import SimpleNamespace

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from dradar_operator.api.http.discovery import DISCOVERY_ROLE, SERVICE_ANNOTATION, CheckResult, RadarOptions
from dradar_operator.api.meta import API_VERSION, CAMPAIGN_LABEL
from dradar_operator.api.v1alpha1.campaign import ResourceRequirements
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.harness import DRadarHarness
from dradar_operator.api.v1alpha1.kinds import CAMPAIGN_KINDS
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.campaign.reference import build_campaign_ref, get_campaign_evidence
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.sandbox.connections import SidecarRegistry
from dradar_operator.controller.server.discovery_api import DiscoveryApi
from dradar_operator.controller.server.evidence_api import EvidenceApi
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.evidence import tickets
from dradar_operator.evidence.store import open_store
from dradar_operator.kube.client import KubeClient
from tests.support.resource_builders import NOW, allocate_resource_version, build_metadata

DISCOVERY_ROLE_PATH = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{DISCOVERY_ROLE}"
SETTINGS = SimpleNamespace(
    namespace="system",
    toolbox_image="toolbox:1",
    task_pods=SimpleNamespace(resources=ResourceRequirements(requests={"cpu": "2"})),
    network=object(),
)


class StubRadarDiscovery:
    def __init__(self):
        self.requests = []
        libraries = {
            name: {"open": bool(count), "description": f"{count} of 3 tasks available"}
            for name, count in (("deepswe", 3), ("tb4", 2), ("pompeii", 0))
        }
        self.options = RadarOptions(harnesses={"codex": {"sol": ["low", "high"]}}, libraries=libraries)

    async def fetch_options(self):
        self.requests.append("offer")
        return self.options

    async def check_contract(self, library):
        self.requests.append(library)
        return CheckResult(passed=True, message="The contract is supported.")


class EvidenceApiFixture:
    """Holds the fake API server's objects, and records the requests that it receives."""

    def __init__(self):
        self.objects = {}
        self.results = {}
        self.objects_by_path = {
            DISCOVERY_ROLE_PATH: {"metadata": {"annotations": {SERVICE_ANNOTATION: "system/operator"}}}
        }
        """The body of every other object, or the HTTP status with which a request for it fails."""
        self.radar = StubRadarDiscovery()
        self.now = NOW
        self.installed = self.operator_running = True
        self.patches, self.applied_manifests, self.listed_plurals, self.forbidden_resources = [], [], [], []
        self.on_patch = self.on_apply = lambda _resource: None

    def add_run(self, name="tonight", namespace="team", total=1, **status):
        spec = {"total": total, "scoringSecret": "scoring", "modelSecret": "model"}
        return self.add_campaign(DRadarRun, spec, name, namespace, **status)

    def add_campaign(self, kind, spec, name, namespace="team", **status):
        status = {"evidence": {"path": "team/dradarrun/tonight.0", "service": "system/operator"}, **status}
        campaign = kind(metadata=build_metadata(name, namespace), spec=spec, status=status)
        self.objects[kind.plural, namespace, name] = campaign
        return self.caches.campaigns[kind.get_kind()].put(campaign)

    def add_task(self, run, number=1, title="fix-the-parser", **status):
        environment = {"image": "image", "uid": 0, "gid": 0, "home": "/root", "workdir": "/app"}
        spec = {"campaign": build_campaign_ref(run), "number": number, "executionId": uuid.uuid4().hex, "title": title}
        spec |= {"model": "gpt-6.1-sol", "effort": "high", "timeLimitSeconds": 60, "environment": environment}
        metadata = build_metadata(f"{run.name}-{number}", run.namespace, labels={CAMPAIGN_LABEL: run.name})
        task = DRadarTask(metadata=metadata, spec=spec, status=status)
        self.objects[task.plural, task.namespace, task.name] = task
        self.caches.get_task_index(run).put(task)
        return self.caches.tasks.put(task)

    def add_harness(self, name, namespace="system", cli="codex", **spec):
        spec = {"cli": cli, "executable": "/cli", "args": [], **spec}
        self.objects[DRadarHarness.plural, namespace, name] = DRadarHarness(
            metadata=build_metadata(name, namespace), spec=spec
        )

    def set_condition(self, resource, condition_type="Complete", reason="Graded", message="Done."):
        resource.status.set_condition(condition_type, ConditionDetail(reason, message), self.now)
        resource.status.state = "Complete" if condition_type == "Complete" else f"{condition_type}:{reason}"

    def get_task_evidence(self, task):
        return TaskEvidence(self.store, task).directory

    def get_campaign_evidence(self, campaign):
        return get_campaign_evidence(self.store, campaign)

    async def get_results(self, campaign):
        return self.results.get(campaign.name)

    def build_application(self):
        application, resources = web.Application(), f"/apis/{API_VERSION}/namespaces/{{namespace}}/{{plural}}"
        application.add_routes(
            [
                web.get(f"/apis/{API_VERSION}", self._serve_discovery),
                web.get(resources, self._list_resources),
                web.get(f"{resources}/{{name}}", self._get_resource),
                web.patch(f"{resources}/{{name}}", self._patch_resource),
                web.route(
                    "*",
                    "/api/v1/namespaces/system/services/https:operator:evidence/proxy{rest:.*}",
                    self._proxy_request,
                ),
                web.get(f"/apis/{API_VERSION}/{{plural}}", self._list_resources),
                web.delete(f"{resources}/{{name}}", self._delete_resource),
                web.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", self._review_access),
                web.route("*", "/{rest:.*}", self._serve_other_path),
            ]
        )
        return application

    async def _serve_discovery(self, _request):
        return web.json_response({}, status=200 if self.installed else 404)

    async def _list_resources(self, request):
        plural, namespace = request.match_info["plural"], request.match_info.get("namespace")
        self.listed_plurals.append(plural)
        resources = (
            resource for key, resource in self.objects.items() if key[0] == plural and namespace in (None, key[1])
        )
        items = [resource.to_json() for resource in resources]
        return web.json_response({"metadata": {}, "items": items}, status=200 if self.installed else 404)

    def _find_resource(self, request):
        if resource := self.objects.get(tuple(request.match_info[part] for part in ("plural", "namespace", "name"))):
            return resource
        raise web.HTTPNotFound

    async def _get_resource(self, request):
        return web.json_response(self._find_resource(request).to_json())

    async def _delete_resource(self, request):
        resource = self._find_resource(request)
        return web.json_response(self.objects.pop((resource.plural, resource.namespace, resource.name)).to_json())

    async def _review_access(self, request):
        attributes = (await request.json())["spec"]["resourceAttributes"]
        return web.json_response({"status": {"allowed": attributes["resource"] not in self.forbidden_resources}})

    async def _serve_other_path(self, request):
        path = request.path
        if isinstance(status := self.objects_by_path.get(path), int):
            return web.json_response({"message": 'User "alice" is refused'}, status=status)
        if request.method != "GET":
            body = await request.json()
            path += f"/{body['metadata']['name']}" if request.method == "POST" else ""
            self.objects_by_path[path] = body
        return web.json_response(
            self.objects_by_path.get(path, {}), status=200 if path in self.objects_by_path else 404
        )

    async def _apply_campaign(self, request):
        """Apply a manifest. A new campaign is put in the operator's cache immediately."""
        manifest, namespace, name = await request.json(), request.match_info["namespace"], request.match_info["name"]
        kind = next(kind for kind in CAMPAIGN_KINDS if kind.get_kind() == manifest["kind"])
        campaign = self.objects.get((kind.plural, namespace, name))
        if "dryRun" in request.query:
            return web.json_response(campaign.to_json() | {"spec": manifest["spec"]})
        if campaign is None:
            campaign = self.add_campaign(kind, manifest["spec"], name, namespace)
        self.applied_manifests.append(manifest)
        self.on_apply(campaign)
        return web.json_response(campaign.to_json())

    async def _patch_resource(self, request):
        if "fieldManager" in request.query:
            return await self._apply_campaign(request)
        resource, annotations = self._find_resource(request), (await request.json())["metadata"]["annotations"]
        self.patches.append((resource.name, *annotations))
        resource.metadata.annotations |= annotations
        resource.metadata.resource_version = allocate_resource_version()
        self.on_patch(resource)
        return web.json_response(resource.to_json())

    async def _proxy_request(self, request):
        if not self.operator_running:
            return web.json_response({"message": "no endpoints available"}, status=503)
        url = self.operator_server.make_url(request.match_info["rest"]).with_query(request.query)
        headers = {tickets.HEADER: request.headers.get(tickets.HEADER, "")}
        async with self.http.request(
            request.method, url, headers=headers, data=await request.read() or None
        ) as response:
            return web.Response(status=response.status, body=await response.read(), content_type=response.content_type)


@contextlib.asynccontextmanager
async def open_evidence_api(store_directory):
    fixture = EvidenceApiFixture()
    async with (
        Server(fixture.build_application()) as fixture.api_server,
        aiohttp.ClientSession() as fixture.http,
        ApiClient(Configuration(host=str(fixture.api_server.make_url("")))) as client,
    ):
        fixture.store_directory, fixture.kube, fixture.store = (
            store_directory,
            KubeClient(client),
            await open_store(store_directory),
        )
        fixture.caches = ResourceCaches({kind: TaskPolicy() for kind in CAMPAIGN_KINDS})
        fixture.sidecars = SidecarRegistry(fixture.kube)
        clock = SimpleNamespace(now=lambda: fixture.now)
        application = EvidenceApi(
            caches=fixture.caches,
            kube=fixture.kube,
            clock=clock,
            store=fixture.store,
            sidecars=fixture.sidecars,
            tls_key=b"key",
            get_results=fixture.get_results,
            enqueue_campaign=lambda _campaign: None,
        ).build_application()
        application.add_routes(DiscoveryApi(SETTINGS, fixture.kube, clock, fixture.store, fixture.radar).build_routes())
        async with Server(application) as fixture.operator_server:
            yield fixture
