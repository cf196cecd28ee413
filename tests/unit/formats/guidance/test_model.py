"""Tests for reading, identifying, packing and diffing guidance."""

import gzip
import hashlib
import io
import os
import tarfile

import pytest

from dradar_operator.formats.guidance.model import (
    EMPTY_GUIDANCE,
    MAX_BYTES,
    MAX_FILES,
    Guidance,
    InvalidGuidanceError,
    MemoryFile,
    diff_guidance,
)

SAMPLE = Guidance({"b/run": MemoryFile(b"two\n", executable=True), "b.md": MemoryFile(b"one\n")})


def build_archive(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar_file:
        for name, member_type, size in members:
            member = tarfile.TarInfo(name)
            member.type, member.size, member.linkname = member_type, size, "elsewhere"
            tar_file.addfile(member, io.BytesIO(bytes(size)))
    return packed


def describe_file(name, size=1):
    return name, tarfile.REGTYPE, size


def test_id_hashes_paths_and_contents_but_not_modes():
    one, two = (hashlib.sha256(content).hexdigest() for content in (b"one\n", b"two\n"))
    assert SAMPLE.id == "h_" + hashlib.sha256(f"b.md:{one}\nb/run:{two}".encode()).hexdigest()[:12]
    assert Guidance({path: MemoryFile(file.content) for path, file in SAMPLE.files.items()}).id == SAMPLE.id
    assert Guidance.from_tar(io.BytesIO(EMPTY_GUIDANCE.to_tar())).id == "h_empty"


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_to_tar_is_deterministic_and_round_trips(encode):
    large = Guidance({**SAMPLE.files, "größe": MemoryFile(bytes(MAX_BYTES - 8))})
    assert Guidance(dict(reversed(SAMPLE.files.items()))).to_tar() == SAMPLE.to_tar()
    assert Guidance.from_tar(io.BytesIO(encode(large.to_tar()))) == large


def test_from_tar_reads_only_root_and_skips_ignored_names():
    packed = build_archive(
        describe_file("./top/g/a"),
        describe_file("top/other"),
        describe_file("top/g/.GIT/config"),
        describe_file("top/g/__pycache__/x"),
    )
    assert list(Guidance.from_tar(packed, root="/top/g").files) == ["a"]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("a", tarfile.SYMTYPE, 0)], "is a link"),
        ([("a", tarfile.LNKTYPE, 0)], "is a link"),
        ([("a", tarfile.CHRTYPE, 0)], "is a device"),
        ([describe_file("a/../../b")], "not a path within"),
        ([describe_file("/a")], "not a path within"),
        ([describe_file("a\nb")], "unprintable"),
        ([describe_file("a" * 201)], "longer than 200"),
        ([describe_file("a"), describe_file("./a")], "twice"),
        ([describe_file("a"), describe_file("a/b")], "parent that is a file"),
        ([describe_file("a", MAX_BYTES), describe_file("b")], "2 MiB"),
        ([describe_file(str(n), 0) for n in range(MAX_FILES + 1)], "500 files"),
    ],
)
def test_from_tar_rejects_invalid_members(members, cause):
    with pytest.raises(InvalidGuidanceError, match=cause):
        Guidance.from_tar(build_archive(*members))


@pytest.mark.parametrize(
    "content", [b"", b"no archive", build_archive(describe_file("a", 5000)).getvalue()[:2000]], ids=len
)
def test_from_tar_rejects_corrupt_archive(content):
    with pytest.raises(InvalidGuidanceError, match="corrupt"):
        Guidance.from_tar(io.BytesIO(content))


def test_from_directory_preserves_executable_bit(tmp_path):
    for path, file in {**SAMPLE.files, ".git/HEAD": MemoryFile(b"")}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(file.content)
    (tmp_path / "b/run").chmod(0o700)
    assert Guidance.from_directory(tmp_path) == SAMPLE


@pytest.mark.parametrize(("create_entry", "cause"), [(os.mkfifo, "FIFO"), (lambda path: path.symlink_to("."), "link")])
def test_from_directory_rejects_special_files(tmp_path, create_entry, cause):
    create_entry(tmp_path / "special")
    with pytest.raises(InvalidGuidanceError, match=f"'special' is .*{cause}"):
        Guidance.from_directory(tmp_path)


def test_from_directory_names_missing_directory(tmp_path):
    with pytest.raises(InvalidGuidanceError, match="absent' cannot be read"):
        Guidance.from_directory(tmp_path / "absent")


def test_diff_shows_each_change_type_and_escapes_controls():
    after = Guidance({"b/run": MemoryFile(b"two\n"), "c": MemoryFile(b"\x1b[2J"), "d": MemoryFile(b"\0")})
    assert diff_guidance(SAMPLE, SAMPLE) == ""
    assert diff_guidance(SAMPLE, after).split("\n") == [
        *("--- a/b.md", "+++ /dev/null", "@@ -1 +0,0 @@", "-one"),
        *("--- a/b/run", "+++ b/b/run", "\\ No longer executable"),
        *("--- /dev/null", "+++ b/c", "@@ -0,0 +1 @@", "+\\x1b[2J", "\\ No newline at end of file"),
        *("--- /dev/null", "+++ b/d", "\\ Binary: 0 bytes before, 1 after", ""),
    ]
