"""Tests of the interpretation of a Pod's status."""

import pytest

from dradar_operator.api.pod import Pod
from dradar_operator.controller.task import pod_status


def build_pod_with_status(**status):
    return Pod.model_validate({"metadata": {"name": "p", "namespace": "n"}, "status": status})


def build_terminated_statuses(name, exit_code, reason="Error"):
    return [{"name": name, "state": {"terminated": {"exitCode": exit_code, "reason": reason}}}]


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        ({"containerStatuses": build_terminated_statuses("task", 137, "OOMKilled")}, "OutOfMemory"),
        ({"containerStatuses": build_terminated_statuses("task", 0, "Completed")}, "ContainerFailed"),
        ({"initContainerStatuses": build_terminated_statuses("toolkit", 1)}, "ContainerFailed"),
        (
            {
                "initContainerStatuses": build_terminated_statuses("toolkit", 0)
                + build_terminated_statuses("sidecar", 137)
            },
            None,
        ),
    ],
)
def test_termination_reason_ignores_sidecar_and_successful_init_container(status, reason):
    assert getattr(pod_status.get_termination_reason(build_pod_with_status(**status)), "reason", None) == reason


def test_evicted_pod_is_disrupted_despite_succeeded_phase():
    evicted = build_pod_with_status(phase="Succeeded", conditions=[{"type": "DisruptionTarget", "status": "True"}])
    assert pod_status.get_disruption_reason(evicted).reason == "Evicted"
