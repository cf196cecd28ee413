"""Decides whether an egress policy allows a request."""

from dataclasses import dataclass
from enum import Enum

from dradar_operator.protocol.egress.index_formats import parse_download_path
from dradar_operator.protocol.egress.policy import EgressPolicy, NormalizedUrl


class AclDecision(Enum):
    """For a denial, Squid logs the name and puts the value in its error page."""

    HOST = "host"
    INDEX = "index"
    INVALID_TOKEN = "the request has no valid egress token"
    EXPIRED_TOKEN = "the egress token has expired"
    HOST_NOT_ALLOWED = "the task's egress policy does not allow this address"
    NOT_A_DOWNLOAD = "the task's egress policy allows only package downloads from this index"
    PACKAGE_BLOCKED = "the task's egress policy blocks this package"

    @property
    def is_allowed(self) -> bool:
        return self in (AclDecision.HOST, AclDecision.INDEX)


@dataclass(frozen=True)
class AclRequest:
    method: str
    target: str
    """HOST:PORT for CONNECT, and otherwise an absolute URL."""
    has_body: bool = False
    has_credentials: bool = False


def authorize_request(policy: EgressPolicy, request: AclRequest) -> AclDecision:
    is_tunnel = request.method == "CONNECT"
    try:
        url = NormalizedUrl.parse(f"https://{request.target}" if is_tunnel else request.target)
    except ValueError:
        return AclDecision.HOST_NOT_ALLOWED
    if policy.is_host_allowed(url.host):
        return AclDecision.HOST
    index_matches = [
        parse_download_path(index.format, target)
        for index in policy.indexes
        if (target := index.get_relative_target(url)) is not None
    ]
    if is_tunnel or not index_matches:
        return AclDecision.HOST_NOT_ALLOWED
    name_sets = [names for names in index_matches if names is not None]
    if not name_sets or request.method not in ("GET", "HEAD") or request.has_body or request.has_credentials:
        return AclDecision.NOT_A_DOWNLOAD
    # If indexes overlap, a package that any of their formats recognizes as blocked is denied.
    return AclDecision.PACKAGE_BLOCKED if any(map(policy.is_any_package_blocked, name_sets)) else AclDecision.INDEX
