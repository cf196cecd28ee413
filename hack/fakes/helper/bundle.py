"""The pack and verify-bundle commands, for the archive and JSON bundle formats."""

import argparse
import base64
import io
import json
import tarfile
from pathlib import Path

from . import tools
from .bindings import BoundCredentials
from .files import (
    CommandBlockedError,
    Json,
    check_precondition,
    create_json_file,
    encode_json,
    format_member_name,
    has_measurements,
    hash_json,
    measure_file,
    measure_stream,
    read_json,
)

_MAX_BUNDLE_BYTES = 95_000_000
_LOG_ROLES = ("events", "stderr", "rollout", "run_record", "other")
_FORMATS: dict[str, Json] = {
    "archive": {"schema": "dradar.agent-archive/1", "content_type": "application/gzip", "max_files": 4096},
    "json": {"schema": "dradar.agent-files/1", "content_type": "application/json", "max_files": 128},
}

Member = tuple[Json, Path]
"""A manifest entry and the path of its content."""


def pack_bundle(args: argparse.Namespace) -> Json:
    """Write a bundle of the captured files and the logs, and return its SHA-256, size and content type."""
    credentials = BoundCredentials(args)
    tools.check_output_path(args.output, tools.load_contracts(args.root))
    receipt, collection = read_json(args.capture / "CAPTURE.json"), read_json(args.capture / "collection.json")
    has_same_bindings = receipt["auth_bindings_sha256"] == args.auth_bindings_sha256
    check_precondition(has_same_bindings, "bindings_mismatch", "the capture was made with other bindings")
    check_precondition(
        hash_json(collection) == receipt["collection_sha256"], "capture_changed", "collection.json changed"
    )

    members = [_verify_captured_file(entry, args.capture) for entry in collection["files"]]
    members += [_verify_log_file(entry, credentials) for entry in read_json(args.files)]
    names = [entry["name"] for entry, _ in members]
    check_precondition(len(set(names)) == len(names), "invalid_log_list", "two files have the same name")

    format_name = tools.load_build_config()["bundle_form"]
    bundle_format = _FORMATS[format_name]
    check_precondition(
        len(members) <= bundle_format["max_files"], "bundle_too_large", f"more than {bundle_format['max_files']} files"
    )
    header = {"schema": bundle_format["schema"], "task": receipt["task"], "collection": collection}
    (_write_archive if format_name == "archive" else _write_json)(args.output, header, members)

    digest, size = measure_file(args.output).values()
    check_precondition(
        size <= _MAX_BUNDLE_BYTES, "bundle_too_large", f"expected at most {_MAX_BUNDLE_BYTES} bundle bytes, got {size}"
    )
    return {"bundle_sha256": digest, "size_bytes": size, "content_type": bundle_format["content_type"]}


def verify_bundle(args: argparse.Namespace) -> Json:
    """Check the bundle's SHA-256, and each of its files against its manifest."""
    check_precondition(
        measure_file(args.bundle)["sha256"] == args.sha256,
        "bundle_mismatch",
        f"the SHA-256 of {args.bundle} is not {args.sha256}",
    )
    measure_bundle = _measure_archive if tools.load_build_config()["bundle_form"] == "archive" else _measure_json
    try:
        entries, measured = measure_bundle(args.bundle)
    except (tarfile.TarError, EOFError) as error:
        raise CommandBlockedError("invalid_bundle", str(error)) from error
    is_intact = len(entries) == len(measured) and all(map(has_measurements, entries, measured))
    check_precondition(is_intact, "invalid_bundle", "the contents differ from the manifest")
    return {"verified": True, "files": len(entries)}


def _verify_captured_file(entry: Json, directory: Path) -> Member:
    member_file = directory / entry["slot"]
    measured = measure_file(member_file)
    check_precondition(has_measurements(entry, measured), "capture_changed", f"{member_file} changed after the capture")
    return {"name": entry["name"], "role": entry["role"], **measured}, member_file


def _verify_log_file(entry: Json, credentials: BoundCredentials) -> Member:
    is_valid = set(entry) == {"name", "role", "path"} and entry["role"] in _LOG_ROLES
    check_precondition(
        is_valid and entry["path"].startswith("/"), "invalid_log_list", f"{entry} does not match log_files_schema"
    )
    path = Path(entry["path"])
    check_precondition(path not in credentials, "credential_in_logs", f"{path} is a bound credential")
    check_precondition(
        not (path.parent / "PROGRESS.json").exists(), "progress_in_logs", f"{path} is in a progress report's directory"
    )
    return {"name": entry["name"], "role": entry["role"], **measure_file(path)}, path


def _write_archive(output: Path, header: Json, members: list[Member]) -> None:
    manifest = encode_json(header | {"files": [entry for entry, _ in members]})
    with tarfile.open(output, "x:gz", compresslevel=1) as archive:
        archive.addfile(_build_tar_header("MANIFEST.json", len(manifest)), io.BytesIO(manifest))
        for index, (entry, path) in enumerate(members, start=1):
            with path.open("rb") as content:
                archive.addfile(_build_tar_header(format_member_name(index), entry["size_bytes"]), content)


def _build_tar_header(name: str, size: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size = size
    return header


def _write_json(output: Path, header: Json, members: list[Member]) -> None:
    files = [entry | {"base64": base64.b64encode(path.read_bytes()).decode()} for entry, path in members]
    create_json_file(output, header | {"files": files})


def _measure_archive(path: Path) -> tuple[list[Json], list[Json]]:
    with tarfile.open(path, "r:gz") as archive:
        manifest, *member_files = filter(None, map(archive.extractfile, archive))
        return json.load(manifest)["files"], [measure_stream(member_file) for member_file in member_files]


def _measure_json(path: Path) -> tuple[list[Json], list[Json]]:
    entries = read_json(path)["files"]
    return entries, [measure_stream(io.BytesIO(base64.b64decode(entry["base64"]))) for entry in entries]
