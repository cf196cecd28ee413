"""Parsing of image references."""

import pytest

from dradar_operator.protocol.image_references import DOCKER_HUB_HOST, ImageReference

HUB_DOMAIN = DOCKER_HUB_HOST.partition(".")[2]
DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("image", "parts"),
    [
        ("debian", (DOCKER_HUB_HOST, "library/debian", "latest", None)),
        ("debian:12.1", (DOCKER_HUB_HOST, "library/debian", "12.1", None)),
        ("team/task:1", (DOCKER_HUB_HOST, "team/task", "1", None)),
        (f"{HUB_DOMAIN}/debian", (DOCKER_HUB_HOST, "library/debian", "latest", None)),
        ("localhost/task", ("localhost", "task", "latest", None)),
        (f"registry:5000/a/b:V1@{DIGEST}", ("registry:5000", "a/b", "V1", DIGEST)),
    ],
)
def test_parse_applies_docker_defaults(image, parts):
    assert ImageReference.parse(image) == ImageReference(*parts)


@pytest.mark.parametrize("image", ["", "Task", "a b", "https://r.example/a", "r.example/../a", "a@sha256:1", "a:b?c"])
def test_parse_rejects_invalid_reference(image):
    with pytest.raises(ValueError, match="is not an image reference"):
        ImageReference.parse(image)
