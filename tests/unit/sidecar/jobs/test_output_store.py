"""The output store: snapshots of a hostile tree, append-only copies and redaction."""

import hashlib
import os
import random
import socket

import pytest

from dradar_operator.protocol.rpc import CHUNK_BYTES
from dradar_operator.sidecar.jobs import safe_fs
from dradar_operator.sidecar.jobs.journal import Journal
from dradar_operator.sidecar.jobs.limits import OutputLimits
from dradar_operator.sidecar.jobs.output_store import OutputStore


def open_store(root) -> OutputStore:
    return OutputStore(
        root / "store", Journal(root / "journal"), OutputLimits(max_snapshot_bytes=1000, max_snapshot_entries=50)
    )


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path)


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/good").write_text("good")
    return tmp_path / "tree"


def get_skip_reasons(store, tree):
    snapshot = store.snapshot_directory(tree, "copy")
    assert [file["path"] for file in snapshot["files"]] == ["copy/good"]
    return snapshot["leftOut"]


def test_snapshot_skips_symlinks_fifos_and_sockets(store, tree, monkeypatch):
    (tree / "to-file").symlink_to(tree / "good")
    (tree / "to-directory").symlink_to(tree.parent)
    (tree / "to-device").symlink_to("/dev/zero")
    os.mkfifo(tree / "fifo")
    monkeypatch.chdir(tree)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    names = ("to-file", "to-directory", "to-device", "fifo", "socket")
    assert get_skip_reasons(store, tree) == dict.fromkeys(names, "not a regular file")


def test_open_regular_file_rejects_device():
    with pytest.raises(OSError, match="not a regular file"):
        safe_fs.open_regular_file("/dev/zero")


def test_snapshot_does_not_follow_symlinked_root(store, tree):
    (tree.parent / "link").symlink_to(tree)
    assert store.snapshot_directory(tree.parent / "link", "copy") == {"files": [], "leftOut": {"": "Not a directory"}}


@pytest.mark.parametrize("name", ["new\nline", "\x1b[2J", "back\\slash", "\udcff", "\u202e", "/".join(["x" * 200] * 3)])
def test_snapshot_skips_and_escapes_unsafe_name(store, tree, name):
    (tree / name).parent.mkdir(parents=True, exist_ok=True)
    (tree / name).touch()
    [(escaped_name, reason)] = get_skip_reasons(store, tree).items()
    assert (escaped_name.isprintable(), reason) == (True, "unsafe name")


def test_snapshot_stops_at_max_depth(store, tree):
    (tree / ("d/" * 40)).mkdir(parents=True)
    assert list(get_skip_reasons(store, tree).values()) == ["nested too deeply"]


def test_snapshot_counts_empty_directories_as_entries(store, tree):
    for number in range(60):
        (tree / str(number)).mkdir()
    assert store.snapshot_directory(tree, "copy")["leftOut"] == {"…": "past the limit of 50 entries"}


def test_snapshot_size_limit_applies_to_whole_tree(store, tree):
    for name in "ab":
        (tree / name).write_bytes(bytes(600))
    snapshot = store.snapshot_directory(tree, "copy")
    assert sorted(file["size"] for file in snapshot["files"]) == [4, 600]
    assert list(snapshot["leftOut"].values()) == ["past the limit of 1000 bytes"]


def test_stream_copy_is_append_only(store: OutputStore, tree):
    for content in ("first", "", "FIRST second"):
        (tree / "log").write_text(content)
        assert store.append_new_bytes(tree / "log", "log")
    assert store.read_range("log", 0, 100) == b"first second"


def test_secret_across_chunk_boundary_is_redacted_after_restart(store: OutputStore, tree):
    store.add_redactions(["secret", ""])
    (tree / "log").write_bytes(bytes(CHUNK_BYTES - 3) + b"secret")
    store.append_new_bytes(tree / "log", "log")
    description = open_store(tree.parent).describe_file("log")
    assert description["masked"]
    assert description["sha256"] == hashlib.sha256(bytes(CHUNK_BYTES - 3) + b"******").hexdigest()


def redact_naively(text, secrets):
    matches = [(start, secret) for start in range(len(text)) for secret in secrets if text.startswith(secret, start)]
    indexes = {index for start, secret in matches for index in range(start, start + len(secret))}
    return "".join("*" if index in indexes else character for index, character in enumerate(text)).encode()


def test_redaction_is_independent_of_write_and_read_boundaries(tmp_path):
    for seed in range(100):
        rng, root = random.Random(seed), tmp_path / str(seed)
        root.mkdir()
        # A small alphabet makes the secrets overlap each other and themselves.
        text, *secrets = ("".join(rng.choices("aab\n", k=length)) for length in (60, 2 + seed % 3, 5))
        store, streamed = open_store(root), b""
        store.add_redactions(secrets)
        for length in [*sorted(rng.sample(range(60), 12)), 60]:
            (root / "log").write_text(text[:length])
            store.append_new_bytes(root / "log", "log")
            while chunk := store.read_range("log", len(streamed), rng.randint(1, 9), is_growing=True):
                streamed += chunk
            assert len(streamed) > length - 5, seed
        assert redact_naively(text, secrets).startswith(streamed), seed
        size = rng.randint(1, 9)
        assert b"".join(store.read_range("log", offset, size) for offset in range(0, 60, size)) == redact_naively(
            text, secrets
        ), seed
