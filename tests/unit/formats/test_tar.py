"""Tests for creating tar archives, and for reading untrusted ones."""

import cProfile
import gzip
import io
import os
import tarfile
import tracemalloc

import pytest

from dradar_operator.formats import tar
from tests.support.tar_builders import build_tar, make_file_member, make_link_member, make_member


def pack_entries(**entries):
    tar.create_archive(entries, archive := io.BytesIO())
    return archive.getvalue()


def extract_and_list(archive, directory, **options):
    with tar.open_archive(archive, **options) as tar_file:
        tar.extract_archive(tar_file, directory)
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*"))


def list_member_names(archive):
    with tar.open_archive(archive) as tar_file:
        return [entry.name for entry in tar.iter_safe_members(tar_file)]


def measure_peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_create_archive_ignores_timestamps_order_and_non_executable_modes(tmp_path):
    for copy, order, mode in (("one", "ab", 0o600), ("two", "ba", 0o664)):
        (tmp_path / copy).mkdir()
        for name in order:
            (tmp_path / copy / name).write_text(name)
            (tmp_path / copy / name).chmod(mode)
            os.utime(tmp_path / copy / name, (mode, mode))
    assert pack_entries(task=tmp_path / "one") == pack_entries(task=tmp_path / "two")
    (tmp_path / "two/a").chmod(0o700)
    assert pack_entries(task=tmp_path / "one") != pack_entries(task=tmp_path / "two")


def test_create_archive_does_not_follow_symlinks(tmp_path):
    (tmp_path / "private").write_text("private content")
    (tmp_path / "task").mkdir()
    (tmp_path / "task/link").symlink_to(tmp_path / "private")
    archive = pack_entries(task=tmp_path / "task")
    assert b"private content" not in gzip.decompress(archive)
    assert extract_and_list(io.BytesIO(archive), tmp_path / "copy", gzipped=True) == ["task", "task/link"]


def test_large_file_is_streamed_in_bounded_memory(tmp_path):
    with (tmp_path / "large").open("wb") as large:
        large.truncate(8 << 20)
    assert (
        measure_peak_memory(
            lambda: extract_and_list(io.BytesIO(pack_entries(a=tmp_path / "large")), tmp_path / "copy", gzipped=True)
        )
        < 2 << 20
    )
    assert (tmp_path / "copy/a").stat().st_size == 8 << 20


def test_create_archive_call_count_is_linear_in_file_count(tmp_path):
    def count_calls(count):
        (directory := tmp_path / str(count)).mkdir()
        for number in range(count):
            (directory / str(number)).touch()
        with cProfile.Profile() as profile:
            pack_entries(task=directory)
        return sum(entry.callcount for entry in profile.getstats())

    assert count_calls(200) < 2.1 * count_calls(100)


@pytest.mark.parametrize(
    ("entries", "expected_paths"),
    [
        (
            [
                make_file_member("../out"),
                make_file_member("/out"),
                make_file_member("//out"),
                make_file_member("a/../../out"),
                make_file_member("./a/../in"),
            ],
            ["in"],
        ),
        ([make_link_member("a", ".."), make_file_member("a/out")], ["a"]),
        ([make_link_member("a", "../out"), make_file_member("a")], ["a"]),
        ([make_file_member("a/b"), make_link_member("a", ".."), make_file_member("a/b/c")], ["a", "a/b"]),
        ([make_link_member("a", "../private", tarfile.LNKTYPE), make_link_member("b", "..", tarfile.LNKTYPE)], []),
        ([make_member("pipe", tarfile.FIFOTYPE), make_member("device", tarfile.CHRTYPE)], []),
    ],
)
def test_extract_archive_writes_nothing_outside_output_directory(tmp_path, entries, expected_paths):
    (tmp_path / "private").touch()
    assert extract_and_list(build_tar(*entries), tmp_path / "output") == expected_paths
    assert sorted(path.name for path in tmp_path.iterdir()) == ["output", "private"]


def test_extract_archive_keeps_first_duplicate_and_drops_special_modes(tmp_path):
    extract_and_list(
        build_tar(make_file_member("a", b"first", mode=0o6777), make_file_member("./a", b"second")), tmp_path
    )
    assert ((tmp_path / "a").read_bytes(), (tmp_path / "a").stat().st_mode & 0o7777) == (b"first", 0o755)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"", "corrupt"),
        (build_tar(make_file_member("a", b"x" * 5000)).read(2000), "corrupt"),
        (build_tar(make_file_member("a" * 2000)).read(), "has 2000 characters"),
        (make_member("a", tarfile.REGTYPE, size=5 << 30)[0].tobuf(), "4 GiB"),
        (make_member("a", tarfile.XHDTYPE, size=1 << 30)[0].tobuf(), "header larger than"),
    ],
    ids=["empty", "truncated", "name", "size", "header"],
)
def test_invalid_archive_error_names_cause(tmp_path, content, expected_message):
    with pytest.raises(tar.InvalidArchiveError, match=expected_message):
        extract_and_list(io.BytesIO(content), tmp_path)


def test_implied_directories_count_toward_entry_limit(monkeypatch):
    monkeypatch.setattr(tar, "MAX_ENTRIES", 1000)
    assert (
        len(list_member_names(build_tar(*(make_file_member("a/" * 500 + str(number)) for number in range(20))))) == 20
    )
    with pytest.raises(tar.InvalidArchiveError, match="1,000 entries"):
        list_member_names(build_tar(*(make_file_member(str(number) + "/a" * 500) for number in range(20))))
