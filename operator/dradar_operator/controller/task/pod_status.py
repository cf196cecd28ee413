"""Translates a Pod's status into condition details that name the cause and the fix."""

from dradar_operator.api.pod import ContainerStatus, Pod
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.controller.task.pod_builder import SIDECAR_CONTAINER

_PULL_FAILURE_REASONS = {
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "RegistryUnavailable",
}
_STARTING_REASONS = {"", "ContainerCreating", "PodInitializing"}

POD_LOST = ConditionDetail(Reason.POD_LOST, "The Pod was force-deleted, or its node was removed.")


def get_pending_reason(pod: Pod) -> ConditionDetail | None:
    """Return why the Pod has not started, if the cause needs attention. The Pod may still start later."""
    for condition in pod.status.conditions:
        if condition.type == "PodScheduled" and condition.reason == "Unschedulable":
            hint = "Add capacity, or change spec.pod of the campaign (resources, nodeSelector, tolerations)."
            return ConditionDetail(Reason.UNSCHEDULABLE, f"The Pod cannot be scheduled: {condition.message} {hint}")
        if condition.type == "PodScheduled" and condition.reason == "SchedulingGated":
            return ConditionDetail(
                Reason.QUEUED, "The Pod is waiting for admission by its queue. This time counts toward no timeout."
            )
    for container in _list_container_statuses(pod):
        waiting = container.state.waiting
        if waiting and waiting.reason in _PULL_FAILURE_REASONS:
            hint = "Check that nodes reach the registry, or set spec.pod.imagePullSecrets of the campaign."
            return ConditionDetail(
                Reason.IMAGE_PULL_FAILED, f"Cannot pull {container.image}. {hint} ({waiting.message})"
            )
        if waiting and waiting.reason not in _STARTING_REASONS:
            message = f"Container {container.name} does not start: {waiting.message}. See `kubectl describe pod`."
            return ConditionDetail(waiting.reason, message)
    return None


def get_disruption_reason(pod: Pod) -> ConditionDetail | None:
    """Return why the cluster is terminating the Pod, or None if it is not."""
    for condition in pod.status.conditions:
        if condition.type in ("DisruptionTarget", "TerminationTarget") and condition.status == "True":
            return ConditionDetail(Reason.EVICTED, f"The Pod was evicted ({condition.reason}: {condition.message}).")
    if pod.status.reason == "DeadlineExceeded":
        return ConditionDetail(
            Reason.POD_EXPIRED, "The Pod reached its deadline before the operator could fetch its result."
        )
    if pod.status.phase == "Failed" and pod.status.reason:
        return ConditionDetail(
            Reason.EVICTED, f"The kubelet terminated the Pod ({pod.status.reason}: {pod.status.message})."
        )
    return ConditionDetail(Reason.POD_DELETED, "The Pod was deleted.") if pod.is_deleting else None


def get_termination_reason(pod: Pod) -> ConditionDetail | None:
    """Return why the task container has terminated or can never start, or None."""
    for container in _list_container_statuses(pod):
        terminated = container.state.terminated
        if terminated is None or container.name == SIDECAR_CONTAINER:
            continue
        if terminated.reason == "OOMKilled":
            hint = "Raise spec.pod.resources.limits.memory of the campaign."
            return ConditionDetail(Reason.OUT_OF_MEMORY, f"Container {container.name} ran out of memory. {hint}")
        if terminated.exit_code or container in pod.status.container_statuses:
            detail = f"{terminated.reason}, exit code {terminated.exit_code}. {terminated.message}".strip()
            return ConditionDetail(Reason.CONTAINER_FAILED, f"Container {container.name} ended: {detail}")
    return None


def is_terminated(pod: Pod) -> bool:
    """Return whether the Pod is in a final phase and its sidecar has exited."""
    sidecars = [status for status in pod.status.init_container_statuses if status.name == SIDECAR_CONTAINER]
    return pod.status.phase in ("Failed", "Succeeded") and not any(sidecar.state.running for sidecar in sidecars)


def is_started(pod: Pod) -> bool:
    return any(container.state.running for container in pod.status.container_statuses)


def _list_container_statuses(pod: Pod) -> list[ContainerStatus]:
    return [*pod.status.init_container_statuses, *pod.status.container_statuses]
