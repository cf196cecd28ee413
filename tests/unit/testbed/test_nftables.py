"""Translation of NetworkPolicies into the Docker-free node's nftables rules."""

import pytest

from testbed.node.nftables import NetworkSnapshot, render_ruleset


def build_pod(namespace, app, ip, phase="Running"):
    return {"metadata": {"namespace": namespace, "labels": {"app": app}}, "status": {"podIP": ip, "phase": phase}}


PODS = [
    build_pod("tasks", "agent", "10.0.0.1"),
    build_pod("tasks", "agent", "10.0.0.2", phase="Succeeded"),
    build_pod("tasks", "proxy", "10.0.0.3"),
    build_pod("system", "proxy", "10.0.0.4"),
]
NAMESPACES = [{"metadata": {"name": name, "labels": {"name": name}}} for name in ("tasks", "system")]
PROXY_SELECTOR = {"matchLabels": {"app": "proxy"}}


def render_ip_rules(direction, rules):
    """Return the rules for a policy that selects the agent Pods, with whitespace normalized."""
    spec = {"podSelector": {"matchLabels": {"app": "agent"}}, "policyTypes": [direction], direction.lower(): rules}
    ruleset = render_ruleset(NetworkSnapshot(PODS, NAMESPACES, [{"metadata": {"namespace": "tasks"}, "spec": spec}]))
    return [" ".join(line.split()) for line in ruleset.splitlines() if line.startswith("ip ")]


@pytest.mark.parametrize(
    ("rule", "expected_matches"),
    [
        ({}, ["accept"]),
        ({"ports": [{"protocol": "UDP", "port": 53}]}, ["udp dport 53 accept"]),
        ({"to": [{"podSelector": PROXY_SELECTOR}]}, ["ip daddr { 10.0.0.3 } accept"]),
        (
            {"to": [{"podSelector": PROXY_SELECTOR, "namespaceSelector": {"matchLabels": {"name": "system"}}}]},
            ["ip daddr { 10.0.0.4 } accept"],
        ),
        (
            {"to": [{"podSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["agent"]}]}}]},
            ["ip daddr { 10.0.0.3 } accept"],
        ),
        (
            {"to": [{"ipBlock": {"cidr": "0.0.0.0/0", "except": ["10.0.0.0/8"]}}]},
            ["ip daddr 0.0.0.0/0 ip daddr != 10.0.0.0/8 accept"],
        ),
        ({"to": [{"podSelector": {"matchLabels": {"app": "absent"}}}]}, []),
        ({"to": [{"ipBlock": {"cidr": "::/0"}}]}, []),
    ],
)
def test_egress_policy_accepts_matching_traffic_and_drops_the_rest(rule, expected_matches):
    expected_rules = [f"ip saddr {{ 10.0.0.1 }} {match}" for match in (*expected_matches, "drop")]
    assert render_ip_rules("Egress", [rule]) == expected_rules


def test_ingress_policy_matches_selected_pod_as_destination():
    assert render_ip_rules("Ingress", [{"from": [{"podSelector": PROXY_SELECTOR}]}]) == [
        "ip daddr { 10.0.0.1 } ip saddr { 10.0.0.3 } accept",
        "ip daddr { 10.0.0.1 } drop",
    ]
