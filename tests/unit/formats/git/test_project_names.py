"""Tests for finding a project's package names, and for parsing the preflight report."""

import json
from base64 import b64encode

import pytest

from dradar_operator.formats.git.preflight import parse_preflight_report
from dradar_operator.formats.git.project_names import derive_repository_names, parse_manifest_names


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("web/package.json", '\ufeff{"name": "tool", "author": {"name": "other"}}'),
        ("pyproject.toml", '[tool.poetry]\r\nname = "tool"\r\n'),
        ("setup.cfg", "[metadata]\nname = tool\nsummary = 100%\n"),
        ("setup.py", "setup(name='tool', filename='other')"),
        ("go.mod", "// module other\nmodule tool\n"),
    ],
)
def test_parse_manifest_names_reads_each_manifest_type(path, content):
    assert parse_manifest_names(path, content.encode()) == {"tool"}


@pytest.mark.parametrize("url", ["https://git.invalid/team/ansible/", "git@git.invalid:team/ansible.git"])
def test_derive_repository_names_includes_path_and_aliases(url):
    assert derive_repository_names(url) == {"ansible", "ansible-core", "git.invalid/team/ansible"}


@pytest.mark.parametrize(("path", "problem_count"), [(b"package.json", 1), (b"sample/package.json", 0)])
def test_preflight_requires_only_top_level_manifests_to_parse(path, problem_count):
    stdout = json.dumps({"checks": {"answers": ""}, "manifests": [[b64encode(path).decode(), "W10="]]})
    assert len(parse_preflight_report(stdout).problems) == problem_count


def test_truncated_output_is_reported_as_problem():
    assert parse_preflight_report('{"checks": {').problems
