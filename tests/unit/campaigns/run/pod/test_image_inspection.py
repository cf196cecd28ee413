"""Image inspection from the container status and the registry."""

import json

import pytest

from dradar_operator.api.pod import ContainerStatus
from dradar_operator.campaigns.run.pod.image_inspection import inspect_image

INDEX, MANIFEST, CONFIG, OTHER = (f"sha256:{digit * 64}" for digit in "1234")
IMAGE, MIRRORS = f"origin.invalid/task@{INDEX}", {"origin.invalid": "mirror.invalid/cache"}


class FakeRegistrySandbox:
    """Only the original registry responds."""

    def __init__(self):
        self.queried_urls = []

    async def run_checked(self, *_arguments, **_options):
        return "linux x86_64\n"

    async def run_in_sidecar(self, _name, argv, _env, _timeout):
        self.queried_urls.append(argv[-4])
        return {"exitCode": int("mirror" in argv[-4]), "stdout": json.dumps([INDEX, MANIFEST, CONFIG]), "stderr": ""}


@pytest.mark.parametrize(
    ("image", "image_id", "needs_registry"),
    [
        pytest.param(CONFIG, f"mirror.invalid/cache/task@{INDEX}", False, id="containerd"),
        pytest.param("origin.invalid/task:latest", f"origin.invalid/task@{INDEX}", True, id="also-tagged"),
        pytest.param(CONFIG, f"elsewhere.invalid/task@{OTHER}", True, id="also-pulled-by-another-digest"),
        pytest.param("task", f"origin.invalid/task@{MANIFEST}", True, id="platform-manifest"),
        pytest.param("task", f"docker://{CONFIG}", True, id="config-digest-as-image-id"),
    ],
)
async def test_inspect_image_is_equal_for_every_kubelet_report(image, image_id, needs_registry):
    sandbox, status = FakeRegistrySandbox(), ContainerStatus(name="task", image=image, image_id=image_id)
    inspection = await inspect_image(sandbox, IMAGE, status, MIRRORS)
    expected = {"Id": CONFIG, "RepoDigests": [IMAGE], "Architecture": "amd64", "Os": "linux"}
    assert json.loads(inspection.to_docker_json()) == [expected]
    urls = ["https://mirror.invalid/v2/cache/task", "https://origin.invalid/v2/task"]
    assert sandbox.queried_urls == (urls if needs_registry else [])
