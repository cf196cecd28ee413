"""Three variants of the API formats that the skill document leaves unspecified. A client must support all three."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fakes.canonical import Json

_BINDING_FLAGS = "--root TASK_ROOT --auth-bindings AUTH_BINDINGS --auth-bindings-sha256 AUTH_BINDINGS_SHA256"
_PROGRESS_PREPARE_CALL = "progress-prepare --execution-id EXECUTION_ID --phase PHASE --output REPORT_DIR"

CALLS = {
    "verify_tools": "verify-tools --manifest-sha256 MANIFEST_SHA256",
    "prepare_ca": "prepare-ca --manifest-sha256 MANIFEST_SHA256 --project-dir PROJECT_DIR --output CA_OUTPUT_DIR",
    "bind_auth": "bind-auth --root TASK_ROOT --source AUTH_SOURCE --output AUTH_BINDINGS",
    "capture": f"capture {_BINDING_FLAGS} --recommendation RECOMMENDATION_JSON --exit-confirmed --output CAPTURE_DIR",
    "pack": f"pack {_BINDING_FLAGS} --capture CAPTURE_DIR --files LOG_FILES_JSON --output BUNDLE_PATH",
    "verify_bundle": "verify-bundle --bundle BUNDLE_PATH --sha256 BUNDLE_SHA256",
}

PROGRESS_CALLS = {
    "progress_prepare": _PROGRESS_PREPARE_CALL,
    "progress_prepare_next": f"{_PROGRESS_PREPARE_CALL} --previous PREVIOUS_REPORT_DIR",
    "progress_request": "progress-request --report REPORT_DIR --recommendation RECOMMENDATION_JSON",
    "progress_request_next": "progress-request --report REPORT_DIR --registration REGISTRATION_DIR",
    "progress_send": "progress-send --report REPORT_DIR --options OPTIONS_JSON --credentials CREDENTIALS_JSON",
    "progress_ack": "progress-ack --report REPORT_DIR --response RESPONSE_JSON",
    "progress_check_upload": "progress-check-upload --registration REGISTRATION_DIR --metadata METADATA_JSON",
}

CA_PREFLIGHT_CALL = (
    "python3 CA_PREFLIGHT_HELPER_DIR/helper.py prepare-ca --manifest-sha256 MANIFEST_SHA256"
    " --task-contract-sha256 ORIGINAL_TASK_CONTRACT_SHA256 --project-dir PROJECT_DIR"
    " --output /dradar-evidence/ca-preflight"
)

# The Chinese placeholders are from the skill document. An unlisted NAME_PART becomes <name part>.
_ANGLE_PLACEHOLDERS = {
    "HELPER_DIR": "<本题工具目录>",
    "MANIFEST_SHA256": "<推荐中的manifest_sha256>",
    "PROJECT_DIR": "<实际项目目录>",
    "CA_OUTPUT_DIR": "<答案根外且尚不存在的本题CA收据目录>",
    "TASK_ROOT": "/",
    "AUTH_BINDINGS": "/dradar-evidence/auth-bindings.json",
    "BUNDLE_PATH": "/dradar-evidence/bundle.json",
}


@dataclass(frozen=True)
class ApiVariant:
    """The paths, document layouts and placeholder syntax of one API variant."""

    placeholders: Literal["upper", "angle", "braces"] = "upper"
    recommendation_path: str = "/api/v2/agent/recommendation"
    results_path: str = "/api/v2/agent/results"
    absolute_urls: bool = False
    uses_maps: bool = False
    effort_objects: bool = False
    new_work_per_library: bool = False
    separate_ca_helper: bool = True
    bundle_form: Literal["archive", "json"] = "archive"
    error_shape: Literal["error", "detail", "flat"] = "error"
    score_path: str = "grading.score"
    extra_fields: tuple[str, ...] = ()
    field_paths: Mapping[str, str] = field(default_factory=dict)
    """Metadata field name to its dotted path, for fields that are not at the top level."""

    def format_collection(self, items: Iterable[Json]) -> list[Json] | Json:
        if self.uses_maps:
            return {item["id"]: {key: item[key] for key in item if key != "id"} for item in items}
        return list(items)

    def format_template(self, call: str) -> str | list[str]:
        argv = ["python3", f"{self._format_placeholder('HELPER_DIR')}/helper.py"]
        argv += [self._format_placeholder(argument) if argument.isupper() else argument for argument in call.split()]
        return argv if self.placeholders == "braces" else shlex.join(argv)

    def _format_placeholder(self, name: str) -> str:
        match self.placeholders:
            case "upper":
                return name
            case "angle":
                return _ANGLE_PLACEHOLDERS.get(name, f"<{name.lower().replace('_', ' ')}>")
            case "braces":
                return f"{{{name.lower()}}}"

    def build_error(self, code: str, message: str, retryable: bool) -> Json:
        flat = {"code": code, "message": message, "retryable": retryable}
        shapes: dict[str, Json] = {"error": {"error": flat}, "detail": {"detail": code}, "flat": flat}
        return shapes[self.error_shape]

    def get_field_path(self, name: str) -> str:
        return self.field_paths.get(name, name)

    def nest_fields(self, fields: Json) -> Json:
        """Return a document with each of `fields` at its path in this variant."""
        document: Json = {}
        for name, value in fields.items():
            set_by_path(document, self.get_field_path(name), value)
        return document

    def flatten_fields(self, document: Json, names: Iterable[str]) -> Json:
        """Return the fields `names` of `document`. This is the inverse of `nest_fields`."""
        return {name: _get_by_path(document, self.get_field_path(name)) for name in names}


def set_by_path(document: Json, path: str, value: object) -> None:
    """Set the value at the dotted `path`, creating parent objects as needed."""
    *parents, leaf_key = path.split(".")
    for parent in parents:
        document = document.setdefault(parent, {})
    document[leaf_key] = value


def _get_by_path(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document[key]
    return document


API_VARIANTS = {
    "plain": ApiVariant(),
    "angle": ApiVariant(
        placeholders="angle",
        absolute_urls=True,
        uses_maps=True,
        bundle_form="json",
        error_shape="detail",
        score_path="score",
        extra_fields=("image",),
    ),
    "nested": ApiVariant(
        placeholders="braces",
        recommendation_path="/api/v2/agent/tasks/next",
        results_path="/api/v2/agent/submissions",
        effort_objects=True,
        new_work_per_library=True,
        separate_ca_helper=False,
        error_shape="flat",
        score_path="grading.result.score",
        extra_fields=("schema", "library", "helper_sha256"),
        field_paths={
            **{name: f"agent.{name}" for name in ("harness", "harness_version", "model", "effort")},
            **{name: f"result.{name}" for name in ("outcome", "exit_confirmed", "exit_code", "failure")},
            **{name: f"timing.{name}" for name in ("started_at", "completed_at", "elapsed_ms")},
            **{name: f"bundle.{name}" for name in ("size_bytes", "content_type")},
            "bundle_sha256": "bundle.sha256",
        },
    ),
}
