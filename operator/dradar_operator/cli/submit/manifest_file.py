"""Reads the manifest of `-f`, and validates manifests against the CRD's schema."""

import json
from collections.abc import Mapping
from pathlib import Path

import yaml
from pydantic import ValidationError

from dradar_operator.api.meta import API_VERSION, GROUP, Json
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.cli.errors import CommandError

MAX_MANIFEST_BYTES = 1 << 20

# `kubectl get -o yaml` includes annotations that belong to the original object, such as a stop request.
_DROPPED_ANNOTATION_PREFIXES = (f"{GROUP}/", "kubectl.kubernetes.io/")


def find_schema_errors(kind: type[Campaign], metadata: Json, spec: Json, *, partial: bool = False) -> Mapping[str, str]:
    """Return an error message for each invalid field, by dotted path. With `partial`, ignore missing fields."""
    document = json.dumps({"metadata": {"name": "", "namespace": ""} | metadata, "spec": spec})
    try:
        kind.model_validate_json(document, strict=True, extra="forbid", by_alias=True, by_name=False)
    except ValidationError as error:
        messages = {"missing": "required field is missing", "extra_forbidden": f"unknown field of {kind.get_kind()}"}
        return {
            ".".join(map(str, detail["loc"])): messages.get(detail["type"], detail["msg"])
            for detail in error.errors()
            if not (partial and detail["type"] == "missing")
        }
    return {}


def read_manifest(path: Path, kind: type[Campaign]) -> tuple[Json, Json]:
    """Return the manifest's metadata and spec. Required fields may be missing; other errors raise CommandError."""
    document = _parse_file(path)
    if not isinstance(document, dict) or document.get("kind") != kind.get_kind():
        raise CommandError(f"{path}: expected a manifest with `kind: {kind.get_kind()}`")
    if (api_version := document.get("apiVersion", API_VERSION)) != API_VERSION:
        raise CommandError(f"{path}: apiVersion must be {API_VERSION}, got {api_version!r}")
    if unknown_keys := sorted(document.keys() - {"apiVersion", "kind", "metadata", "spec", "status"}):
        raise CommandError(f"{path}: unknown top-level field {unknown_keys[0]}; it may belong under spec")
    metadata, spec = document.get("metadata", {}), document.get("spec", {})
    if not (isinstance(metadata, dict) and isinstance(spec, dict)):
        raise CommandError(f"{path}: metadata and spec must be mappings")
    metadata = {key: metadata[key] for key in ("name", "namespace", "labels", "annotations") if key in metadata}
    for field_path, message in find_schema_errors(kind, metadata, spec, partial=True).items():
        raise CommandError(f"{path}: {field_path}: {message}")
    for key in [key for key in metadata.get("annotations", ()) if key.startswith(_DROPPED_ANNOTATION_PREFIXES)]:
        del metadata["annotations"][key]
    return metadata, spec


def _parse_file(path: Path) -> object:
    """Return the file's single document as JSON types, without null fields such as an empty `tasks:`."""
    size_error = CommandError(f"{path} is larger than the limit of {MAX_MANIFEST_BYTES >> 20} MiB")
    with path.open("rb") as file:
        if len(content := file.read(MAX_MANIFEST_BYTES + 1)) > MAX_MANIFEST_BYTES:
            raise size_error
    try:
        documents = _parse_documents(content)
        if len(documents) != 1:
            raise CommandError(f"{path}: expected 1 document, got {len(documents)}")
        chunks, remaining_bytes = [], MAX_MANIFEST_BYTES
        # Encode incrementally, because YAML aliases can expand a small file to a huge document.
        for chunk in json.JSONEncoder(allow_nan=False, default=str).iterencode(documents[0]):
            chunks.append(chunk)
            if (remaining_bytes := remaining_bytes - len(chunk)) < 0:
                raise size_error
        return json.loads("".join(chunks), object_hook=_drop_null_fields)
    except (yaml.YAMLError, RecursionError, ValueError, TypeError) as error:
        raise CommandError(f"{path}: invalid YAML: {error}") from None


def _parse_documents(content: bytes) -> list[object]:
    try:
        # The YAML parser rejects JSON that is indented with tabs.
        return [json.loads(content)]
    except ValueError:
        return [document for document in yaml.safe_load_all(content) if document is not None]


def _drop_null_fields(mapping: Json) -> Json:
    return {key: value for key, value in mapping.items() if value is not None}
