"""Tests of artifact paths and of archive sanitization."""

import io
import tarfile

import pytest

from dradar_operator.api.records.harbor_task import ArtifactDefinition
from dradar_operator.campaigns.trial import artifacts
from tests.support.tar_builders import build_tar, make_file_member, make_link_member, make_member


def sanitize_members(*entries):
    directories = artifacts.sanitize_archive(build_tar(*entries), output := io.BytesIO(), ["/app", "/logs/model.patch"])
    with tarfile.open(fileobj=io.BytesIO(output.getvalue())) as archive:
        return {entry.name: entry for entry in archive}, directories


def test_source_paths_are_absolute_and_normalized():
    declared = [ArtifactDefinition(source=path) for path in ("out/", "/logs//model.patch")]
    assert artifacts.resolve_source_paths(declared, "/app") == ["/app/out", "/logs/model.patch"]


def test_sanitize_drops_members_outside_declared_paths():
    forged = map(
        make_file_member, ("tests/test.sh", "logs/verifier/reward.txt", "app/../tests/a", "application/a", "/app/b")
    )
    members, directories = sanitize_members(
        make_member("./app", tarfile.DIRTYPE),
        make_file_member("./app/a"),
        make_file_member("logs/model.patch"),
        *forged,
    )
    assert (list(members), directories) == (["app", "app/a", "logs/model.patch"], ["/app"])


@pytest.mark.parametrize(
    ("target", "is_retained"),
    [
        ("b", True),
        ("../b", True),
        ("./../.hidden/b", True),
        ("../../tests", False),
        ("/tests", False),
        ("up/../../b", False),
        (".../../b", False),
    ],
)
def test_sanitize_retains_only_contained_symlinks(target, is_retained):
    members, _ = sanitize_members(
        make_link_member("app/src/up", ".."),
        make_link_member("app/src/...", ".."),
        make_link_member("app/src/link", target),
    )
    assert ("app/src/link" in members) == is_retained


def test_sanitize_drops_symlink_at_declared_path():
    assert sanitize_members(
        make_link_member("app", "tests"),
        make_file_member("app/test.sh"),
        make_link_member("logs/model.patch", "model.patch"),
    ) == (
        {},
        [],
    )


def test_sanitize_drops_dangling_hard_links_and_setuid_bits():
    links = (make_link_member(f"app/to-{name}", f"./{name}/a", tarfile.LNKTYPE) for name in ("app", "tests"))
    members, _ = sanitize_members(make_file_member("app/a", mode=0o6755), make_file_member("tests/a"), *links)
    assert (list(members), members["app/a"].mode) == (["app/a", "app/to-app"], 0o755)
