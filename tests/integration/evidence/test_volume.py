"""Tests for the evidence store on a volume."""

import resource
import subprocess

import pytest

from dradar_operator.evidence.store import STAGING_DIRECTORY, StoreError, open_store
from tests.support.storage_backend_contract import MIB, StorageBackendContract


class TestVolumeBackend(StorageBackendContract):
    @pytest.fixture
    def reopen(self, tmp_path):
        return lambda: open_store(tmp_path)

    async def test_full_volume_raises_and_leaves_no_partial_file(self, store, tmp_path):
        original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, original_limits[1]))
        try:
            # With MIB + 1, the last byte stays buffered, so the write fails only when the file is closed.
            for size in (MIB + 1, 2 * MIB):
                with pytest.raises(StoreError, match=r"^File too large$"):
                    await store.write("bundle", bytes(size))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
        assert await store.list_sizes() == {}
        assert not any((tmp_path / STAGING_DIRECTORY).iterdir())

    async def test_read_of_directory_returns_none(self, store):
        await store.write("a/b", b"content")
        assert await store.read("a") is None

    async def test_sha256sum_reports_deleted_file(self, store, tmp_path):
        for path in ("kept é", "task.json"):
            await store.write(path, b"content")
        await store.write_checksums(set())
        (tmp_path / store.path / "task.json").unlink()
        await store.write_checksums({"task.json"})
        assert verify_checksums(tmp_path / store.path) == ["kept é: OK", "task.json: FAILED open or read"]


def verify_checksums(directory):
    result = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=directory, capture_output=True)
    return result.stdout.decode().splitlines()
