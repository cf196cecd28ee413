"""hack/check-recommendations."""

import codecs
import json
import subprocess

import pytest

from check_recommendations import check_directory
from fakes.libraries import LIBRARIES
from testbed.paths import ROOT
from tests.support.radar_builders import ABSENT, IMAGE, build_recommendation


def test_script_lists_each_json_file_with_its_execution_image(tmp_path):
    for library in LIBRARIES:
        (tmp_path / f"{library}.json").write_bytes(build_recommendation(library=library).content)
    (tmp_path / "unparsable.json").write_bytes(b"\xff")
    (tmp_path / "README.md").touch()
    output = subprocess.run([ROOT / "hack/check-recommendations", tmp_path], capture_output=True, check=True).stdout
    *accepted, rejected = json.loads(output)
    assert accepted == [
        {"file": f"{library}.json", "accepted": True, "image": IMAGE, "reason": None} for library in sorted(LIBRARIES)
    ]
    assert (rejected["accepted"], rejected["image"], "not a JSON object" in rejected["reason"]) == (False, None, True)


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ("execution_environment", "image", "has no schema"),
        ("execution_environment.schema", "dradar.execution-environment/2", "expected dradar.execution-environment/1"),
        ("execution_environment.image", "registry.invalid/task:latest", "not pinned by digest"),
        ("execution_environment.image", IMAGE.replace("task", "a?b"), "not an image reference"),
        ("execution_environment.source_image", IMAGE, "source_image is"),
        ("execution_environment.os", "windows", "os is windows, expected linux"),
        ("execution_environment.runtime.uid", 1000, "runtime is"),
        ("execution_environment.tool", ABSENT, "has no tool"),
        ("execution_environment.mapping.sha256", "../key", "not SHA-256 in mapping.sha256"),
        ("ca_preflight.call", "prepare-ca --site SITE_NAME --output OUTPUT", "placeholder SITE_NAME"),
        ("collect.helper.url", "https://other.invalid/helper.tar.gz", "is not HTTPS on"),
        ("execution_environment.tool.url", "https://other.invalid/tool.tar.gz", "is not HTTPS on"),
        ("execution_environment.mapping.url", "/mapping.json?token=1", "has a query"),
        ("library", "chess", "library"),
    ],
)
def test_check_directory_rejects_undeliverable_recommendation(tmp_path, path, value, reason):
    (tmp_path / "task.json").write_bytes(build_recommendation({path: value}).content)
    (result,) = check_directory(tmp_path)
    assert not result["accepted"]
    assert reason in result["reason"]


def test_check_directory_accepts_file_with_byte_order_mark(tmp_path):
    (tmp_path / "task.json").write_bytes(codecs.BOM_UTF8 + build_recommendation().content)
    assert [result["accepted"] for result in check_directory(tmp_path)] == [True]
