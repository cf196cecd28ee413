"""The JSON Schemas that the fake server publishes and enforces."""

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from fakes.api_variants import API_VARIANTS, ApiVariant
from fakes.canonical import Json
from fakes.state import FakeRadarSettings, ProtocolViolationError

UUID4_HEX = "^[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}$"
METADATA_SCHEMA_ID = "dradar.agent-upload/1"
RUN_RECORD_SCHEMA_ID = "dradar.agent-run/1"
CONTENT_TYPES = {"archive": "application/gzip", "json": "application/json"}
MAX_BUNDLE_BYTES = 95_000_000

TEXT: Json = {"type": "string", "minLength": 1}
_ID = {"type": "string", "pattern": UUID4_HEX}
_DIGEST = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
_UTC_TIME = {"type": "string", "format": "date-time", "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$"}


def build_object_schema(required: Json, optional: Json | None = None) -> Json:
    """Return the schema of an object that allows only the `required` and `optional` properties."""
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


MATCHING_FIELDS: Json = {
    "execution_id": _ID,
    "task": {"type": "object", "required": ["benchmark", "task_id", "task_content_hash", "image"]},
    "harness": TEXT,
    "harness_version": {"type": ["string", "null"], "minLength": 1},
    "model": TEXT,
    "effort": TEXT,
    "outcome": {"enum": ["completed", "failed", "interrupted"]},
    "exit_confirmed": {"const": True},
    "exit_code": {"type": ["integer", "null"]},
    "started_at": _UTC_TIME,
    "completed_at": _UTC_TIME,
    "elapsed_ms": {"type": "integer", "minimum": 0},
}

_UPLOAD_FIELDS: Json = {
    "request_id": _ID,
    "failure": build_object_schema({"code": TEXT, "message": TEXT}) | {"type": ["object", "null"]},
    "bundle_sha256": _DIGEST,
    "size_bytes": {"type": "integer", "minimum": 1, "maximum": MAX_BUNDLE_BYTES},
    "content_type": {"enum": list(CONTENT_TYPES.values())},
    "missing": {"type": "array", "items": TEXT, "uniqueItems": True},
}

_EXTRA_FIELDS: Json = {
    "schema": {"const": METADATA_SCHEMA_ID},
    "image": TEXT,
    "library": TEXT,
    "helper_sha256": _DIGEST,
}

_EXECUTION_ENVIRONMENT = build_object_schema(
    {"schema": TEXT, "revision": _DIGEST, "image": TEXT, "source_image": TEXT, "evidence_sha256": _DIGEST}
)

LOG_FILES_SCHEMA: Json = {
    "type": "array",
    "items": build_object_schema(
        {
            "name": TEXT,
            "role": {"enum": ["events", "stderr", "rollout", "run_record", "other"]},
            "path": {"type": "string", "pattern": "^/"},
        }
    ),
}


def get_metadata_fields(settings: FakeRadarSettings) -> Json:
    """Return the schema of each metadata field, by flat name."""
    variant_fields = {name: _EXTRA_FIELDS[name] for name in API_VARIANTS[settings.api_variant].extra_fields}
    custom_fields = {settings.extra_field: TEXT} if settings.extra_field else {}
    return MATCHING_FIELDS | _UPLOAD_FIELDS | variant_fields | custom_fields


def build_metadata_schema(settings: FakeRadarSettings) -> Json:
    schema = _build_nested_schema(get_metadata_fields(settings), API_VARIANTS[settings.api_variant])
    if settings.execution_environment:
        schema["properties"]["execution_environment"] = _EXECUTION_ENVIRONMENT
    return schema


def build_run_record_schema(api_variant: ApiVariant) -> Json:
    record_fields = {"schema": {"const": RUN_RECORD_SCHEMA_ID}, "collection": {"type": "object"}}
    return _build_nested_schema(record_fields | MATCHING_FIELDS, api_variant)


def validate_document(document: object, schema: Json, code: str) -> None:
    """Raise ProtocolViolationError with `code` if `document` does not match `schema`."""
    if error := best_match(Draft202012Validator(schema).iter_errors(document)):
        raise ProtocolViolationError(422, code, f"{error.json_path}: {error.message}")


def _build_nested_schema(fields: Json, api_variant: ApiVariant) -> Json:
    properties = api_variant.nest_fields(fields)
    groups = {name: build_object_schema(group) for name, group in properties.items() if name not in fields}
    return build_object_schema(properties | groups)
