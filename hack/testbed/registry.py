"""The image registries from which a cluster pulls."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from typing import Protocol

from testbed.images import LocalImage

_MANIFEST_MEDIA_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


class ImageRegistry(Protocol):
    def publish_image(self, image: LocalImage) -> str:
        """Push an image, and return the reference by digest under which the cluster pulls it."""

    def get_config_digests(self, references: Iterable[str]) -> dict[str, str]:
        """Map the manifest digest of each published image to its config digest, if the registry can be read."""


@dataclass(frozen=True)
class RemoteRegistry:
    """An external cluster's registry, accessed with the container engine's credentials."""

    prefix: str

    def publish_image(self, image: LocalImage, tag: str | None = None) -> str:
        repository = f"{self.prefix.rstrip('/')}/{image.name}"
        digest = image.engine.push_image(image.id, f"{repository}:{tag or image.tag}", loopback=False)
        return f"{repository}@{digest}"

    def get_config_digests(self, references: Iterable[str]) -> dict[str, str]:
        """Return no digests, because only the container engine has credentials for this registry."""
        return {}


@dataclass(frozen=True)
class LoopbackRegistry:
    """A local cluster's registry. The host connects to `port` on its loopback, and the node to `address_in_cluster`."""

    port: int
    address_in_cluster: str

    def publish_image(self, image: LocalImage) -> str:
        destination = f"127.0.0.1:{self.port}/{image.name}:{image.tag}"
        digest = self._get_manifest_digest(image) or image.engine.push_image(image.id, destination, loopback=True)
        return f"{self.address_in_cluster}/{image.name}@{digest}"

    def get_config_digests(self, references: Iterable[str]) -> dict[str, str]:
        config_digests = {}
        for reference in references:
            name, _, digest = reference.removeprefix(f"{self.address_in_cluster}/").partition("@")
            with self._send_get(f"/v2/{name}/manifests/{digest}") as response:
                if config := json.load(response).get("config"):
                    config_digests[digest] = config["digest"]
        return config_digests

    def is_available(self) -> bool:
        try:
            return self._get_header("/v2/", "Docker-Distribution-Api-Version") is not None
        except OSError:
            return False

    def _get_manifest_digest(self, image: LocalImage) -> str | None:
        return self._get_header(f"/v2/{image.name}/manifests/{image.tag}", "Docker-Content-Digest")

    def _get_header(self, path: str, name: str) -> str | None:
        with self._send_get(path) as response:
            return response.getheader(name)

    @contextmanager
    def _send_get(self, path: str) -> Iterator[HTTPResponse]:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET", path, headers={"Accept": ", ".join(_MANIFEST_MEDIA_TYPES)})
            with connection.getresponse() as response:
                yield response
