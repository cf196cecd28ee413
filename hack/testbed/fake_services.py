"""Configures the fake DRadar server, model and provider in a cluster, and reads their records."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fakes.manifests import SERVICE_NAME
from fakes.state import GITHUB_ID
from fakes.tenants import DEFAULT_TENANT
from testbed.api_server_client import Json, get_api_client
from testbed.cluster import KubernetesCluster
from testbed.installation import FAKES_NAMESPACE
from testbed.namespace_client import WAIT_TIMEOUT_SECONDS

_CONTROL_PATH = f"/api/v1/namespaces/{FAKES_NAMESPACE}/services/{SERVICE_NAME}:http/proxy/control"


@dataclass(frozen=True)
class FakeServices:
    """A client of the control API in hack/fakes/README.md, for one tenant."""

    cluster: KubernetesCluster
    tenant: str = DEFAULT_TENANT
    github_id: int = GITHUB_ID
    model: str | None = None
    """The `spec.model` that selects the tenant. The default tenant needs none."""

    @contextmanager
    def open_tenant(self, name: str) -> Iterator[FakeServices]:
        """Register a tenant for the duration of the context, and yield a client for it."""
        tenant = self._send_request("POST", "tenants", json={"name": name})
        try:
            yield FakeServices(self.cluster, name, tenant["github_id"], tenant["model"])
        finally:
            self._send_request("DELETE", f"tenants/{name}")

    def reset_state(self) -> None:
        self._send_tenant_request("POST", "reset")

    def update_settings(self, **settings: object) -> None:
        self._send_tenant_request("POST", "settings", json=settings)

    def inject_fault(self, route: str, **fault: object) -> None:
        self._send_tenant_request("POST", "faults", json={"route": route, **fault})

    def release_agents(self, **selector: object) -> None:
        self._send_tenant_request("POST", "release", json=selector)

    def wait_for_held_agents(self, count: int) -> None:
        """Block until exactly `count` agents are held."""
        self._send_tenant_request("GET", "held", params={"count": count, "timeout_seconds": WAIT_TIMEOUT_SECONDS})

    @property
    def state(self) -> Json:
        return self._send_tenant_request("GET", "state")

    @property
    def started_tasks(self) -> list[str]:
        """The task ID of each agent that has called the model. The record does not depend on the operator."""
        return sorted(agent["task"] for agent in self.state["agents"])

    @property
    def uploaded_tasks(self) -> list[str]:
        return sorted(submission["task_id"] for submission in self.state["submissions"])

    def get_provider_requests(self, key: str) -> list[Json]:
        return list(self._send_request("GET", "provider", params={"key": key})["requests"])

    def release_provider_requests(self, key: str, **selector: object) -> None:
        self._send_request("POST", "provider/release", json={"key": key, **selector})

    def _send_tenant_request(self, method: str, route: str, **options: Any) -> Json:
        return self._send_request(method, f"tenants/{self.tenant}/{route}", **options)

    def _send_request(self, method: str, route: str, **options: Any) -> Json:
        return get_api_client(self.cluster.kubeconfig).send_request(method, f"{_CONTROL_PATH}/{route}", **options)
