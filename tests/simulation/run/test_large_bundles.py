"""Tests that stream maximum-size bundles through the evidence store and over TLS, in real time."""

import asyncio
import hashlib
import os
import shutil
import tracemalloc
from pathlib import Path

import pytest

from dradar_operator.campaigns.run.pod.capture import MAX_BUNDLE_BYTES
from dradar_operator.campaigns.run.responses.json_fields import parse_object
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.identity import ScoringIdentity
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.settings import RadarSettings
from dradar_operator.evidence.store import open_store
from fakes import multipart, submissions
from fakes.api_variants import API_VARIANTS
from fakes.state import GITHUB_ID, SCORING_KEY

UPLOAD_COUNT = 10
CHUNK_COUNT = 95
CHUNK = hashlib.shake_128().digest(MAX_BUNDLE_BYTES // CHUNK_COUNT)


@pytest.fixture
async def client(fake_services, monkeypatch):
    """Yield a client whose server reads no upload until all have started, and responds with the size and digest."""
    barrier, receive = asyncio.Barrier(UPLOAD_COUNT), multipart.receive_upload

    async def receive_after_barrier(request, _destination):
        await barrier.wait()
        return await receive(request, Path(os.devnull))

    async def echo_measurements(_catalog, upload):
        return upload.measured

    monkeypatch.setattr(multipart, "receive_upload", receive_after_barrier)
    monkeypatch.setattr(submissions, "accept_upload", echo_measurements)
    client = RadarClient(RadarSettings(api_url=fake_services.url, site_url=fake_services.url), Clock())
    yield client
    await client.close()


@pytest.fixture
async def store(tmp_path):
    yield await open_store(tmp_path / "evidence")
    shutil.rmtree(tmp_path / "evidence")


async def generate_chunks():
    for _ in range(CHUNK_COUNT):
        yield bytes(bytearray(CHUNK))  # a new buffer, like each chunk that is read from a sidecar


async def test_ten_concurrent_maximum_size_uploads_use_less_memory_than_one_bundle(client, store):
    digest = hashlib.sha256(CHUNK * CHUNK_COUNT).hexdigest()
    identity, url = ScoringIdentity(str(GITHUB_ID), SCORING_KEY), API_VARIANTS["plain"].results_path

    async def store_and_upload(name):
        await store.write_verified(name, generate_chunks(), digest)
        with await store.open(name) as bundle:
            response = await client.upload_bundle(url, identity, b"{}", bundle, "application/gzip", 600)
            return parse_object(response.content)

    tracemalloc.start()
    try:
        receipts = await asyncio.gather(*(store_and_upload(f"bundle-{number}") for number in range(UPLOAD_COUNT)))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    print(f"peak memory of client and server: {peak_bytes / 1e6:.1f} MB")
    assert [(receipt["bundle_sha256"], receipt["size_bytes"]) for receipt in receipts] == [
        (digest, MAX_BUNDLE_BYTES)
    ] * UPLOAD_COUNT
    assert peak_bytes < MAX_BUNDLE_BYTES / 2
