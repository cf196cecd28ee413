"""Issuing and verifying egress tokens."""

import random

import pytest

from dradar_operator.protocol.egress.policy import EgressPolicy, IndexRule
from dradar_operator.protocol.egress.tokens import EgressToken, derive_signing_key, issue_token, verify_token

SIGNING_KEY = derive_signing_key(b"TLS key")


def test_token_round_trips_policy_and_expiry():
    policy = EgressPolicy(("site.example",), (IndexRule("https://index.example/", "npm"),), ("projet-é",))
    assert verify_token(SIGNING_KEY, issue_token(SIGNING_KEY, policy, 12.5)) == EgressToken(policy, 12.5)


def test_verify_rejects_token_not_signed_with_key():
    narrow, wide = issue_token(SIGNING_KEY, EgressPolicy(), 1), issue_token(SIGNING_KEY, EgressPolicy(hosts=("*",)), 1)
    spliced = f"{wide.partition('.')[0]}.{narrow.partition('.')[2]}"
    for token in ("", ".", "é.é", spliced, wide[:-1], issue_token(derive_signing_key(b"another"), EgressPolicy(), 1)):
        assert verify_token(SIGNING_KEY, token) is None


def test_issue_rejects_oversized_policy():
    names = tuple(random.Random(seed).randbytes(50).hex() for seed in range(1000))
    with pytest.raises(ValueError, match=r"1000 blocked packages .* the limit is 48000"):
        issue_token(SIGNING_KEY, EgressPolicy(blocked_packages=names), 1)
