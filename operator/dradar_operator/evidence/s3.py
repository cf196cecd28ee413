"""The storage backend for an S3-compatible service. Credentials come from AWS_* variables or workload identity."""

import asyncio
import contextlib
import re
import tempfile
from collections.abc import AsyncGenerator, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Protocol

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from dradar_operator.evidence.backend import CHUNK_BYTES

if TYPE_CHECKING:
    from obstore.store import ClientConfig, S3Config

# Parts in flight are buffered in memory, so multipart uploads are limited. Single-part uploads never wait for them.
PART_BYTES = 5 << 20
MAX_CONCURRENT_PARTS = 2
MAX_MULTIPART_UPLOADS = 4
# Low, because the controller reports a failure in the status and then retries.
MAX_RETRIES = 3


class S3Location(Protocol):
    bucket: str
    prefix: str
    endpoint: str
    region: str
    extra_ca: str


class S3Backend:
    """Implements StorageBackend. `open` downloads an object into `temporary_directory`."""

    def __init__(self, location: S3Location, temporary_directory: Path) -> None:
        self._temporary_directory = temporary_directory
        self._multipart_semaphore = asyncio.Semaphore(MAX_MULTIPART_UPLOADS)
        config: S3Config = {}
        if location.endpoint:
            config["endpoint"] = location.endpoint.rstrip("/")
        if location.region:
            config["region"] = location.region
        options: ClientConfig = {
            "allow_http": location.endpoint.startswith("http://"),
            # The consumer sets the pace of a download, so the read timeout is the one that detects failures.
            "timeout": timedelta(hours=6),
            "read_timeout": timedelta(seconds=60),
        }
        if location.extra_ca:
            options["root_certificate"] = location.extra_ca
        with _translate_s3_errors():
            self._store = S3Store(
                location.bucket,
                prefix=location.prefix.strip("/") or None,
                config=config,
                client_options=options,
                retry_config={"max_retries": MAX_RETRIES},
            )

    async def commit_file(self, source: Path, path: str) -> None:
        is_multipart = (await asyncio.to_thread(source.stat)).st_size > PART_BYTES
        async with self._multipart_semaphore if is_multipart else contextlib.nullcontext():
            with _translate_s3_errors():
                await self._store.put_async(path, source, chunk_size=PART_BYTES, max_concurrency=MAX_CONCURRENT_PARTS)

    async def stream(self, path: str, offset: int) -> AsyncGenerator[bytes]:
        with _translate_s3_errors():
            if not offset:
                response = await self._store.get_async(path)
            # S3 rejects a range that starts at or after the end of the object.
            elif offset < (await self._store.head_async(path))["size"]:
                response = await self._store.get_async(path, options={"range": {"offset": offset}})
            else:
                return
            async for chunk in response.stream(min_chunk_size=CHUNK_BYTES):
                if chunk:
                    yield bytes(chunk)

    async def open(self, path: str) -> BinaryIO:
        with contextlib.ExitStack() as close_on_error:
            file = close_on_error.enter_context(tempfile.TemporaryFile(dir=self._temporary_directory))
            async for chunk in self.stream(path, 0):
                await asyncio.to_thread(file.write, chunk)
            file.seek(0)
            close_on_error.pop_all()
            return file

    async def list_objects(self, prefix: str) -> dict[str, int]:
        with _translate_s3_errors():
            entries = await self._store.list(prefix or None).collect_async()
        return {entry["path"].removeprefix(f"{prefix}/"): entry["size"] for entry in entries}


@contextlib.contextmanager
def _translate_s3_errors() -> Iterator[None]:
    """Raise OSError with the S3 error code only: an error body echoes the access key ID and the session token."""
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        # obstore exposes the XML error code and the HTTP status only inside the exception's text.
        code = re.search(r"<Code>([A-Za-z]{1,64})</Code>", str(error))
        status = re.search(r"status code: ([0-9]{3})", str(error))
        if isinstance(error, FileNotFoundError) and not (code and code[1] == "NoSuchBucket"):
            raise FileNotFoundError("S3 object not found") from None
        if match := code or status:
            raise OSError(f"S3 returned {match[1]}") from None
        if isinstance(error, PermissionDeniedError | UnauthenticatedError):
            raise OSError("S3 rejected the credentials") from None
        raise OSError("no response from S3; check the endpoint, CA certificate and credentials") from None
