"""A recommendation's `execution_environment`: its descriptor, tool and mapping, and its validation in an upload."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fakes import execution_tool
from fakes.archives import HelperArchive, build_archive
from fakes.bundles import UploadedBundle
from fakes.canonical import Json, compute_sha256, encode_json
from fakes.libraries import LibraryTask
from fakes.state import check_request

MAPPING_PATH = "/api/v2/agent/execution-environments/{digest}.json"
METADATA_FIELD = "execution_environment"
# This image is in no registry, so a client that ignores `execution_environment` fails to pull it.
SUPERSEDED_IMAGE = f"fake.invalid/superseded@sha256:{compute_sha256(b'superseded')}"


@dataclass(frozen=True)
class ExecutionImage:
    reference: str
    config_digest: str | None


@cache
def build_tool_archive() -> HelperArchive:
    files = {"execution.py": Path(execution_tool.__file__).read_bytes()}
    return build_archive(files, "execution", "execution.py", "1.0.0")


@cache
def build_mapping(tasks: tuple[LibraryTask, ...], image: ExecutionImage) -> bytes:
    rows = [{"task": task.build_identity(SUPERSEDED_IMAGE), **_describe_row(task, image)} for task in tasks]
    return encode_json({"companion_sha256": build_tool_archive().descriptor["sha256"], "rows": rows})


def describe_environment(task: LibraryTask, image: ExecutionImage, mapping: bytes) -> Json:
    revision = compute_sha256(mapping)
    return {
        **_describe_row(task, image),
        "schema": execution_tool.SCHEMA,
        "source_image": task.build_identity(SUPERSEDED_IMAGE)["image"],
        "revision": revision,
        "mapping": {"url": MAPPING_PATH.format(digest=revision), "sha256": revision, "size_bytes": len(mapping)},
        "tool": build_tool_archive().descriptor,
        "metadata_field": METADATA_FIELD,
        "evidence_name": execution_tool.EVIDENCE_NAME,
    }


def check_evidence(environment: Json | None, metadata: Json, execution_id: str, bundle: UploadedBundle) -> None:
    """Require the metadata and the bundle to record `environment`, and to record none if it is None."""
    code, declared = "execution_environment_mismatch", metadata.get(METADATA_FIELD)
    if environment is None:
        check_request(declared is None, code, "the recommendation has no execution_environment")
        return
    files = [file.head for file in bundle.list_files("other") if file.name == environment["evidence_name"]]
    check_request(len(files) == 1, code, f"the bundle has no {environment['evidence_name']}")
    expected = {key: environment[key] for key in ("schema", "revision", "image", "source_image")}
    expected["evidence_sha256"] = compute_sha256(files[0])
    check_request(declared == expected, code, f"metadata.{METADATA_FIELD} is {declared}, expected {expected}")
    check_request(
        json.loads(files[0])["execution_id"] == execution_id, code, f"the evidence's execution_id is not {execution_id}"
    )


def _describe_row(task: LibraryTask, image: ExecutionImage) -> Json:
    return {
        "image": image.reference,
        "image_id": image.config_digest,
        "os": "linux",
        "architecture": "amd64",
        "runtime": {"cwd": task.project_dir, **task.contract["user"]},
    }
