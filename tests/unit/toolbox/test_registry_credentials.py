"""Matching of pull Secrets to image references."""

import json

import pytest

from dradar_operator.protocol.image_references import DOCKER_HUB_HOST, ImageReference
from dradar_operator.toolbox.errors import ToolboxError
from dradar_operator.toolbox.registry_credentials import parse_pull_secrets

HUB_DOMAIN = DOCKER_HUB_HOST.partition(".")[2]


@pytest.mark.parametrize(
    ("server", "image", "expected"),
    [
        (f"https://index.{HUB_DOMAIN}/v1/", "debian", True),
        (f"https://index.{HUB_DOMAIN}/v1/", "r.example/a", False),
        ("*.r.example", "eu.r.example/a", True),
        ("r.example", "r.example.other.example/a", False),
        ("r.example", "r.example:5000/a", False),
        ("r.example/team", "r.example/team/a", True),
        ("r.example/team", "r.example/other/a", False),
    ],
)
def test_credentials_apply_only_to_matching_registry_and_path(server, image, expected):
    [credentials] = parse_pull_secrets(
        {"pull": {".dockerconfigjson": json.dumps({"auths": {server: {"auth": "YTpi"}}})}}
    )
    assert credentials.is_applicable_to(ImageReference.parse(image)) is expected


def test_malformed_secret_error_omits_secret_value():
    with pytest.raises(ToolboxError, match="Secret pull has a malformed") as error:
        parse_pull_secrets({"pull": {".dockerconfigjson": "hunter2"}})
    assert "hunter2" not in str(error.value)
