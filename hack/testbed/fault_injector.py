"""The faults that hack/chaos injects."""

import contextlib
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from testbed.fake_services import FakeServices
from testbed.installation import OPERATOR_PODS, RELEASE
from testbed.namespace_client import Json, NamespaceClient
from testbed.node import volumes
from testbed.node.cgroups import kill_container
from testbed.node.provider import restart_api_server

VOLUME_FULL_SECONDS = 3


@dataclass(frozen=True)
class FaultInjector:
    user: NamespaceClient
    admin: NamespaceClient
    fakes: FakeServices
    rng: random.Random
    has_node_access: bool
    """Whether the cluster is the Docker-free node, whose processes and volumes the host can access."""

    def inject_fault(self) -> str:
        """Inject one randomly chosen fault, and return its name."""
        weights: dict[Callable[[], None], float] = {
            self.kill_operator: 2,
            self.toggle_second_operator: 1,
            self.delete_pod: 3,
            self.force_delete_pod: 2,
            self.evict_pod: 2,
            self.fail_upload: 4,
            self.fail_lookup: 1,
        }
        if self.has_node_access:
            weights |= {self.kill_sidecar: 3, self.restart_api_server: 0.5, self.fill_evidence_volume: 0.5}
        (fault,) = self.rng.choices(list(weights), list(weights.values()))
        fault()
        return fault.__name__

    def kill_operator(self) -> None:
        if not self.has_node_access:
            self.admin.run_kubectl("delete", "pods", OPERATOR_PODS, "--grace-period=0", "--force")
            return
        # Send SIGKILL without SIGTERM. Also delete the Pod, or the kubelet's restart backoff grows to minutes.
        for pod in self.admin.list_objects("pods", OPERATOR_PODS):
            kill_containers(pod["status"].get("containerStatuses", []))
        self.admin.run_kubectl("delete", "pods", OPERATOR_PODS, "--wait=false")

    def toggle_second_operator(self) -> None:
        """Scale the operator from one replica to two, or back to one."""
        replicas = self.admin.get_object(f"deployment/{RELEASE}")["spec"]["replicas"]
        self.admin.run_kubectl("scale", f"deployment/{RELEASE}", f"--replicas={3 - replicas}")

    def delete_pod(self) -> None:
        for pod in self._sample_pod():
            self.user.run_kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false", check=False)

    def force_delete_pod(self) -> None:
        for pod in self._sample_pod():
            self.user.run_kubectl("delete", "pod", pod["metadata"]["name"], "--grace-period=0", "--force", check=False)

    def evict_pod(self) -> None:
        for pod in self._sample_pod():
            self.user.evict_pod(pod["metadata"]["name"])

    def kill_sidecar(self) -> None:
        for pod in self._sample_pod():
            statuses = pod["status"].get("initContainerStatuses", [])
            kill_containers([status for status in statuses if status["name"] == "sidecar"])

    def restart_api_server(self) -> None:
        restart_api_server(self.user.cluster)

    def fill_evidence_volume(self) -> None:
        with volumes.fill_volume(self.admin.get_object(f"pvc/{RELEASE}")["spec"]["volumeName"]):
            time.sleep(VOLUME_FULL_SECONDS)

    def fail_upload(self) -> None:
        self.fakes.inject_fault("upload", action=self.rng.choice(["status", "drop_before", "drop_after", "html"]))

    def fail_lookup(self) -> None:
        self.fakes.inject_fault("lookup", action=self.rng.choice(["status", "drop_before"]))

    def _sample_pod(self) -> list[Json]:
        """Return a list of one random task Pod, or an empty list if there is none."""
        pods = self.user.list_objects("pods")
        return self.rng.sample(pods, min(1, len(pods)))


def kill_containers(statuses: list[Json]) -> None:
    """Send SIGKILL to each container that `statuses` reports as running on the Docker-free node."""
    for status in statuses:
        if "running" in status["state"]:
            # The container may have exited since the status was written.
            with contextlib.suppress(OSError, StopIteration):
                kill_container(status["containerID"])
