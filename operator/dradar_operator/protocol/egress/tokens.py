"""Egress tokens: signed policies, with which the egress proxy needs no state and no connection to the controller.

A token is `PAYLOAD.SIGNATURE`: compressed JSON in URL-safe Base64, and its HMAC-SHA256 in hexadecimal. The payload's
keys and the key derivation are fixed, because tokens that the previous release issued must stay valid.
"""

import base64
import hmac
import json
import zlib
from dataclasses import dataclass

from dradar_operator.protocol.egress.policy import EgressPolicy, IndexRule

# The token shares Squid's 64 KiB limit on a request head with the task's own headers.
MAX_TOKEN_BYTES = 48_000


@dataclass(frozen=True)
class EgressToken:
    policy: EgressPolicy
    expires_at: float
    """Seconds since the epoch. A connection that was opened before this time stays open."""


def derive_signing_key(tls_key: bytes) -> bytes:
    """Return the signing key for the controller's TLS private key."""
    return hmac.digest(tls_key, b"dradar.dev/egress-pass", "sha256")


def issue_token(key: bytes, policy: EgressPolicy, expires_at: float) -> str:
    """Return the encoded token. Raise ValueError if it exceeds `MAX_TOKEN_BYTES`."""
    claims = {
        "hosts": policy.hosts,
        "indexes": [{"url": index.url, "format": index.format} for index in policy.indexes],
        "withheld": policy.blocked_packages,
        "expires_at": expires_at,
    }
    compressed_claims = zlib.compress(json.dumps(claims, separators=(",", ":")).encode())
    payload = base64.urlsafe_b64encode(compressed_claims).decode().rstrip("=")
    token = f"{payload}.{_sign_payload(key, payload)}"
    if len(token) > MAX_TOKEN_BYTES:
        raise ValueError(
            f"{len(policy.hosts)} hosts, {len(policy.indexes)} indexes and "
            f"{len(policy.blocked_packages)} blocked packages need an egress token of {len(token)} bytes, "
            f"but the limit is {MAX_TOKEN_BYTES}. List fewer."
        )
    return token


def verify_token(key: bytes, token: str) -> EgressToken | None:
    """Return the decoded token, or None unless `key` signed it. Nothing is decompressed before that check."""
    payload, _, signature = token.partition(".")
    if not (token.isascii() and hmac.compare_digest(signature, _sign_payload(key, payload))):
        return None
    claims = json.loads(zlib.decompress(base64.urlsafe_b64decode(payload + "==")))
    indexes = tuple(IndexRule(index["url"], index["format"]) for index in claims["indexes"])
    return EgressToken(EgressPolicy(tuple(claims["hosts"]), indexes, tuple(claims["withheld"])), claims["expires_at"])


def _sign_payload(key: bytes, payload: str) -> str:
    return hmac.digest(key, payload.encode(), "sha256").hex()
