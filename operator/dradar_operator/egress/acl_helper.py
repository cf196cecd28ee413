"""Squid's external ACL helper. Each input line is a channel ID and the request fields that squid.conf lists."""

import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from dradar_operator.egress.acl import AclDecision, AclRequest, authorize_request
from dradar_operator.protocol.egress.tokens import EgressToken, verify_token

_MISSING_FIELD = "-"
# A task sends the same token with every request. An eviction from this cache costs only another verification.
_MAX_CACHED_TOKENS = 256

type TokenVerifier = Callable[[str], EgressToken | None]


def handle_line(line: str, verifier: TokenVerifier, now: float) -> str:
    """Return the response line for one of Squid's request lines."""
    channel_id, *fields = line.split()
    decision = _authorize_fields([unquote(field) for field in fields], verifier, now)
    if decision.is_allowed:
        return f"{channel_id} OK decision_={decision.value}"
    return f"{channel_id} ERR message={quote(decision.value)} log={decision.name}"


def _authorize_fields(fields: list[str], verifier: TokenVerifier, now: float) -> AclDecision:
    proxy_authorization, method, target, content_length, transfer_encoding, authorization, *_ = fields
    scheme, _, encoded_token = proxy_authorization.partition(" ")
    token = verifier(encoded_token) if scheme.lower() == "bearer" else None
    if token is None:
        return AclDecision.INVALID_TOKEN
    if now >= token.expires_at:
        return AclDecision.EXPIRED_TOKEN
    has_body = content_length not in (_MISSING_FIELD, "0") or transfer_encoding != _MISSING_FIELD
    return authorize_request(
        token.policy, AclRequest(method, target, has_body, has_credentials=authorization != _MISSING_FIELD)
    )


def main() -> None:
    key = Path(sys.argv[1]).read_bytes()
    verifier = functools.lru_cache(_MAX_CACHED_TOKENS)(functools.partial(verify_token, key))
    for line in sys.stdin.buffer:
        print(handle_line(line.decode("latin-1"), verifier, time.time()), flush=True)


if __name__ == "__main__":
    main()
