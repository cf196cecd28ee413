"""Validates and stores uploads, and reports their grading state."""

import asyncio
import json
from datetime import datetime
from typing import Any

from fakes import bundles, environments, schemas
from fakes.api_variants import ApiVariant, set_by_path
from fakes.canonical import Json
from fakes.catalog import RadarCatalog
from fakes.grading import grade_submission
from fakes.imported import ImportedTask
from fakes.multipart import MultipartUpload
from fakes.progress import to_registered_selection
from fakes.state import (
    FakeRadarError,
    ProtocolViolationError,
    RadarState,
    RecommendedSelection,
    Submission,
    check_request,
)

_CLOCK_TOLERANCE_MS = 5_000


async def accept_upload(catalog: RadarCatalog, upload: MultipartUpload) -> Json:
    """Store `upload` and return its receipt, or the original receipt for a replay.

    Raise ProtocolViolationError if the upload is invalid.
    """
    state, api_variant = catalog.state, catalog.api_variant
    metadata = _parse_document(upload.metadata, schemas.build_metadata_schema(state.settings), "invalid_metadata")
    fields = api_variant.flatten_fields(metadata, schemas.get_metadata_fields(state.settings))
    _check_fields_equal(fields, upload.measured, "bundle_mismatch", "the bundle part")
    if original := _find_original_submission(state, fields):
        return _build_receipt(original)

    _check_selection(catalog, fields)
    _check_outcome(fields)
    task = state.settings.tasks[fields["task"]["task_id"]]
    is_imported = isinstance(task, ImportedTask)
    bundle = await asyncio.to_thread(bundles.read_bundle, upload.bundle, fields["content_type"], is_imported)
    _check_bundle(api_variant, fields, bundle)
    if environments.METADATA_FIELD in metadata or not state.settings.accept_missing_execution_evidence:
        environments.check_evidence(state.environments.get(task.id), metadata, fields["execution_id"], bundle)

    # A concurrent retry may have been stored while the bundle was being read.
    if original := _find_original_submission(state, fields):
        return _build_receipt(original)
    submission = state.submissions[fields["execution_id"]] = Submission(
        submission_id=f"fake-{len(state.submissions) + 1:04}",
        metadata=metadata,
        fields=fields,
        files=[file.name for file in bundle.files],
        score=grade_submission(task, bundle) if fields["outcome"] == "completed" and not is_imported else None,
        received_at=state.now(),
        contents={file.name: file.head for file in bundle.files} if is_imported else None,
    )
    return _build_receipt(submission)


def get_result(catalog: RadarCatalog, execution_id: str) -> Json:
    """Return the receipt with the current grading state. Raise FakeRadarError if there is no upload."""
    submission = catalog.state.submissions.get(execution_id)
    if submission is None:
        raise FakeRadarError(404, "not_found", f"execution {execution_id} has no upload")
    grading_state, score = submission.get_grading(catalog.state.settings, catalog.state.now())
    response = _build_receipt(submission) | {"grading": {"state": grading_state}}
    set_by_path(response, catalog.api_variant.score_path, score)
    return response


def _build_receipt(submission: Submission) -> Json:
    echoed_fields = {key: submission.fields[key] for key in ("request_id", "execution_id", "bundle_sha256", "outcome")}
    return echoed_fields | {
        "status": "accepted",
        "submission_id": submission.submission_id,
        "grading": {"state": "queued"},
    }


def _parse_document(text: bytes, schema: Json, code: str) -> Any:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise ProtocolViolationError(422, code, str(error)) from error
    schemas.validate_document(document, schema, code)
    return document


def _check_fields_equal(fields: Json, expected_fields: Json, code: str, source: str) -> None:
    different_names = [name for name, value in expected_fields.items() if fields[name] != value]
    check_request(not different_names, code, f"metadata and {source} differ in {different_names}")


def _find_original_submission(state: RadarState, fields: Json) -> Submission | None:
    for submission in state.submissions.values():
        if any(submission.fields[key] == fields[key] for key in ("request_id", "execution_id")):
            check_request(
                submission.fields == fields,
                "conflict",
                "request_id or execution_id is already in use with different metadata",
                409,
            )
            return submission
    return None


def _check_selection(catalog: RadarCatalog, fields: Json) -> None:
    state = catalog.state
    selection = RecommendedSelection(fields["task"], fields["harness"], fields["model"], fields["effort"])
    check_request(
        selection in state.recommended, "not_recommended", "no recommendation has this task, harness, model and effort"
    )
    if registration := state.progress.get(fields["execution_id"]):
        is_match = registration.selection == to_registered_selection(selection)
        check_request(is_match, "registration_mismatch", "progress was registered for another selection", 409)

    library = state.settings.tasks[selection.task["task_id"]].library
    recommended_fields = {
        "image": selection.task["image"],
        "library": library,
        "helper_sha256": catalog.build_collection_helper(library).descriptor["sha256"],
    }
    expected_fields = {name: value for name, value in recommended_fields.items() if name in fields}
    _check_fields_equal(fields, expected_fields, "not_recommended", "the recommendation")


def _check_outcome(fields: Json) -> None:
    if fields["outcome"] == "completed":
        is_successful = fields["exit_code"] == 0 and fields["failure"] is None
        check_request(
            is_successful, "inconsistent_outcome", "outcome completed requires exit_code 0 and a null failure"
        )
    if fields["outcome"] == "failed":
        check_request(fields["failure"], "inconsistent_outcome", "outcome failed requires a failure")

    # `missing` may contain flat names or dotted paths.
    missing_fields = {name.rpartition(".")[2] for name in fields["missing"]} - {"failure"}
    null_fields = {name for name, value in fields.items() if value is None} - {"failure"}
    check_request(
        missing_fields & set(fields) == null_fields, "inconsistent_missing", f"missing must name {sorted(null_fields)}"
    )

    try:
        duration = datetime.fromisoformat(fields["completed_at"]) - datetime.fromisoformat(fields["started_at"])
    except ValueError as error:
        raise ProtocolViolationError(422, "inconsistent_times", str(error)) from error
    drift_ms = abs(duration.total_seconds() * 1000 - fields["elapsed_ms"])
    check_request(
        drift_ms <= _CLOCK_TOLERANCE_MS,
        "inconsistent_times",
        f"elapsed_ms differs from completed_at - started_at by {drift_ms:g} ms",
    )


def _check_bundle(api_variant: ApiVariant, fields: Json, bundle: bundles.UploadedBundle) -> None:
    check_request(
        bundle.manifest.get("task") == fields["task"],
        "bundle_mismatch",
        "the bundle's task differs from the metadata's",
    )
    if fields["outcome"] == "completed":
        check_request(bundle.list_files("events"), "missing_log", "outcome completed requires an events log")

    records = bundle.list_files("run_record")
    check_request(len(records) == 1, "invalid_run_record", f"expected 1 run record, got {len(records)}")
    record = _parse_document(records[0].head, schemas.build_run_record_schema(api_variant), "invalid_run_record")
    _check_fields_equal(
        fields, api_variant.flatten_fields(record, schemas.MATCHING_FIELDS), "record_mismatch", "the run record"
    )
    is_identical = record["collection"] == bundle.manifest.get("collection")
    check_request(is_identical, "record_mismatch", "the run record's collection differs from the bundle manifest's")
