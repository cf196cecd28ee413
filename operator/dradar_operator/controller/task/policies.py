"""The NetworkPolicies and the PodDisruptionBudget that a namespace needs before it gets a task Pod.

They have no owner reference: deleting a campaign must not remove them while one of its agents is still stopping.
"""

import asyncio
import socket
from datetime import datetime, timedelta

from dradar_operator.api.meta import GROUP, TASK_LABEL, Json
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.settings import API_PORT, PROXY_PORT, SIDECAR_PORT, NetworkSettings, OperatorSettings
from dradar_operator.kube.client import KubeClient, KubeError

POLICY_NAME = "dradar-tasks"
CONFINING_POLICY_NAME = "dradar-confined"
CONFINED_LABEL = f"{GROUP}/confined"
EVICTION_PROTECTION_LABEL = f"{GROUP}/shielded"
REAPPLY_INTERVAL = timedelta(seconds=30)
# A network plugin applies policies to a new Pod shortly after it starts, so the isolation check retries.
MAX_PROBE_ROUNDS = 6
PARALLEL_PROBES = 3
PROBE_INTERVAL_SECONDS = 0.5

# More Pods than can exist, so every eviction is denied. Pods without a scalable owner cannot use `maxUnavailable`.
_MIN_AVAILABLE_PODS = 1_000_000
_AUTOSCALER_ANNOTATIONS = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


def build_eviction_protection_patch(*, enabled: bool) -> Json:
    """Return the metadata patch that protects a Pod from drains and autoscalers, or removes the protection."""
    return {
        "labels": {EVICTION_PROTECTION_LABEL: "true" if enabled else None},
        "annotations": _AUTOSCALER_ANNOTATIONS if enabled else dict.fromkeys(_AUTOSCALER_ANNOTATIONS),
    }


def build_disruption_budget() -> Json:
    spec = {"selector": {"matchLabels": {EVICTION_PROTECTION_LABEL: "true"}}, "minAvailable": _MIN_AVAILABLE_PODS}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": POLICY_NAME}, "spec": spec}


def build_network_policy(network: NetworkSettings, operator_namespace: str) -> Json:
    """Return the policy of unconfined Pods: egress to the operator, DNS and every address outside `blocked_cidrs`."""
    ipv6_cidrs = [cidr for cidr in network.blocked_cidrs if ":" in cidr]
    ipv4_cidrs = [cidr for cidr in network.blocked_cidrs if ":" not in cidr]
    internet = [
        {"ipBlock": {"cidr": "0.0.0.0/0", "except": ipv4_cidrs}},
        {"ipBlock": {"cidr": "::/0", "except": ipv6_cidrs}},
    ]
    egress = [_build_service_rule(operator_namespace, "dradar-operator", SIDECAR_PORT), {"to": internet}]
    # A rule with no peers would allow every address.
    if network.dns:
        egress.append({"to": network.dns, "ports": [{"protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")]})
    return _build_policy(POLICY_NAME, [*egress, *network.extra_egress], confined=False)


def build_confining_policy(operator_namespace: str) -> Json:
    """Return the policy of confined Pods: egress to the operator and the proxy only. DNS queries could leak data."""
    egress = [
        _build_service_rule(operator_namespace, "dradar-operator", SIDECAR_PORT),
        _build_service_rule(operator_namespace, "dradar-egress", PROXY_PORT),
    ]
    return _build_policy(CONFINING_POLICY_NAME, egress, confined=True)


def _build_service_rule(namespace: str, application: str, port: int) -> Json:
    peer = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": application}},
    }
    return {"to": [peer], "ports": [{"protocol": "TCP", "port": port}]}


def _build_policy(name: str, egress: list[Json], *, confined: bool) -> Json:
    """NetworkPolicies are additive, so the selectors of the two policies must be disjoint."""
    expressions = [
        {"key": TASK_LABEL, "operator": "Exists"},
        {"key": CONFINED_LABEL, "operator": "Exists" if confined else "DoesNotExist"},
    ]
    spec = {"podSelector": {"matchExpressions": expressions}, "policyTypes": ["Ingress", "Egress"], "egress": egress}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": name}, "spec": spec}


async def resolve_service_address(service: str) -> str:
    """Return the cluster IP of the Service with the DNS name `service`. Raise RetryableError if it has none."""
    try:
        return str((await asyncio.get_running_loop().getaddrinfo(service, None, type=socket.SOCK_STREAM))[0][4][0])
    except OSError as error:
        raise RetryableError(
            Reason.SERVICE_UNKNOWN, f"The operator cannot resolve {service}: {error}. Ask the admin."
        ) from None


class NamespacePolicies:
    """Applies the policies, and verifies that the network plugin enforces them."""

    def __init__(self, kube: KubeClient, clock: Clock, settings: OperatorSettings) -> None:
        self._kube = kube
        self._clock = clock
        self._settings = settings
        # By namespace and confinement. After a restart the policies are applied again, which is idempotent.
        self._applied_at: dict[tuple[str, bool], datetime] = {}

    async def apply_policies(self, task: DRadarTask) -> None:
        """Apply the policies that the task's Pod needs, unless that was done within REAPPLY_INTERVAL."""
        settings, now, key = self._settings, self._clock.now(), _get_cache_key(task)
        namespace, confined = key
        if key in self._applied_at and now < self._applied_at[key] + REAPPLY_INTERVAL:
            return
        if settings.network:
            await self._apply_object(
                namespace, "networkpolicies", build_network_policy(settings.network, settings.namespace)
            )
        if confined:
            await self._apply_object(namespace, "networkpolicies", build_confining_policy(settings.namespace))
        if settings.task_pods.shield:
            await self._apply_object(namespace, "poddisruptionbudgets", build_disruption_budget())
        self._applied_at[key] = now

    async def confine_pod(self, pod: Json) -> None:
        """Select `pod` for the confining policy. DNS then fails at once, and two host aliases replace it."""
        hosts = (self._settings.operator_host, self._settings.proxy_host)
        pod["metadata"]["labels"][CONFINED_LABEL] = "true"
        pod["spec"] |= {
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "hostAliases": [{"ip": await resolve_service_address(host), "hostnames": [host]} for host in hosts],
        }

    async def verify_isolation(self, task: DRadarTask, sandbox: Sandbox) -> None:
        """Raise RetryableError if the Pod can reach the operator's API port, which its NetworkPolicy forbids."""
        confined, network = task.spec.environment.confined, self._settings.network
        if not (confined or (network and network.require_enforcement)):
            return
        for _ in range(MAX_PROBE_ROUNDS):
            # With several probes, one lost packet is not mistaken for a blocked port.
            probes = (sandbox.can_reach(self._settings.operator_host, API_PORT) for _ in range(PARALLEL_PROBES))
            if not any(await asyncio.gather(*probes)):
                return
            await self._clock.sleep(PROBE_INTERVAL_SECONDS)
        self._applied_at.pop(_get_cache_key(task), None)
        await self.apply_policies(task)
        name, workaround = POLICY_NAME, "accept the risk with the Helm value network.requireEnforcement=false"
        if confined:
            name, workaround = CONFINING_POLICY_NAME, "you can apply a campaign with `egress: {mode: open}`"
        raise RetryableError(
            Reason.NETWORK_NOT_ISOLATED,
            f"The Pod reaches a port that NetworkPolicy {name} forbids, so its agent is not started. Either the "
            "network plugin does not enforce policies, or another policy in this namespace allows more. The admin "
            f"can fix that, or {workaround}.",
        )

    async def _apply_object(self, namespace: str, plural: str, body: Json) -> None:
        name = body["metadata"]["name"]
        try:
            await self._kube.apply(f"/apis/{body['apiVersion']}/namespaces/{namespace}/{plural}/{name}", body)
        except KubeError as error:
            if not error.is_permanent:
                raise
            message = f"The API server rejected {body['kind']} {name}: {error}"
            raise RetryableError(Reason.SAFEGUARD_REFUSED, message) from error


def _get_cache_key(task: DRadarTask) -> tuple[str, bool]:
    return task.namespace, bool(task.spec.environment.confined)
