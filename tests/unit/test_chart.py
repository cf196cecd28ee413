"""Tests of the manifests that the Helm chart renders."""

import json
import os
import subprocess

import pytest
import yaml

from dradar_operator.api.v1alpha1.harness import DRadarHarness
from dradar_operator.controller.scheduler.quotas import CONFIG_MAP_KEY, AgentQuotas
from dradar_operator.controller.settings import OperatorSettings
from testbed import packages
from testbed.installation import CHART
from testbed.paths import TOOLS_DIRECTORY


@pytest.fixture(scope="module")
def helm():
    packages.ensure_clients()
    env = {**os.environ, "PATH": f"{TOOLS_DIRECTORY / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def render_chart(**values):
        command = ["helm", "template", "release", CHART, "--kube-version=1.34.0", "--values=-"]
        values = json.dumps({"images": {"registry": "registry.example/team"}, **values})
        return subprocess.run(command, input=values, env=env, capture_output=True, text=True)

    return render_chart


def get_objects_of_kind(rendered, kind):
    assert rendered.stderr == ""
    return [manifest for manifest in yaml.safe_load_all(rendered.stdout) if manifest and manifest["kind"] == kind]


def get_config_map_value(rendered, key):
    config_maps = get_objects_of_kind(rendered, "ConfigMap")
    return next(config_map["data"][key] for config_map in config_maps if key in config_map["data"])


def test_default_values_enable_protections_and_match_operator_models(helm):
    rendered = helm()
    rendered_settings = json.loads(get_config_map_value(rendered, "settings.json"))
    settings = OperatorSettings.model_validate(rendered_settings)
    assert settings.model_dump(mode="json", by_alias=True, exclude_unset=True) == rendered_settings
    assert (settings.network.require_enforcement, settings.task_pods.shield) == (True, True)
    assert settings.task_pods.sidecar_image == "registry.example/team/dradar-sidecar:0.1.0"
    assert AgentQuotas.model_validate(yaml.safe_load(get_config_map_value(rendered, CONFIG_MAP_KEY))) == AgentQuotas()
    for harness in get_objects_of_kind(rendered, "DRadarHarness"):
        assert (
            DRadarHarness.model_validate(harness).spec.model_dump(by_alias=True, exclude_unset=True) == harness["spec"]
        )


def test_chart_accepts_previous_default_of_removed_value(helm):
    assert get_config_map_value(
        helm(dradar={"ignoreExecutionEnvironment": False}), "settings.json"
    ) == get_config_map_value(helm(), "settings.json")


def test_false_values_override_true_defaults(helm):
    rendered = helm(taskPods={"shield": False}, network={"isolate": False})
    settings = OperatorSettings.model_validate_json(get_config_map_value(rendered, "settings.json"))
    assert (settings.network, settings.task_pods.shield) == (None, False)


@pytest.mark.parametrize(
    ("values", "expected_error"),
    [
        ({"images": {}}, "set images.registry"),
        ({"limits": {"agent": 3}}, "agent"),
        ({"dradar": {"apiUrl": "http://plain.example"}}, "apiUrl"),
        ({"dradar": {"ignoreExecutionEnvironment": True}}, "dradar.ignoreExecutionEnvironment was removed"),
        ({"network": {"blockedCidrs": ["10.0.0.0"]}}, "blockedCidrs"),
    ],
)
def test_chart_rejects_invalid_value_and_names_it(helm, values, expected_error):
    rendered = helm(**values)
    assert rendered.returncode == 1
    assert expected_error in rendered.stderr


def test_service_monitor_scrapes_existing_service_port(helm):
    rendered = helm(metrics={"serviceMonitor": True, "alertRules": True, "labels": {"team": "a"}})
    services, (monitor,), (rules,) = (
        get_objects_of_kind(rendered, kind) for kind in ("Service", "ServiceMonitor", "PrometheusRule")
    )
    selector_labels = monitor["spec"]["selector"]["matchLabels"].items()
    (service,) = (service for service in services if selector_labels <= service["metadata"]["labels"].items())
    assert monitor["spec"]["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]
    assert rules["metadata"]["labels"]["team"] == "a"
    assert all("dradar_" in rule["expr"] for rule in rules["spec"]["groups"][0]["rules"])
