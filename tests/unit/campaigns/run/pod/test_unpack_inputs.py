"""The script that extracts an input package."""

import tarfile

import pytest

from dradar_operator.campaigns.run.pod.scripts.unpack_inputs import extract_repository
from fakes.canonical import build_tar_gz


@pytest.fixture
def extractor(tmp_path):
    def extract_package(*names):
        (package := tmp_path / "package.tar.gz").write_bytes(build_tar_gz(dict.fromkeys(names, b"")))
        extract_repository(str(package), "task-1", str(project := tmp_path / "project"))
        return {str(file.relative_to(project)) for file in project.rglob("*") if file.is_file()}

    return extract_package


@pytest.mark.parametrize("root", ["", "./", "app/", "tasks/task-1/app/"])
def test_repository_is_extracted_from_any_root(extractor, root):
    assert extractor(f"{root}.git/HEAD", f"{root}data/a.txt") == {".git/HEAD", "data/a.txt"}


def test_only_repository_of_task_is_extracted(extractor):
    names = ("task-1/app/.git/HEAD", "task-1/app/a", "task-1/solution", "task-10/app/.git/HEAD", "task-10/app/b")
    assert extractor(*names) == {".git/HEAD", "a"}


@pytest.mark.parametrize("names", [["a.txt"], ["task-2/.git/HEAD", "task-3/.git/HEAD"]])
def test_package_without_repository_of_task_is_rejected(extractor, names):
    with pytest.raises(SystemExit, match="has 0 repositories"):
        extractor(*names)


def extract_link(directory, kind, target):
    link = tarfile.TarInfo("app/link")
    link.type, link.linkname = kind, target
    with tarfile.open(package := directory / "package.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("app/.git/HEAD"))
        archive.addfile(link)
    extract_repository(str(package), "task-1", str(directory))
    return directory / "link"


def test_hard_link_target_is_relocated(tmp_path):
    assert extract_link(tmp_path, tarfile.LNKTYPE, "app/.git/HEAD").samefile(tmp_path / ".git/HEAD")


def test_absolute_symlink_survives_repeated_extraction(tmp_path):
    for _ in range(2):
        assert str(extract_link(tmp_path, tarfile.SYMTYPE, "/image/python").readlink()) == "/image/python"


def test_member_outside_project_is_skipped(extractor, tmp_path):
    assert extractor(".git/HEAD", "../outside") == {".git/HEAD"}
    assert not (tmp_path / "outside").exists()
