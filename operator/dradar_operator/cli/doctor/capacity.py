"""Checks that the ResourceQuotas and the nodes have capacity for a task Pod."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity

from dradar_operator.api.meta import Json
from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.campaign import ResourceRequirements
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.doctor.result import DoctorResult, DoctorStatus
from dradar_operator.kube.client import KubeError

type _Quantities = dict[str, Decimal]


async def check_capacity(session: ClusterSession, resources: ResourceRequirements) -> DoctorResult:
    """Estimate how many Pods with `resources` fit, ignoring affinities and the sidecar's small requests."""
    required = _parse_quantities({**resources.limits, **resources.requests, "pods": 1})
    size = ", ".join(f"{name} {quantity}" for name, quantity in resources.requests.items()) or "no requests"
    quotas = await session.kube.request_json("GET", f"/api/v1/namespaces/{session.namespace}/resourcequotas")
    for quota in quotas["items"]:
        hard, used = (_parse_quantities(quota.get("status", {}).get(key, {})) for key in ("hard", "used"))
        if not _count_fitting_pods(required, {name: limit - used.get(name, 0) for name, limit in hard.items()}):
            message = f"ResourceQuota {quota['metadata']['name']} has no capacity for a task ({size})."
            hint = "Wait for other Pods to terminate, lower spec.pod.resources, or request a larger quota."
            return DoctorResult(DoctorStatus.WARNING, message, hint)
    try:
        allocatable, unreserved = await _fetch_node_capacities(session)
    except KubeError as error:
        if not error.is_permanent:
            raise
        return DoctorResult(DoctorStatus.UNKNOWN, f"The quotas admit a task ({size}), but you may not list the nodes.")
    if not any(_count_fitting_pods(required, node) for node in allocatable):
        hint = "Lower spec.pod.resources, add tolerations, or add a larger node. An autoscaler may add one."
        return DoctorResult(DoctorStatus.FAILED, f"No ready, untainted node is large enough for a task ({size}).", hint)
    if pod_count := sum(_count_fitting_pods(required, node) for node in unreserved):
        return DoctorResult(DoctorStatus.OK, f"The nodes have capacity for about {pod_count} more tasks ({size}).")
    message = f"The nodes have no free capacity for a task ({size})."
    return DoctorResult(DoctorStatus.WARNING, message, "Tasks stay pending until other Pods terminate.")


async def _fetch_node_capacities(session: ClusterSession) -> tuple[list[_Quantities], list[_Quantities]]:
    """Return the allocatable and the unreserved resources of each schedulable node."""
    nodes = filter(_is_schedulable, (await session.kube.request_json("GET", "/api/v1/nodes"))["items"])
    allocatable = {node["metadata"]["name"]: _parse_quantities(node["status"]["allocatable"]) for node in nodes}
    unreserved = {name: dict(quantities) for name, quantities in allocatable.items()}
    async for page in session.kube.list_pages(Pod, None):
        for pod in page["items"]:
            capacity = unreserved.get(pod["spec"].get("nodeName"))
            if capacity and pod["status"].get("phase") not in ("Succeeded", "Failed"):
                for name, quantity in _iterate_requests(pod["spec"]):
                    capacity[name] = capacity.get(name, Decimal()) - quantity
    return list(allocatable.values()), list(unreserved.values())


def _iterate_requests(pod_spec: Json) -> Iterator[tuple[str, Decimal]]:
    yield "pods", Decimal(1)
    sidecars = [container for container in pod_spec.get("initContainers", []) if container.get("restartPolicy")]
    for container in pod_spec["containers"] + sidecars:
        yield from _parse_quantities(container.get("resources", {}).get("requests", {})).items()


def _is_schedulable(node: Json) -> bool:
    is_tainted = any(taint["effect"] != "PreferNoSchedule" for taint in node["spec"].get("taints", []))
    conditions = {condition["type"]: condition["status"] for condition in node["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and not (is_tainted or node["spec"].get("unschedulable"))


def _parse_quantities(quantities: Mapping[str, int | str]) -> _Quantities:
    return {name.removeprefix("requests."): parse_quantity(value) for name, value in quantities.items()}  # type: ignore[no-untyped-call]


def _count_fitting_pods(required: _Quantities, capacity: _Quantities) -> int:
    """Return 1 if `capacity` limits none of the required resources."""
    counts = (int(capacity[name] // quantity) for name, quantity in required.items() if quantity and name in capacity)
    return max(0, min(counts, default=1))
