"""Download and verification of helpers."""

import dataclasses
import io
import json
import tarfile

import pytest

from dradar_operator.campaigns.run.responses.recommendation import HelperDescriptor
from dradar_operator.campaigns.run.service.assets import MAX_FILE_COUNT, MAX_UNPACKED_BYTES, AssetLoader, unpack_helper
from dradar_operator.controller.errors import TerminalError
from dradar_operator.evidence.store import open_store
from fakes.canonical import compute_sha256

MANIFEST = json.dumps({"files": [{"name": "helper.py", "sha256": compute_sha256(b"code")}]}).encode()


def build_member(name, content=b"", kind=tarfile.REGTYPE):
    header = tarfile.TarInfo(name)
    header.type, header.size, header.linkname = kind, len(content), "helper.py"
    return header, io.BytesIO(content)


def build_archive(*extra_members, code=b"code"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as tar:
        for member in (build_member("MANIFEST.json", MANIFEST), build_member("./helper.py", code), *extra_members):
            tar.addfile(*member)
    return buffer.getvalue()


def build_descriptor(content, **changes):
    descriptor = HelperDescriptor(
        "/h", compute_sha256(content), len(content), compute_sha256(MANIFEST), None, "helper.py", "9.9"
    )
    return dataclasses.replace(descriptor, **changes)


@pytest.fixture
async def helper(client):
    response = await client.fetch_from_api("/api/v2/agent/options")
    return HelperDescriptor.parse(json.loads(response.content)["libraries"][0]["helper"])


def test_unpack_helper_returns_files_of_any_version():
    content = build_archive()
    assert unpack_helper(build_descriptor(content), content) == {"MANIFEST.json": MANIFEST, "helper.py": b"code"}


@pytest.mark.parametrize("changes", [{"size_bytes": 1}, {"sha256": "0" * 64}, {"manifest_sha256": "0" * 64}])
def test_unpack_helper_rejects_size_or_digest_mismatch(changes):
    content = build_archive()
    with pytest.raises(TerminalError, match=r"expected .*SHA-256 \w+, got"):
        unpack_helper(build_descriptor(content, **changes), content)


UNSAFE_ARCHIVES = {
    "parent": (build_archive(build_member("../x")), "outside the archive"),
    "absolute": (build_archive(build_member("/x")), "outside the archive"),
    "symlink": (build_archive(build_member("x", kind=tarfile.SYMTYPE)), "is a link"),
    "hard link": (build_archive(build_member("x", kind=tarfile.LNKTYPE)), "is a link"),
    "fifo": (build_archive(build_member("x", kind=tarfile.FIFOTYPE)), "a device"),
    "duplicate": (build_archive(build_member("helper.py", b"code")), "a duplicate"),
    "decompression bomb": (build_archive(build_member("x", bytes(MAX_UNPACKED_BYTES))), "unpacks to more than"),
    "too many files": (
        build_archive(*(build_member(str(number)) for number in range(MAX_FILE_COUNT))),
        "more than 256 files",
    ),
    "changed": (build_archive(code=b"other"), "helper.py is missing or does not match"),
    "html": (b"<html>", "not a gzipped tar"),
}


@pytest.mark.parametrize(("content", "message"), UNSAFE_ARCHIVES.values(), ids=UNSAFE_ARCHIVES)
def test_unpack_helper_rejects_unsafe_archive_with_valid_digest(content, message):
    with pytest.raises(TerminalError, match=message):
        unpack_helper(build_descriptor(content), content)


async def test_load_helper_does_not_request_url_with_query_or_other_origin(fake_services, client, helper, tmp_path):
    store = await open_store(tmp_path)
    for url in (f"{helper.url}?token=1", fake_services.http_url + helper.url):
        with pytest.raises(TerminalError, match=r"has a query|is not HTTPS on"):
            await AssetLoader(client, store).load_helper(dataclasses.replace(helper, url=url))
    assert fake_services.state.request_routes == ["options"]


async def test_load_helper_verifies_cached_archive(client, helper, tmp_path):
    store = await open_store(tmp_path)
    assert "helper.py" in await AssetLoader(client, store).load_helper(helper)
    await store.write(f"helpers/{helper.sha256}.tar.gz", build_archive())
    with pytest.raises(TerminalError, match="bytes with SHA-256"):
        await AssetLoader(client, store).load_helper(helper)
