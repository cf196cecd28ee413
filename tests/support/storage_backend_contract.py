"""The contract tests of a storage backend. A subclass provides `reopen`, which opens the same store on each call."""

import asyncio
import hashlib
import random
import tracemalloc

import pytest

from dradar_operator.evidence import layout
from dradar_operator.evidence.store import STAGING_DIRECTORY, ObjectNotFoundError, StoreError

MIB = 1 << 20


def hash_content(content):
    return hashlib.sha256(content).hexdigest()


async def iter_chunks(*chunks):
    for chunk in chunks:
        if isinstance(chunk, BaseException):
            raise chunk
        yield chunk


async def read_checksums(store):
    return layout.parse_checksums(await store.read("SHA256SUMS"))


class StorageBackendContract:
    @pytest.fixture
    async def store(self, reopen):
        return await reopen() / "team/task-1"

    @pytest.mark.parametrize("path", ["a/b/c", "a b+c%41#?*[é]&<.txt", " padded ", ".drafts/x", ".draft-x"])
    async def test_written_object_is_read_and_listed_by_path(self, store, path):
        await store.write(path, b"old content")
        await store.write(path, b"new")
        assert (await store.read(path), await store.list_sizes()) == (b"new", {path: 3})

    async def test_empty_object_is_distinct_from_missing_object(self, store):
        await store.write("a/empty", b"")
        assert await store.read("a/empty") == b""
        for path in ("absent", "a/empty/below"):
            assert (await store.read(path), await store.open(path)) == (None, None)
            with pytest.raises(ObjectNotFoundError):
                await anext(store.stream(path, 1))

    async def test_list_sizes_excludes_sibling_with_same_prefix(self, reopen):
        store = await reopen()
        await store.write("task-10/file", b"x")
        assert await (store / "task-1").list_sizes() == await (store / "task-10/file").list_sizes() == {}
        assert await (store / "task-10" / "." / "").list_sizes() == {"file": 1}

    @pytest.mark.parametrize(("offset", "expected"), [(0, b"abc"), (1, b"bc"), (3, b""), (10**30, b"")])
    async def test_stream_starts_at_offset(self, store, offset, expected):
        await store.write("file", b"abc")
        assert b"".join([chunk async for chunk in store.stream("file", offset)]) == expected

    async def test_large_object_is_streamed_in_bounded_memory(self, store):
        chunks = [random.Random(0).randbytes(MIB)] * 24
        digest = hash_content(b"".join(chunks))
        tracemalloc.start()
        try:
            await store.write_verified("bundle", iter_chunks(*chunks), digest)
            await store.write_checksums(set())
            with await store.open("bundle") as file:
                assert hashlib.file_digest(file, "sha256").hexdigest() == digest
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < 12 * MIB
        assert await read_checksums(store) == {"bundle": digest}

    @pytest.mark.parametrize(
        ("last_chunk", "error_type"),
        [(b"wrong", StoreError), (LookupError(), LookupError), (asyncio.CancelledError(), asyncio.CancelledError)],
    )
    async def test_failed_write_changes_nothing(self, store, tmp_path, last_chunk, error_type):
        await store.write("old", b"old")
        for path in ("old", "new"):
            with pytest.raises(error_type):
                await store.write_verified(path, iter_chunks(b"half", last_chunk), hash_content(b"half right"))
        assert (await store.list_sizes(), await store.read("old")) == ({"old": 3}, b"old")
        assert not any((tmp_path / STAGING_DIRECTORY).iterdir())

    async def test_open_store_removes_stale_temporary_files(self, reopen, tmp_path):
        await reopen()
        (tmp_path / STAGING_DIRECTORY / "stale").write_text("half")
        assert await (await reopen()).list_sizes() == {"FORMAT": 2}
        assert not (tmp_path / STAGING_DIRECTORY / "stale").exists()

    async def test_write_checksums_recomputes_only_rewritten_paths(self, store):
        for path in ("bundle", "task.json"):
            await store.write(path, b"first")
        await store.write_checksums(set())
        for path in ("bundle", "task.json", "new"):
            await store.write(path, b"later")
        await store.write_checksums({"task.json", "never-written"})
        assert await read_checksums(store) == {
            "bundle": hash_content(b"first"),
            "task.json": hash_content(b"later"),
            "new": hash_content(b"later"),
        }

    @pytest.mark.parametrize("content", [b"", b"\xff", b"abc  file\n", b"0" * 64 + b"  cut sho"])
    async def test_write_checksums_keeps_corrupt_checksum_file(self, store, content):
        await store.write("SHA256SUMS", content)
        with pytest.raises(StoreError, match="team/task-1/SHA256SUMS is corrupt"):
            await store.write_checksums(set())
        assert await store.read("SHA256SUMS") == content

    async def test_open_store_rejects_unknown_format_version(self, reopen):
        await (await reopen()).write("FORMAT", b"2\n")
        with pytest.raises(StoreError, match="expected version 1, got b'2'"):
            await reopen()

    @pytest.mark.parametrize("path", ["../task-2/file", "a/../../b", "/FORMAT", "a\0b", "a\nb"])
    async def test_path_outside_prefix_is_rejected(self, store, path):
        for operation in (store.write(path, b""), store.read(path), store.open(path)):
            with pytest.raises(ValueError, match="path must be relative"):
                await operation
        with pytest.raises(ValueError, match="path must be relative"):
            store / path
