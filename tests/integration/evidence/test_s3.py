"""Tests for the evidence store on a real S3-compatible server."""

import socket
import traceback
import uuid

import pytest
from obstore.store import S3Store

from dradar_operator.controller.settings import S3Settings
from dradar_operator.evidence import s3
from dradar_operator.evidence.store import StoreError, open_store
from tests.support.storage_backend_contract import StorageBackendContract

pytestmark = pytest.mark.usefixtures("s3_credentials")


class TestS3Backend(StorageBackendContract):
    @pytest.fixture
    def settings(self, endpoint):
        return S3Settings(bucket="evidence", prefix=f"/runs/{uuid.uuid4()}/", endpoint=f"{endpoint}/", region="test")

    @pytest.fixture
    def reopen(self, tmp_path, settings):
        return lambda **changes: open_store(tmp_path, settings.model_copy(update=changes))

    async def test_keys_match_volume_paths_and_no_local_file_remains(self, store, settings, tmp_path):
        await store.write("jobs/agent.stdout", b"output")
        (await store.open("jobs/agent.stdout")).close()
        client = S3Store("evidence", endpoint=settings.endpoint, client_options={"allow_http": True})
        keys = [entry["path"] for entry in await client.list(settings.prefix).collect_async()]
        assert keys == [settings.prefix[1:] + path for path in ("FORMAT", "team/task-1/jobs/agent.stdout")]
        assert not any(path.is_file() for path in tmp_path.rglob("*"))

    async def test_private_ca_is_trusted_only_when_configured(self, reopen, ports, authority):
        https_endpoint = f"https://127.0.0.1:{ports['s3.port.https']}"
        with pytest.raises(StoreError):
            await reopen(endpoint=https_endpoint)
        trusted = await reopen(endpoint=https_endpoint, extra_ca=authority.cert_pem.bytes().decode())
        assert await trusted.read("FORMAT") == b"1\n"

    @pytest.mark.parametrize(
        ("variable", "code"),
        [("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"), ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch")],
    )
    async def test_invalid_credentials_error_has_code_but_no_secret(self, reopen, monkeypatch, variable, code):
        monkeypatch.setenv(variable, invalid_value := uuid.uuid4().hex)
        with pytest.raises(StoreError, match=f"^S3 returned {code}$") as error:
            await reopen()
        assert invalid_value not in "".join(traceback.format_exception(error.value))

    async def test_missing_bucket_is_not_treated_as_empty(self, reopen):
        with pytest.raises(StoreError, match="NoSuchBucket"):
            await reopen(bucket="absent")

    async def test_connection_error_omits_endpoint(self, reopen, monkeypatch):
        monkeypatch.setattr(s3, "MAX_RETRIES", 0)
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            with pytest.raises(StoreError, match=r"^no response from S3; check the endpoint, CA certificate and \w+$"):
                await reopen(endpoint=f"http://user:password@127.0.0.1:{unused.getsockname()[1]}")
