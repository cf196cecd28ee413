"""Creates, patches and deletes task Pods through the API server, and keeps the Pod cache current."""

import asyncio
import contextlib
import logging
from datetime import timedelta

from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.sandbox.connections import SidecarRegistry
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.controller.task.pod_builder import (
    SETTINGS_ANNOTATION,
    build_pod,
    compute_settings_digest,
    get_max_wait,
)
from dradar_operator.controller.task.policies import (
    EVICTION_PROTECTION_LABEL,
    NamespacePolicies,
    build_eviction_protection_patch,
)
from dradar_operator.kube.client import KubeClient, KubeConflictError, KubeError

logger = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT_SECONDS = 2
FORCE_DELETE_DELAY = timedelta(minutes=1)


class PodControl:
    """Stateless operations on a task's Pod. PodManager decides when to use them."""

    def __init__(
        self,
        *,
        caches: ResourceCaches,
        kube: KubeClient,
        clock: Clock,
        sidecars: SidecarRegistry,
        policies: NamespacePolicies,
        settings: OperatorSettings,
        operator_ca: str,
    ) -> None:
        self._caches = caches
        self._kube = kube
        self._clock = clock
        self._sidecars = sidecars
        self._policies = policies
        self._settings = settings
        self._operator_ca = operator_ca

    def get_pod(self, task: DRadarTask) -> Pod | None:
        return self._caches.get_pod(task)

    def get_sandbox(self, task: DRadarTask) -> Sandbox | None:
        """Return the RPC client of the task's Pod, or None if the task has no Pod."""
        pod = self.get_pod(task)
        return Sandbox(self._sidecars, pod.uid, task.spec.environment.workdir or ".") if pod else None

    def is_outdated(self, pod: Pod, task: DRadarTask, campaign: Campaign) -> bool:
        """Return whether the Pod's settings have changed, or its deadline no longer leaves enough time for an agent."""
        started_at = pod.status.start_time
        is_too_old = started_at is not None and self._clock.now() > started_at + get_max_wait(task)
        expected_digest = compute_settings_digest(campaign, self._settings)
        return is_too_old or pod.metadata.annotations.get(SETTINGS_ANNOTATION) != expected_digest

    async def refresh_pod(self, task: DRadarTask) -> None:
        """Update the cached Pod from the API server."""
        await self._caches.pods.fetch(self._kube, task.namespace, task.name)

    async def create_pod(self, task: DRadarTask, campaign: Campaign) -> None:
        """Apply the namespace's policies, then create the Pod unless it exists. Raise RetryableError on rejection."""
        await self._policies.apply_policies(task)
        body = build_pod(task, campaign, self._settings, self._operator_ca)
        if task.spec.environment.confined:
            await self._policies.confine_pod(body)
        try:
            self._caches.pods.put(await self._kube.create(Pod, body))
        except KubeConflictError:
            await self.refresh_pod(task)
        except KubeError as error:
            if not error.is_permanent:
                raise
            if _is_quota_exceeded(error):
                hint = "Wait for other Pods to end, or lower spec.pod.resources of the campaign."
                raise RetryableError(Reason.QUOTA_EXCEEDED, f"A ResourceQuota is exceeded: {error}. {hint}") from error
            hint = "Change spec.pod of the campaign, or the namespace's quota or policy."
            raise RetryableError(Reason.POD_REFUSED, f"The API server rejected the Pod: {error}. {hint}") from error

    async def delete_pod(self, task: DRadarTask) -> None:
        """Ask the Pod's containers to exit, and delete it. Do nothing if the task has no Pod."""
        pod, sandbox = self.get_pod(task), self.get_sandbox(task)
        if pod is None or sandbox is None:
            return
        if sandbox.is_connected:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(sandbox.shut_down(), SHUTDOWN_TIMEOUT_SECONDS)
        if terminating_pod := await self._kube.delete(pod, grace_seconds=1):
            self._caches.pods.put(terminating_pod)
        else:
            self._caches.pods.remove(pod)

    async def force_delete_if_stuck(self, task: DRadarTask) -> None:
        """Force-delete a Pod that stays Terminating, as on a failed node. The start gate makes this safe."""
        pod = self.get_pod(task)
        if pod is None or (deletion_due_at := pod.metadata.deletion_timestamp) is None:
            return
        if self._clock.now() > deletion_due_at + FORCE_DELETE_DELAY and self._sidecars.get(pod.uid) is None:
            await self._kube.delete(pod, grace_seconds=0)
            await self.refresh_pod(task)

    async def set_eviction_protection(self, task: DRadarTask, *, enabled: bool) -> None:
        """Add the Pod to the PodDisruptionBudget or remove it, unless the admin has disabled the protection."""
        pod = self.get_pod(task)
        if pod and self._settings.task_pods.shield and enabled != (EVICTION_PROTECTION_LABEL in pod.metadata.labels):
            patch = build_eviction_protection_patch(enabled=enabled)
            try:
                self._caches.pods.put(await self._kube.patch_metadata(pod, patch))
            except KubeError as error:
                # The protection is best-effort, and its failure must not interrupt the agent that it protects.
                logger.warning("cannot set the eviction protection of Pod %s to %s: %s", pod.name, enabled, error)


def _is_quota_exceeded(error: KubeError) -> bool:
    """ResourceQuota admission returns a generic 403, so only the message distinguishes it from other rejections."""
    return "exceeded quota" in str(error)
