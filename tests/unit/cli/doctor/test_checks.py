"""Tests of `doctor`."""

import json

import pytest

from dradar_operator.api.v1alpha1.crd import build_crd
from dradar_operator.api.v1alpha1.kinds import RESOURCE_KINDS
from dradar_operator.cli.client.secrets import encode_secret_data

CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAMESPACE_PATH = "/api/v1/namespaces/team"
DEFINITIONS = {resource: build_crd(resource) for resource in RESOURCE_KINDS}


def make_node(name, cpu, **spec):
    status = {"allocatable": {"cpu": cpu, "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": name}, "spec": spec, "status": status}


@pytest.fixture
def run_doctor(cluster, run_cli, monkeypatch):
    """Set up a healthy cluster. Return a function that runs `doctor` and returns the non-ok results by name."""
    monkeypatch.setattr("dradar_operator.cli.doctor.cluster.build_crd", DEFINITIONS.get)
    pod = {"spec": {"nodeName": "a", "containers": [{"resources": {"requests": {"cpu": "2500m"}}}]}, "status": {}}
    secrets = {
        "my-dradar": {"github_id": b"42", "scoring_key": b"s3cr3t"},
        "my-codex": {"OPENAI_API_KEY": b"s3cr3t"},
        "my-provider": {"key": b"s3cr3t"},
    }
    cluster.objects_by_path |= {f"{CRDS_PATH}/{crd['metadata']['name']}": crd for crd in DEFINITIONS.values()}
    cluster.objects_by_path |= {
        f"{NAMESPACE_PATH}/secrets/{name}": {"data": encode_secret_data(data)} for name, data in secrets.items()
    }
    cluster.objects_by_path |= {
        "/version": {"gitVersion": "v1.34.3"},
        "/api/v1/nodes": {"items": [make_node("a", "8"), make_node("b", "64", taints=[{"effect": "NoSchedule"}])]},
        "/api/v1/pods": {"metadata": {}, "items": [pod]},
        f"{NAMESPACE_PATH}/resourcequotas": {"items": []},
    }
    cluster.on_apply = lambda probe: setattr(probe.status, "passed", 1)

    async def invoke_doctor(*flags):
        result = await run_cli("doctor", "-o", "json", *flags)
        checks = json.loads(result.stdout)["checks"]
        failures = [check for check in checks if check["result"] == "failed"]
        assert (result.exit_code, all(check["remedy"] for check in failures)) == (int(bool(failures)), True)
        assert [word for word in ("s3cr3t", "alice", "127.0.0.1") if word in result.output] == []
        assert [key for key in cluster.objects if key[0] == "dradarevals"] == []
        return {check["name"]: f"{check['result']}: {check['message']}" for check in checks if check["result"] != "ok"}

    return invoke_doctor


async def test_doctor_passes_on_healthy_cluster(cluster, run_doctor, run_cli):
    assert await run_doctor() == {}
    assert "capacity for about 2 more tasks" in (await run_cli("doctor", "--quick")).stdout
    assert (len(cluster.applied_manifests), cluster.radar.requests) == (1, ["offer", "deepswe"])


async def test_doctor_reports_each_failure(cluster, run_doctor):
    cluster.objects_by_path[f"{CRDS_PATH}/dradarruns.dradar.dev"] = {
        "spec": {"versions": [{"name": "v1alpha1", "schema": {}}]}
    }
    cluster.objects_by_path[f"{NAMESPACE_PATH}/secrets/my-codex"] = {
        "data": encode_secret_data({"auth.json": b"s3cr3t"})
    }
    cluster.objects_by_path["/api/v1/nodes"] = {"items": [make_node("a", "1900m")]}
    cluster.forbidden_resources.append("pods")
    (cluster.store_directory / ".checks").touch()
    cluster.on_apply = lambda probe: cluster.set_condition(probe, "Blocked", "NetworkNotIsolated")
    results = await run_doctor("--library", "http://example.com", "--secret", "absent")
    expected_errors = {
        "CRDs": "DRadarRun:",
        "store": "store failed",
        "rights": "create pods/exec",
        "room": "large enough",
    }
    expected_errors |= {"model login": "not JSON", "provider key": "does not exist", "contract": "no such library"}
    expected_errors |= {"network": "NetworkNotIsolated"}
    assert {
        name: text.startswith("failed") and expected_errors[name] in text for name, text in results.items()
    } == dict.fromkeys(expected_errors, True)
    assert cluster.radar.requests == ["offer"]


async def test_forbidden_check_is_unknown(cluster, run_doctor):
    cluster.objects_by_path |= {"/api/v1/nodes": 403, f"{NAMESPACE_PATH}/secrets/my-dradar": 403}
    results = await run_doctor("--quick")
    assert {name: text[:7] for name, text in results.items()} == dict.fromkeys(
        ("room", "scoring identity", "network"), "unknown"
    )
    quota = {"metadata": {"name": "q"}, "status": {"hard": {"requests.cpu": "4"}, "used": {"requests.cpu": "3"}}}
    cluster.objects_by_path[f"{NAMESPACE_PATH}/resourcequotas"] = {"items": [quota]}
    assert "ResourceQuota q has no capacity" in (await run_doctor("--quick"))["room"]


async def test_no_check_passes_without_its_operator_or_api_server(cluster, run_doctor):
    cluster.operator_running = False
    results = {name: text.partition(":")[0] for name, text in (await run_doctor()).items()}
    assert results == {"operator": "failed"} | dict.fromkeys(("store", "room", "contract", "network"), "unknown")
    cluster.objects_by_path["/version"] = 401
    assert list(await run_doctor()) == ["cluster"]
