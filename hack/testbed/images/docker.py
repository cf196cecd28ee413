"""The container engine for hosts with Docker."""

import re
from functools import cache

from testbed.images.build_inputs import BuildInputs
from testbed.process import ToolingError, can_run, run


@cache
def is_available() -> bool:
    """Return whether the Docker client is installed and reaches an engine."""
    return can_run("docker", "version")


class Docker:
    def ensure_base_image(self, official_name: str) -> str:
        return official_name

    def find_image(self, reference: str) -> str | None:
        result = run("docker", "image", "inspect", "--format={{.Id}}", reference, check=False)
        return result.stdout.strip().removeprefix("sha256:") or None

    def build_image(self, inputs: BuildInputs, reference: str, flags: list[str]) -> None:
        run("docker", "build", "--file", inputs.dockerfile, "--tag", reference, *flags, inputs.context)

    def list_references(self) -> list[str]:
        return run("docker", "images", "--format={{.Repository}}:{{.Tag}}").stdout.split()

    def remove_images(self, references: list[str]) -> None:
        if references:
            run("docker", "rmi", *references, check=False)

    def push_image(self, image_id: str, destination: str, *, loopback: bool) -> str:
        # Docker allows plain HTTP for a loopback registry without a flag.
        run("docker", "tag", image_id, destination)
        try:
            output = run("docker", "push", destination).stdout
        finally:
            self.remove_images([destination])
        if match := re.search(r"digest: (sha256:\w+)", output):
            return match[1]
        raise ToolingError(f"expected a digest in the output of docker push, got:\n{output}")
