"""Tests of a task Pod's manifest."""

import pytest

from dradar_operator.controller.task.pod_builder import build_pod, compute_settings_digest
from tests.support.resource_builders import IMAGE, build_run, build_settings, build_task


def build_pod_spec(campaign=None, task_pods=None, **environment):
    campaign = campaign or build_run()
    return build_pod(build_task(campaign, 1, **environment), campaign, build_settings(**task_pods or {}), "CA")["spec"]


def get_read_only_by_path(container):
    return {mount["mountPath"]: mount.get("readOnly", False) for mount in container["volumeMounts"]}


def test_task_container_mounts_no_token_journal_or_input_volume():
    spec = build_pod_spec(build_run(inputs={"claimName": "claim", "path": "p"}))
    writable = dict.fromkeys(("/dradar-outbox", "/dradar-agent", "/dradar-evidence"), False)
    assert get_read_only_by_path(spec["containers"][0]) == {"/dradar-tools": True, **writable}
    assert spec["automountServiceAccountToken"] is False
    assert "shareProcessNamespace" not in spec


def test_environment_values_are_escaped_from_kubernetes_expansion():
    assert build_pod_spec(home="/$(OTHER)")["containers"][0]["env"][0] == {"name": "HOME", "value": "/$$(OTHER)"}


def test_campaign_resource_replaces_default_request_and_limit():
    defaults = {"requests": {"cpu": "2", "memory": "6Gi"}, "limits": {"memory": "8Gi"}}
    spec = build_pod_spec(build_run(pod={"resources": {"requests": {"memory": "16Gi"}}}), {"resources": defaults})
    assert spec["containers"][0]["resources"] == {"requests": {"cpu": "2", "memory": "16Gi"}, "limits": {}}


@pytest.mark.parametrize(
    ("mirrors", "name"),
    [
        ({"registry.example": "mirror.example/a"}, "mirror.example/a/tasks/one"),
        ({"registry.example": "x", "registry.example/tasks/": "mirror.example/"}, "mirror.example/one"),
        ({"registry.ex": "x"}, "registry.example/tasks/one"),
    ],
)
def test_mirror_replaces_whole_path_segments_and_keeps_digest(mirrors, name):
    assert (
        build_pod_spec(task_pods={"registryMirrors": mirrors})["containers"][0]["image"]
        == f"{name}@{IMAGE.partition('@')[2]}"
    )


@pytest.mark.parametrize(("image_volumes", "init_containers"), [(False, ["toolkit", "sidecar"]), (True, ["sidecar"])])
def test_toolkit_is_read_only_as_copy_or_image_volume(image_volumes, init_containers):
    spec = build_pod_spec(task_pods={"imageVolumes": image_volumes}, toolkitImage="kit")
    assert [container["name"] for container in spec["initContainers"]] == init_containers
    assert get_read_only_by_path(spec["containers"][0])["/dradar-toolkit"] is True


def test_settings_digest_depends_on_pod_settings_but_not_concurrency():
    digest = compute_settings_digest(build_run(), build_settings())
    assert compute_settings_digest(build_run(concurrency=9), build_settings()) == digest
    assert compute_settings_digest(build_run(pod={"nodeSelector": {"a": "b"}}), build_settings()) != digest


def test_gpu_type_is_required_in_every_node_selector_term():
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    zones = [{"key": "zone", "operator": "In", "values": [zone]} for zone in "ab"]
    affinity = {"nodeAffinity": {required: {"nodeSelectorTerms": [{"matchExpressions": [zone]} for zone in zones]}}}
    campaign, task_pods = (
        build_run(pod={"affinity": affinity}),
        {"gpus": {"typeLabel": "gpu", "types": {"t4": ["Tesla-T4"]}}},
    )
    gpu = {"key": "gpu", "operator": "In", "values": ["Tesla-T4", "H100"]}
    for _ in range(2):  # The second build shows that the first did not modify the campaign.
        node_affinity = build_pod_spec(campaign, task_pods, gpuTypes=["T4", "H100"])["affinity"]["nodeAffinity"]
        assert [term["matchExpressions"] for term in node_affinity[required]["nodeSelectorTerms"]] == [
            [zone, gpu] for zone in zones
        ]
