"""Tests of egress rule resolution and validation."""

import pytest

from dradar_operator.api.records.harbor_task import NetworkAccess, NetworkMode
from dradar_operator.api.v1alpha1.evaluation import EgressSpec
from dradar_operator.api.v1alpha1.trial import TrialPhase
from dradar_operator.campaigns.workflow import egress_policy
from dradar_operator.controller.errors import InvalidSpecError

PUBLIC, OFFLINE = NetworkAccess(NetworkMode.PUBLIC), NetworkAccess(NetworkMode.NONE)
INDEX = "https://index.example/simple"
DEPENDENCIES = {"mode": "dependencies", "indexes": [{"url": INDEX, "format": "pypi"}]}
INDEX_ONLY = f"dependencies {INDEX}"


@pytest.mark.parametrize(
    ("egress", "network", "expected"),
    [
        ({}, PUBLIC, ["open"] * 3),
        ({}, OFFLINE, ["none"] * 3),
        ({}, NetworkAccess(NetworkMode.ALLOWLIST, ("a.example",)), ["allow-list a.example"] * 3),
        ({"mode": "none"}, PUBLIC, ["none"] * 3),
        ({"mode": "open", "agent": {"mode": "none"}}, OFFLINE, ["open", "none", "open"]),
        ({"mode": "allow-list", "allowedHosts": ["B.Example"]}, PUBLIC, ["allow-list b.example"] * 3),
        ({"mode": "none", "audit": True}, OFFLINE, ["open"] * 3),
        (DEPENDENCIES, PUBLIC, [INDEX_ONLY, INDEX_ONLY, "open"]),
        (DEPENDENCIES | {"verifier": DEPENDENCIES}, PUBLIC, [INDEX_ONLY] * 3),
    ],
)
def test_phase_rule_overrides_campaign_rule_and_task_network(egress, network, expected):
    assert [
        str(egress_policy.resolve_egress(phase, EgressSpec.model_validate(egress), network)) for phase in TrialPhase
    ] == expected


@pytest.mark.parametrize("host", ["*", "https://a.example", "a.example b.example", ""])
def test_validate_egress_rejects_invalid_host(host):
    with pytest.raises(InvalidSpecError, match=r"In spec\.egress"):
        egress_policy.validate_egress(
            EgressSpec.model_validate({"verifier": {"mode": "allow-list", "allowedHosts": [host]}})
        )
