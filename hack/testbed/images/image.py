"""A built image, and the interface of the container engine that stores it."""

from dataclasses import dataclass
from typing import Protocol

from testbed.images.build_inputs import BuildInputs


class ContainerEngine(Protocol):
    def ensure_base_image(self, official_name: str) -> str:
        """Return the image to use where a Dockerfile's base is `official_name`."""

    def find_image(self, reference: str) -> str | None:
        """Return the ID of a stored image, without `sha256:`."""

    def build_image(self, inputs: BuildInputs, reference: str, flags: list[str]) -> None:
        """Build and store an image. `flags` must be valid for both Docker and buildah."""

    def list_references(self) -> list[str]:
        """Return the references of all stored images, newest first."""

    def remove_images(self, references: list[str]) -> None:
        """Delete stored images, except those that are in use."""

    def push_image(self, image_id: str, destination: str, *, loopback: bool) -> str:
        """Push an image and return its digest. A `loopback` registry uses plain HTTP."""


@dataclass(frozen=True)
class LocalImage:
    name: str
    """The repository name in a registry, such as dradar-operator."""
    id: str
    engine: ContainerEngine

    @property
    def tag(self) -> str:
        """A tag that changes whenever the content does."""
        return self.id[:16]
