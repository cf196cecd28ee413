"""A cluster and its operator processes in one event loop, with the actions that a user can take on them."""

import asyncio
import base64
import contextlib
import sys
import tempfile
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from unittest.mock import patch

from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.harness import DRadarHarness
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.evidence import layout
from dradar_operator.kube.client import build_resource_path
from tests.support.simulation.api_server import FakeApiServer
from tests.support.simulation.harness import API_KEY, HARNESS_SPEC
from tests.support.simulation.operator_process import OPERATOR_NAMESPACE, OperatorProcess
from tests.support.simulation.virtual_time import VirtualClock

NAMESPACE = "team"
CAMPAIGN_NAME = "run"
WAIT_TIMEOUT_SECONDS = 24 * 3600
# A simulated task creates hundreds of small files, which take less CPU time on Linux's tmpfs.
_TMPFS_DIRECTORY = "/dev/shm" if sys.platform == "linux" else None


class Simulation(ABC):
    """Holds one campaign. Subclasses add the node and the handlers of a campaign kind."""

    def __init__(self, directory, node_class):
        self.directory, self.evidence_root = directory, directory / "evidence"
        self.clock = VirtualClock()
        self.campaign_type = None
        self.dradar_url = "https://dradar.invalid"
        self.dradar_settings = {}
        """The Helm values under `dradar`, which an operator reads when it starts."""
        self.faults = []
        self.restart_delay_seconds = 1
        """The time from an operator's crash to the start of its replacement."""
        self.operators = []
        self._has_operator = False
        self._background_tasks = set()
        self._resources_by_version = {}
        self.api = FakeApiServer(self.clock)
        self.node = node_class(self.api, self.clock, directory / "node", self.create_background_task)
        self._create_resource(DRadarHarness, OPERATOR_NAMESPACE, "codex", HARNESS_SPEC)
        metadata = {"namespace": OPERATOR_NAMESPACE, "name": "dradar-operator-limits"}
        self.api.handle_request("POST", "/api/v1/configmaps", {"metadata": metadata, "data": {"limits.yaml": "{}"}})
        self.set_secret("model", OPENAI_API_KEY=API_KEY)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, *arguments):
        """Yield a simulation in a temporary directory. On exit, raise the error of any failed background task."""
        # A simulated crash never loses the page cache, so fsync has no observable effect.
        with (
            tempfile.TemporaryDirectory(dir=_TMPFS_DIRECTORY) as directory,
            patch("os.fsync", lambda _descriptor: None),
        ):
            async with contextlib.aclosing(cls(Path(directory), *arguments)) as simulation:
                yield simulation

    async def aclose(self):
        while running_tasks := [task for task in self._background_tasks if not task.done()]:
            for task in running_tasks:
                task.cancel()
            await asyncio.wait(running_tasks)
        for task in self._background_tasks:
            if not task.cancelled():
                task.result()

    @abstractmethod
    def start_campaign(self, **spec):
        """Apply a campaign with the subclass's default spec, updated with `spec`."""

    @abstractmethod
    def is_idle(self):
        """Return whether only a user action can make the campaign progress."""

    @property
    def campaign(self):
        body = self.api.get_object(self.campaign_type.plural, NAMESPACE, CAMPAIGN_NAME)
        return self._parse_resource(self.campaign_type, body)

    @property
    def tasks(self):
        return [self._parse_resource(DRadarTask, body) for body in self.api.list_objects(DRadarTask.plural)]

    @property
    def pods(self):
        return [self._parse_resource(Pod, body) for body in self.api.list_objects(Pod.plural)]

    def get_evidence_directory(self, resource):
        directory = self.evidence_root / self.campaign.status.evidence.path
        return directory / layout.get_task_path(resource.name) if isinstance(resource, DRadarTask) else directory

    def create_background_task(self, coroutine):
        """Run `coroutine` until the simulation closes. Its failure cancels all background tasks."""
        self._background_tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._handle_task_done)
        return task

    def add_operator(self, watch_delay_seconds=0.05):
        """Start an operator process that is replaced after each crash."""

        async def supervise_operator():
            while True:
                self.operators.append(operator := OperatorProcess(self, watch_delay_seconds))
                await operator.run_until_crash()
                await asyncio.sleep(self.restart_delay_seconds)

        self.create_background_task(supervise_operator())
        self._has_operator = True

    def crash_operator(self):
        self.operators[-1].interceptor.crashed.set()

    async def restart_operator(self):
        self.crash_operator()
        await asyncio.sleep(self.restart_delay_seconds + 1)

    def set_secret(self, name, /, **values):
        self.delete_secret(name)
        data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
        secret = {"metadata": {"namespace": NAMESPACE, "name": name}, "data": data}
        self.api.handle_request("POST", f"/api/v1/namespaces/{NAMESPACE}/secrets", secret)

    def delete_secret(self, name):
        if secret := self.api.get_object("secrets", NAMESPACE, name):
            self.api.remove_object("secrets", secret)

    def apply_campaign(self, campaign_type, spec):
        """Create the campaign, and start an operator unless the test has started one."""
        if not self._has_operator:
            self.add_operator()
        self.campaign_type = campaign_type
        self._create_resource(campaign_type, NAMESPACE, CAMPAIGN_NAME, spec)

    async def run_campaign(self, **spec):
        """Start a campaign and wait until it is idle. Return its first task, or None."""
        self.start_campaign(**spec)
        return await self.wait_until_idle()

    def patch_spec(self, **spec):
        path = build_resource_path(self.campaign_type, NAMESPACE, CAMPAIGN_NAME)
        self.api.handle_request("PATCH", path, {"spec": spec})

    def delete_resource(self, resource):
        self.api.handle_request("DELETE", build_resource_path(type(resource), resource.namespace, resource.name))

    def remove_pod(self, name=None):
        """Remove the named Pod, or else the first one, as the loss of its node does."""
        self.api.remove_object("pods", self.api.get_object("pods", NAMESPACE, name or self.pods[0].name))

    async def request_action(self, action, resource):
        """Annotate `resource` as `kubectl dradar ACTION` does, and return the result of `wait_until_idle`."""
        path = build_resource_path(type(resource), resource.namespace, resource.name)
        annotations = {f"dradar.dev/{action}": uuid.uuid4().hex}
        self.api.handle_request("PATCH", path, {"metadata": {"annotations": annotations}})
        return await self.wait_until_idle()

    async def wait_until(self, predicate):
        """Wait until `predicate()` is true. It is evaluated after each change in the API server."""
        try:
            async with asyncio.timeout(WAIT_TIMEOUT_SECONDS):
                while not predicate():
                    await self.api.wait_for_change()
        except TimeoutError:
            task_states = [(task.status.stage, task.status.state) for task in self.tasks]
            raise AssertionError(
                f"predicate still false after {WAIT_TIMEOUT_SECONDS} virtual seconds; "
                f"campaign state: {self.campaign.status.state}, task states: {task_states}"
            ) from None

    async def wait_for_stage(self, stage):
        await self.wait_until(lambda: any(task.status.stage == stage for task in self.tasks))

    async def wait_until_idle(self):
        """Wait until the campaign stays idle for longer than a restart takes. Return its first task, or None."""
        await asyncio.sleep(1)
        while True:
            await self.wait_until(self.is_idle)
            await asyncio.sleep(self.restart_delay_seconds + 5)
            if self.is_idle():
                return next(iter(self.tasks), None)

    def _handle_task_done(self, task):
        if task.cancelled() or not task.exception():
            self._background_tasks.discard(task)
        else:
            for other_task in self._background_tasks:
                other_task.cancel()

    def _parse_resource(self, resource_type, body):
        """Parse each resource version once, because a predicate reads all resources after every change."""
        version = body["metadata"]["resourceVersion"]
        if version not in self._resources_by_version:
            self._resources_by_version[version] = resource_type.model_validate(body)
        return self._resources_by_version[version]

    def _create_resource(self, resource_type, namespace, name, spec):
        resource = resource_type.model_validate({"metadata": {"namespace": namespace, "name": name}, "spec": spec})
        self.api.handle_request("POST", build_resource_path(resource_type, namespace), resource.to_json())
