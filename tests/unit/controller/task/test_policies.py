"""Tests of the NetworkPolicies of task Pods."""

from unittest.mock import AsyncMock

from dradar_operator.controller.settings import PROXY_PORT, SIDECAR_PORT, NetworkSettings
from dradar_operator.controller.task import policies
from dradar_operator.controller.task.pod_builder import build_pod
from tests.support.resource_builders import build_run, build_settings, build_task


def is_selected_by(policy, pod):
    terms = policy["spec"]["podSelector"]["matchExpressions"]
    return all((term["key"] in pod["metadata"]["labels"]) == (term["operator"] == "Exists") for term in terms)


async def test_confined_pod_has_no_dns_and_only_confining_policy(monkeypatch):
    monkeypatch.setattr(policies, "resolve_service_address", AsyncMock(side_effect=["192.0.2.1", "192.0.2.2"]))
    campaign = build_run()
    pod = build_pod(build_task(campaign, 1), campaign, build_settings(), "CA")
    network_policies = (
        policies.build_network_policy(NetworkSettings(blocked_cidrs=[]), "system"),
        policies.build_confining_policy("system"),
    )
    assert [is_selected_by(policy, pod) for policy in network_policies] == [True, False]
    await policies.NamespacePolicies(None, None, build_settings()).confine_pod(pod)
    assert [is_selected_by(policy, pod) for policy in network_policies] == [False, True]
    assert (pod["spec"]["dnsPolicy"], pod["spec"]["dnsConfig"]) == ("None", {"nameservers": ["127.0.0.1"]})
    assert pod["spec"]["hostAliases"] == [
        {"ip": "192.0.2.1", "hostnames": ["operator.system.svc"]},
        {"ip": "192.0.2.2", "hostnames": ["operator-egress.system.svc"]},
    ]


def test_confining_policy_allows_only_operator_and_proxy():
    rules = policies.build_confining_policy("system")["spec"]["egress"]
    assert [port["port"] for rule in rules for port in rule["ports"]] == [SIDECAR_PORT, PROXY_PORT]
    assert all(peer.keys() == {"namespaceSelector", "podSelector"} for rule in rules for peer in rule["to"])


def test_empty_dns_peer_list_does_not_open_port_53():
    egress = policies.build_network_policy(NetworkSettings(blocked_cidrs=["10.0.0.0/8"]), "system")["spec"]["egress"]
    assert all(rule["to"] for rule in egress)
