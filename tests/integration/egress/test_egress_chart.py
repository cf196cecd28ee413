"""The Helm chart's egress proxy objects."""

import json
import os
import subprocess

import yaml

from dradar_operator.controller.settings import NetworkSettings
from dradar_operator.controller.task.policies import build_network_policy
from testbed import packages
from testbed.installation import CHART
from testbed.paths import TOOLS_DIRECTORY


def render_egress_objects(**values):
    packages.ensure_clients()
    env = {**os.environ, "PATH": f"{TOOLS_DIRECTORY / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    command = ["helm", "template", "release", CHART, "--kube-version=1.34.0", "--values=-"]
    values = json.dumps({"images": {"registry": "registry.example"}, **values})
    output = subprocess.run(command, input=values, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    manifests = filter(None, yaml.load_all(output, yaml.CSafeLoader))
    return {manifest["kind"]: manifest for manifest in manifests if manifest["metadata"]["name"].endswith("-egress")}


def test_proxy_network_policy_matches_task_egress_rules():
    network = {
        "requireEnforcement": True,
        "blockedCidrs": ["10.0.0.0/8", "fc00::/7"],
        "dns": [{"ipBlock": {"cidr": "10.0.0.10/32"}}],
        "extraEgress": [{"to": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]}],
    }
    policy = render_egress_objects(network=network)["NetworkPolicy"]["spec"]
    task_policy = build_network_policy(NetworkSettings.model_validate(network), "default")["spec"]
    assert policy["egress"] == task_policy["egress"][-3:]
    assert policy["ingress"][0]["from"][0]["podSelector"]["matchExpressions"][0] == {
        "key": "dradar.dev/task",
        "operator": "Exists",
    }


def test_proxy_pod_has_no_controller_credentials_and_restarts_only_for_own_settings():
    default_objects, changed_objects = (
        render_egress_objects(),
        render_egress_objects(network={"isolate": False}, operator={"env": {"A": "b"}}),
    )
    pod = default_objects["Deployment"]["spec"]["template"]
    assert (pod["spec"]["automountServiceAccountToken"], pod["spec"].get("serviceAccountName")) == (False, None)
    assert "tls" not in [mount["name"] for mount in pod["spec"]["containers"][0]["volumeMounts"]]
    assert changed_objects["Deployment"]["spec"]["template"] == pod
    assert changed_objects["NetworkPolicy"]["spec"]["policyTypes"] == ["Ingress"]
    assert (
        render_egress_objects(egress={"extraConfig": "never_direct allow all"})["Deployment"]["spec"]["template"] != pod
    )


def test_proxy_is_omitted_without_toolbox_image():
    assert render_egress_objects(images={"operator": "a", "sidecar": "b", "codex": "c"}) == {}
