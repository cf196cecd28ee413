"""Reads many small files in one request, because the API server's proxy costs more per request than such a file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import ConfigDict, Field, TypeAdapter

from dradar_operator.concurrency.parallel import run_concurrently

if TYPE_CHECKING:
    from dradar_operator.evidence.store import EvidenceStore

MAX_BATCH_FILES = 200
MAX_BATCHED_FILE_BYTES = 32 << 10
# Sufficient for MAX_BATCH_FILES paths of the maximum length.
MAX_REQUEST_BYTES = 1 << 18

REQUEST_ADAPTER = TypeAdapter[list[str]](Annotated[list[str], Field(max_length=MAX_BATCH_FILES)])
RESPONSE_ADAPTER = TypeAdapter(dict[str, bytes], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def split_into_batches(sizes: Mapping[str, int]) -> list[list[str]]:
    """Group the paths of the files that are small enough to batch. Omit the others."""
    paths = [path for path, size in sizes.items() if size <= MAX_BATCHED_FILE_BYTES]
    return [paths[start : start + MAX_BATCH_FILES] for start in range(0, len(paths), MAX_BATCH_FILES)]


async def read_batch(store: EvidenceStore, paths: list[str]) -> dict[str, bytes]:
    """Return the contents by path. Omit a file that is missing or larger than MAX_BATCHED_FILE_BYTES."""
    contents = {}

    async def read_file(path: str) -> None:
        content = await store.read_head(path, MAX_BATCHED_FILE_BYTES + 1)
        if content is not None and len(content) <= MAX_BATCHED_FILE_BYTES:
            contents[path] = content

    await run_concurrently(paths, read_file)
    return contents
