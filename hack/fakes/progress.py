"""The fake server's progress routes. Rate limits use the client's timestamps, so tests need not wait."""

import json

from fakes.canonical import Json, encode_json
from fakes.schemas import TEXT, build_object_schema, validate_document
from fakes.state import (
    FakeRadarError,
    ProgressRegistration,
    ProtocolViolationError,
    RadarState,
    RecommendedSelection,
    check_request,
)

PROGRESS_PATH = "/api/v2/agent/executions/{execution_id}/progress"
REGISTRATION_SCHEMA_ID = "dradar-client-progress-registration/1"

_MAX_BODY_BYTES, _MAX_REPORT_BYTES = 2048, 1024
_MAX_REPORTS, _MAX_REPORTS_PER_MINUTE = 128, 20
_SECOND_MS, _MINUTE_MS = 1_000, 60_000

# Reports can be lost or skipped, so any later phase may follow a phase, but no earlier one.
_PHASE_RANKS = {
    "preparing": 0,
    "executing": 1,
    "model_exited": 2,
    "model_failed": 3,
    "uploading": 4,
    "upload_error": 4,
    "stopped": 5,
}

_COUNT_SCHEMA = {"type": ["integer", "null"], "minimum": 0}
_REPORT_SCHEMA = build_object_schema(
    {
        "schema": {"const": "dradar-client-progress/1"},
        "report_id": {"type": "string", "pattern": "^[!-~]+$"},
        "sequence": {"type": "integer", "minimum": 1},
        "phase": {"enum": list(_PHASE_RANKS)},
        "client_monotonic_ms": {"type": "integer", "minimum": 0},
    },
    optional={"tokens": build_object_schema({}, optional={"input": _COUNT_SCHEMA, "output": _COUNT_SCHEMA})},
)
_TASK_KEYS = ("benchmark", "task_id", "task_content_hash")
_REGISTRATION_SCHEMA = build_object_schema(
    {
        "schema": {"const": REGISTRATION_SCHEMA_ID},
        "selection": build_object_schema(dict.fromkeys((*_TASK_KEYS, "model", "effort"), TEXT)),
        "report": _REPORT_SCHEMA,
    }
)


def to_registered_selection(selection: RecommendedSelection) -> Json:
    task = {key: selection.task[key] for key in _TASK_KEYS}
    return task | {"model": selection.model, "effort": selection.effort}


def record_report(state: RadarState, execution_id: str, body: bytes, if_match: str | None) -> Json:
    """Validate and store a report, and return its receipt. Raise ProtocolViolationError if it is invalid."""
    selection, report = _parse_body(body)
    sequence = report["sequence"]
    check_request(
        (sequence == 1) == bool(selection),
        "bad_registration",
        f"only sequence 1 must be a registration, got sequence {sequence}",
    )
    check_request(
        if_match == f'"progress-{sequence - 1}"',
        "bad_if_match",
        f"If-Match must name progress-{sequence - 1}, got {if_match}",
        409,
    )

    registration = state.progress.get(execution_id)
    if registration is None:
        check_request(selection, "not_registered", f"execution {execution_id} is not registered", 409)
        recommended = map(to_registered_selection, state.recommended)
        check_request(selection in recommended, "not_recommended", "the selection was never recommended")
        registration = ProgressRegistration(selection)

    reports = registration.reports
    if sequence <= len(reports):
        is_identical = report == reports[sequence - 1] and selection in ({}, registration.selection)
        check_request(
            is_identical, "progress_conflict", f"the replay of sequence {sequence} differs from the original", 409
        )
    else:
        _check_next_report(reports, report)
        reports.append(report)
        state.progress[execution_id] = registration
    return _build_response(registration, report)


def get_latest_receipt(state: RadarState, execution_id: str) -> Json:
    """Return the receipt of the latest report. Raise FakeRadarError if there is none."""
    if registration := state.progress.get(execution_id):
        return _build_response(registration, registration.reports[-1]) | {"schema": "dradar-client-progress-view/1"}
    raise FakeRadarError(404, "not_found", f"execution {execution_id} has no progress report")


def _parse_body(body: bytes) -> tuple[Json, Json]:
    """Return the selection and the report. The selection is empty unless `body` is a registration."""
    check_request(len(body) <= _MAX_BODY_BYTES, "too_large", f"the body exceeds {_MAX_BODY_BYTES} bytes", 413)
    try:
        document = json.loads(body)
    except ValueError as error:
        raise ProtocolViolationError(422, "invalid_report", str(error)) from error
    is_registration = isinstance(document, dict) and "report" in document
    validate_document(document, _REGISTRATION_SCHEMA if is_registration else _REPORT_SCHEMA, "invalid_report")
    selection, report = (document["selection"], document["report"]) if is_registration else ({}, document)
    is_within_limit = len(encode_json(report)) <= _MAX_REPORT_BYTES
    check_request(is_within_limit, "too_large", f"the report exceeds {_MAX_REPORT_BYTES} bytes", 413)
    return selection, report


def _check_next_report(reports: list[Json], report: Json) -> None:
    check_request(
        report["sequence"] == len(reports) + 1,
        "sequence_gap",
        f"expected sequence {len(reports) + 1}, got {report['sequence']}",
        409,
    )
    if not reports:
        return
    check_request(len(reports) < _MAX_REPORTS, "too_many_reports", f"more than {_MAX_REPORTS} reports")
    report_ids = {previous_report["report_id"] for previous_report in reports}
    check_request(
        report["report_id"] not in report_ids,
        "progress_conflict",
        f"report_id {report['report_id']} is already in use",
        409,
    )

    previous_phase, phase = reports[-1]["phase"], report["phase"]
    is_in_order = previous_phase != "stopped" and _PHASE_RANKS[previous_phase] <= _PHASE_RANKS[phase]
    check_request(is_in_order, "bad_phase", f"{phase} cannot follow {previous_phase}")

    ages_ms = [report["client_monotonic_ms"] - previous_report["client_monotonic_ms"] for previous_report in reports]
    min_interval_ms = _MINUTE_MS if previous_phase == phase else _SECOND_MS
    check_request(
        ages_ms[-1] >= min_interval_ms,
        "too_soon",
        f"expected at least {min_interval_ms} ms between {previous_phase} and {phase}, got {ages_ms[-1]}",
        429,
    )
    recent_count = sum(age_ms < _MINUTE_MS for age_ms in ages_ms)
    check_request(
        recent_count < _MAX_REPORTS_PER_MINUTE,
        "too_soon",
        f"more than {_MAX_REPORTS_PER_MINUTE} reports in one minute",
        429,
    )


def _build_response(registration: ProgressRegistration, report: Json) -> Json:
    receipt = {key: report[key] for key in ("report_id", "sequence", "phase", "client_monotonic_ms")}
    return {
        "schema": "dradar-client-progress-write/1",
        "receipt": receipt,
        "revision": len(registration.reports),
    }
