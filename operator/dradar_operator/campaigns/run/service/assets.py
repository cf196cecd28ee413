"""Downloads and verifies the files that a recommendation pins. A helper's code runs only in a task's Pod."""

import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.campaigns.run.responses.json_fields import find_value, index_by_id, parse_object
from dradar_operator.campaigns.run.responses.recommendation import AssetDescriptor, HelperDescriptor
from dradar_operator.campaigns.run.service.client import RadarClient, resolve_api_url
from dradar_operator.campaigns.run.service.errors import RadarFetchError
from dradar_operator.controller.errors import TerminalError
from dradar_operator.evidence.store import EvidenceStore

MAX_UNPACKED_BYTES = 8 << 20
MAX_FILE_COUNT = 256
MANIFEST_NAME = "MANIFEST.json"


class HelperVerificationError(TerminalError):
    def __init__(self, problem: str) -> None:
        super().__init__(
            Reason.HELPER_UNVERIFIED,
            f"DRadar's helper failed verification: {problem}. If this persists, report it to DRadar's maintainers.",
        )


class AssetLoader:
    """Downloads each file once into `cache`, and verifies it on every load.

    The methods raise RadarFetchError or HelperVerificationError.
    """

    def __init__(self, client: RadarClient, cache: EvidenceStore) -> None:
        self._client = client
        self._cache = cache

    async def load_helper(self, helper: HelperDescriptor) -> dict[str, bytes]:
        """Return the helper's files by name."""
        return await self._load_asset(helper, ".tar.gz", partial(unpack_helper, helper))

    async def load_mapping(self, mapping: AssetDescriptor) -> bytes:
        """Return the execution tool's mapping of tasks to images."""
        return await self._load_asset(mapping, ".json", partial(_verify_digest, mapping))

    async def _load_asset[T](self, asset: AssetDescriptor, suffix: str, verify: Callable[[bytes], T]) -> T:
        path = f"helpers/{asset.sha256}{suffix}"
        if (content := await self._cache.read(path)) is not None:
            return verify(content)
        check_asset_url(self._client.settings.api_url, asset)
        response = await self._client.fetch_from_api(asset.url)
        if not response.is_success:
            message = f"The request for DRadar's helper returned {response.format_summary()}."
            raise RadarFetchError(Reason.DRADAR_UNREACHABLE, message, response)
        verified = verify(response.content)
        await self._cache.write(path, response.content)
        return verified


def check_asset_url(api_url: str, asset: AssetDescriptor) -> None:
    """Raise TerminalError unless `asset`'s URL has the origin of `api_url` and no query."""
    if resolve_api_url(api_url, asset.url).query:
        raise HelperVerificationError("its URL has a query")


def unpack_helper(helper: HelperDescriptor, archive: bytes) -> dict[str, bytes]:
    """Verify `archive` against `helper` and against its own manifest, and return its files by name."""
    _verify_digest(helper, archive)
    try:
        files = _read_archive(archive)
    except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
        raise HelperVerificationError(f"it is not a gzipped tar archive ({error})") from None
    manifest = files.get(MANIFEST_NAME, b"")
    if (actual := _compute_sha256(manifest)) != helper.manifest_sha256:
        raise HelperVerificationError(f"{MANIFEST_NAME}: expected SHA-256 {helper.manifest_sha256}, got {actual}")
    for name, entry in index_by_id(parse_object(manifest).get("files")).items():
        if name not in files or find_value(entry, str, "sha256") not in (None, _compute_sha256(files[name])):
            raise HelperVerificationError(f"{name} is missing or does not match {MANIFEST_NAME}")
    return files


def _verify_digest(asset: AssetDescriptor, content: bytes) -> bytes:
    if (len(content), actual := _compute_sha256(content)) != (asset.size_bytes, asset.sha256):
        raise HelperVerificationError(
            f"{asset.url}: expected {asset.size_bytes} bytes with SHA-256 {asset.sha256}, "
            f"got {len(content)} bytes with {actual}"
        )
    return content


def _read_archive(archive: bytes) -> dict[str, bytes]:
    unpacked = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(MAX_UNPACKED_BYTES + 1)
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise HelperVerificationError(f"it unpacks to more than {MAX_UNPACKED_BYTES} bytes")
    files: dict[str, bytes] = {}
    with tarfile.open(fileobj=io.BytesIO(unpacked), mode="r:") as tar:
        for member in tar:
            if member.isdir():
                continue
            path = PurePosixPath(member.name)
            stream = tar.extractfile(member) if member.isreg() and not member.issparse() else None
            if stream is None or path.is_absolute() or ".." in path.parts or str(path) in files:
                raise HelperVerificationError(
                    f"{member.name!r} is a link, a device, a duplicate or outside the archive"
                )
            if len(files) == MAX_FILE_COUNT:
                raise HelperVerificationError(f"it has more than {MAX_FILE_COUNT} files")
            files[str(path)] = stream.read()
    return files


def _compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
