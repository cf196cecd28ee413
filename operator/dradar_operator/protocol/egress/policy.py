"""The egress policy of one task in one phase."""

import ipaddress
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from dradar_operator.protocol.egress.index_formats import PATH_PARSERS
from dradar_operator.protocol.egress.package_names import get_aliases

ANY_HOST = "*"
_HOST_NAME_PATTERN = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_URL_PATTERN = re.compile(r"https?://[\w.:\[\]-]+(/[!-~]*)?", re.ASCII | re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443}

type IpNetwork = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class NormalizedUrl:
    """An http or https URL, split into the components by which URLs are compared."""

    scheme: str
    host: str
    port: int
    target: str

    @classmethod
    def parse(cls, url: str) -> NormalizedUrl:
        """Raise ValueError for an invalid `url`. The message omits the URL, which may contain a credential."""
        parts = urlsplit(url)
        if not (_URL_PATTERN.fullmatch(url) and parts.hostname):
            raise ValueError("a URL must be http(s)://HOST[:PORT]/PATH, with no credentials or spaces")
        target = url.partition(parts.netloc + "/")[2]
        return cls(parts.scheme, parts.hostname.rstrip("."), parts.port or _DEFAULT_PORTS[parts.scheme], "/" + target)


@dataclass(frozen=True)
class IndexRule:
    """Allows downloads in one package index format under one URL."""

    url: str
    format: str

    def __post_init__(self) -> None:
        if self.format not in PATH_PARSERS:
            raise ValueError(f"index format: expected one of {', '.join(PATH_PARSERS)}, got {self.format!r}")
        if re.search(r"[?#]|/\.\.?(/|$)", self._root.target):
            raise ValueError("an index URL must have no query, fragment or dot segment")

    def get_relative_target(self, url: NormalizedUrl) -> str | None:
        """Return the part of `url` after the index's URL, or None if `url` is not under it."""
        root = self._root
        prefix = root.target.rstrip("/") + "/"
        is_same_origin = (url.scheme, url.host, url.port) == (root.scheme, root.host, root.port)
        return url.target.removeprefix(prefix) if is_same_origin and url.target.startswith(prefix) else None

    @cached_property
    def _root(self) -> NormalizedUrl:
        return NormalizedUrl.parse(self.url)


@dataclass(frozen=True)
class EgressPolicy:
    """Allows any request to `hosts`, on any port, and downloads from `indexes` except for `blocked_packages`."""

    hosts: tuple[str, ...] = ()
    indexes: tuple[IndexRule, ...] = ()
    blocked_packages: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for host in self.hosts:
            is_name = _HOST_NAME_PATTERN.fullmatch(_normalize_host(host).removeprefix("*."))
            if not (host == ANY_HOST or is_name or _parse_network(host)):
                raise ValueError(f"host: expected a host name, *.name, an IP address, a CIDR or *, got {host!r}")

    def is_host_allowed(self, host: str) -> bool:
        """Return whether `hosts` matches `host`.

        A CIDR matches only a literal address, because resolving a name would leak it in a DNS query.
        """
        host = _normalize_host(host)
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            labels = host.split(".")
            wildcards = (".".join(["*", *labels[start:]]) for start in range(1, len(labels)))
            is_listed = not self._host_patterns.isdisjoint({ANY_HOST, host, *wildcards})
            return is_listed and _HOST_NAME_PATTERN.fullmatch(host) is not None
        return ANY_HOST in self._host_patterns or any(address in network for network in self._networks)

    def is_any_package_blocked(self, normalized_names: set[str]) -> bool:
        return not self._blocked_aliases.isdisjoint(normalized_names)

    @cached_property
    def _host_patterns(self) -> frozenset[str]:
        return frozenset(map(_normalize_host, self.hosts))

    @cached_property
    def _networks(self) -> list[IpNetwork]:
        return [network for host in self.hosts if (network := _parse_network(host))]

    @cached_property
    def _blocked_aliases(self) -> frozenset[str]:
        return frozenset(alias for package in self.blocked_packages for alias in get_aliases(package))


def _normalize_host(host: str) -> str:
    return host.lower().rstrip(".")


def _parse_network(host: str) -> IpNetwork | None:
    try:
        return ipaddress.ip_network(host, strict=False)
    except ValueError:
        return None
