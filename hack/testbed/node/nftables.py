"""Translates NetworkPolicies into an nftables ruleset. Only IPv4 and numeric ports are supported."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class NetworkSnapshot:
    """The Kubernetes objects that determine the ruleset."""

    pods: list[Json]
    namespaces: list[Json]
    policies: list[Json]


def render_ruleset(snapshot: NetworkSnapshot) -> str:
    """Return an nft script that atomically replaces the `policies` table.

    Only forwarded traffic is filtered, so a Pod can always connect to its own node, as with real CNI plugins.
    """
    egress = _render_chain(snapshot, "Egress", pod_field="saddr", peer_field="daddr", peers_key="to")
    ingress = _render_chain(snapshot, "Ingress", pod_field="daddr", peer_field="saddr", peers_key="from")
    return "table ip policies\ndelete table ip policies\ntable ip policies {\n" + egress + ingress + "}\n"


def _render_chain(snapshot: NetworkSnapshot, direction: str, pod_field: str, peer_field: str, peers_key: str) -> str:
    rules = ["type filter hook forward priority -10;", "ct state established,related accept"]
    isolated_ips: set[str] = set()
    for policy in snapshot.policies:
        spec, namespace = policy["spec"], policy["metadata"]["namespace"]
        pod_ips = _select_pod_ips(snapshot, {namespace}, spec["podSelector"])
        if not pod_ips or direction not in spec["policyTypes"]:
            continue
        isolated_ips |= pod_ips
        for rule in spec.get(direction.lower(), []):
            # A rule without peers matches every peer, and a rule without ports matches every port.
            peers = rule.get(peers_key)
            peer_matches = list(_render_peer_matches(snapshot, namespace, peers, peer_field)) if peers else [""]
            port_matches = [_render_port_match(port) for port in rule.get("ports", [])] or [""]
            rules += [
                f"ip {pod_field} {_render_set(pod_ips)} {peer_match} {port_match} accept"
                for peer_match in peer_matches
                for port_match in port_matches
            ]
    if isolated_ips:
        rules.append(f"ip {pod_field} {_render_set(isolated_ips)} drop")
    return f"chain {direction} {{\n" + "\n".join(rules) + "\n}\n"


def _render_peer_matches(snapshot: NetworkSnapshot, namespace: str, peers: list[Json], field: str) -> Iterator[str]:
    for peer in peers:
        if ip_block := peer.get("ipBlock"):
            if ":" not in ip_block["cidr"]:
                exclusions = "".join(f" ip {field} != {cidr}" for cidr in ip_block.get("except", []))
                yield f"ip {field} {ip_block['cidr']}{exclusions}"
            continue
        namespaces = {namespace}
        if "namespaceSelector" in peer:
            namespaces = {
                candidate["metadata"]["name"]
                for candidate in snapshot.namespaces
                if _is_selected(candidate, peer["namespaceSelector"])
            }
        if peer_ips := _select_pod_ips(snapshot, namespaces, peer.get("podSelector", {})):
            yield f"ip {field} {_render_set(peer_ips)}"


def _render_port_match(port: Json) -> str:
    return f"{port['protocol'].lower()} dport {port['port']}"


def _render_set(ips: set[str]) -> str:
    return "{ " + ", ".join(sorted(ips)) + " }"


def _select_pod_ips(snapshot: NetworkSnapshot, namespaces: set[str], selector: Json) -> set[str]:
    return {
        pod["status"]["podIP"]
        for pod in snapshot.pods
        if pod["metadata"]["namespace"] in namespaces and _is_selected(pod, selector) and _has_active_ip(pod["status"])
    }


def _has_active_ip(pod_status: Json) -> bool:
    """A terminated Pod's status still has `podIP`, but the address may belong to another Pod by now."""
    return "podIP" in pod_status and pod_status["phase"] in ("Pending", "Running")


def _is_selected(resource: Json, selector: Json) -> bool:
    labels = resource["metadata"].get("labels", {})

    def is_satisfied(requirement: Json) -> bool:
        key = requirement["key"]
        has_label = labels.get(key) in requirement["values"] if "values" in requirement else key in labels
        return has_label == (requirement["operator"] in ("In", "Exists"))

    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        map(is_satisfied, selector.get("matchExpressions", []))
    )
