"""Observes the four values of `docker image inspect` that DRadar's execution tool reads. A Pod has no Docker.

No value comes from the recommendation, which the tool compares them with, except the repository's name.
"""

import json
import uuid

from pydantic import BaseModel

from dradar_operator.api.pod import ContainerStatus
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.run.pod.scripts import read_script
from dradar_operator.controller.errors import RetryableError, TerminalError
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.task.pod_builder import apply_registry_mirror
from dradar_operator.protocol.image_references import DIGEST_PATTERN, ImageReference

REGISTRY_TIMEOUT_SECONDS = 60

_RESOLVE_MANIFEST_SOURCE = read_script("resolve_manifest")
_PLATFORM_SOURCE = "import os; print(os.uname().sysname.lower(), os.uname().machine)"
_OCI_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class ImageInspection(BaseModel):
    config_digest: str
    repo_digest: str
    os: str
    architecture: str

    def to_docker_json(self) -> bytes:
        image = {
            "Id": self.config_digest,
            "RepoDigests": [self.repo_digest],
            "Architecture": self.architecture,
            "Os": self.os,
        }
        return json.dumps([image]).encode()


async def inspect_image(
    sandbox: Sandbox, image: str, status: ContainerStatus, mirrors: dict[str, str]
) -> ImageInspection:
    """Inspect the task container, which was created from `image` and has the kubelet's `status`.

    containerd reports the config digest as `status.image` if the node has the image under no tag, and a repository
    digest as `status.imageID`. In any other case the manifest in the registry links the two.
    """
    stdout = await sandbox.run_checked(
        "inspect-platform", ["python3", "-I", "-c", _PLATFORM_SOURCE], Reason.IMAGE_UNFIT, cwd="/"
    )
    os_name, _, machine = stdout.strip().partition(" ")
    architecture = _OCI_ARCHITECTURES.get(machine, machine)
    repository, _, pinned_digest = image.partition("@")
    reported_digests = DIGEST_PATTERN.findall(f"{status.image_id} {status.image}")
    if DIGEST_PATTERN.fullmatch(status.image) and status.image_id.endswith(f"@{pinned_digest}"):
        digests = reported_digests
    else:
        digests = await _resolve_digests(sandbox, [apply_registry_mirror(image, mirrors), image], os_name, architecture)
        if set(reported_digests).isdisjoint(digests):
            raise TerminalError(Reason.IMAGE_UNFIT, f"The kubelet reports imageID {status.image_id}, expected {image}.")
    # A mirror changes only the repository's name, and the tool accepts only the original one.
    repo_digest = f"{repository}@{digests[0]}"
    return ImageInspection(config_digest=digests[-1], repo_digest=repo_digest, os=os_name, architecture=architecture)


async def _resolve_digests(sandbox: Sandbox, images: list[str], os_name: str, architecture: str) -> list[str]:
    """Query each image's registry from the sidecar until one responds. The operator never calls a registry."""
    errors = []
    for reference in map(ImageReference.parse, dict.fromkeys(images)):
        repository_url = f"https://{reference.registry}/v2/{reference.name}"
        arguments = [repository_url, str(reference.digest), os_name, architecture]
        argv = ["python3", "-I", "-c", _RESOLVE_MANIFEST_SOURCE, *arguments]
        # The journal would replay a failure under a fixed name.
        job_name = f"resolve-manifest-{uuid.uuid4().hex}"
        result = await sandbox.run_in_sidecar(job_name, argv, {}, REGISTRY_TIMEOUT_SECONDS)
        if result["exitCode"] == 0:
            return list(json.loads(result["stdout"]))
        errors.append(f"{reference.registry}: {sanitize_line(result['stderr'], 200)}")
    raise RetryableError(
        Reason.IMAGE_INSPECTION_FAILED,
        f"The kubelet does not report the image's config digest, and the Pod cannot read its manifest "
        f"({'; '.join(errors)}). The admin can allow the registry in the Helm value network.extraEgress.",
    )
