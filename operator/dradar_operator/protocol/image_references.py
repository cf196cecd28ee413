"""Image references, parsed as the kubelet parses them."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

DOCKER_HUB_HOST = "registry-1.docker.io"
DIGEST_PATTERN = re.compile(r"sha256:[0-9a-f]{64}")
_DOCKER_HUB_DOMAIN = DOCKER_HUB_HOST.partition(".")[2]
_REGISTRY_PATTERN = re.compile(r"([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?")
_NAME_TAG_DIGEST_PATTERN = re.compile(
    r"(?P<name>[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*)"
    r"(:(?P<tag>\w[\w.-]{0,127}))?"
    rf"(@(?P<digest>{DIGEST_PATTERN.pattern}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class ImageReference:
    registry: str
    name: str
    tag: str
    digest: str | None

    @classmethod
    def parse(cls, image: str) -> ImageReference:
        """Apply Docker's defaults for the registry, namespace and tag. Raise ValueError if `image` is invalid."""
        first_segment, slash, remainder = image.partition("/")
        has_registry = slash and (first_segment == "localhost" or re.search(r"[.:A-Z]", first_segment))
        registry, remainder = (get_api_host(first_segment), remainder) if has_registry else (DOCKER_HUB_HOST, image)
        match = _NAME_TAG_DIGEST_PATTERN.fullmatch(remainder)
        if not (match and _REGISTRY_PATTERN.fullmatch(registry)):
            raise ValueError(f"{image!r} is not an image reference. Expected [REGISTRY/]name[:TAG][@sha256:DIGEST].")
        is_official_image = registry == DOCKER_HUB_HOST and "/" not in match["name"]
        name = f"library/{match['name']}" if is_official_image else match["name"]
        return cls(registry, name, match["tag"] or "latest", match["digest"])


def get_api_host(registry: str) -> str:
    """Return the host that serves the registry's API, which for Docker Hub differs from its name."""
    return DOCKER_HUB_HOST if registry.lower().removeprefix("index.") == _DOCKER_HUB_DOMAIN else registry.lower()


def is_loopback(url: str) -> bool:
    """Return whether the URL's host is localhost, a subdomain of it, or a loopback or unspecified address."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
