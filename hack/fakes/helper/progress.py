"""The progress-* commands. Each report has a directory, whose files record its delivery state."""

import argparse
import http.client
import json
import math
import re
import stat
import time
import uuid
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import urlsplit

from . import tools
from .files import (
    CommandBlockedError,
    Json,
    check_precondition,
    create_json_file,
    encode_json,
    hash_json,
    measure_file,
    read_json,
)

PHASES = ("preparing", "executing", "model_exited", "model_failed", "uploading", "upload_error", "stopped")

_MAX_REPORTS = 128
_SAME_PHASE_SECONDS, _NEW_PHASE_SECONDS = 60, 1
_MAX_ATTEMPTS, _WINDOW_SECONDS, _TIMEOUT_SECONDS, _BACKOFF_SECONDS = 3, 30, 5, 5


def prepare_report(args: argparse.Namespace) -> Json:
    """Create the directory of the next report, and return the report."""
    is_uuid4 = re.fullmatch("[0-9a-f]{32}", args.execution_id) and uuid.UUID(args.execution_id).version == 4
    check_precondition(
        is_uuid4,
        "bad_execution_id",
        f"--execution-id must be a UUIDv4 in 32 lowercase hex digits, got {args.execution_id!r}",
    )
    tools.check_output_path(args.output, tools.load_contracts())
    now_ms = time.monotonic_ns() // 1_000_000
    report = {
        "schema": "dradar-client-progress/1",
        "report_id": uuid.uuid4().hex,
        "sequence": _get_next_sequence(args, now_ms) if args.previous else 1,
        "phase": args.phase,
        "client_monotonic_ms": now_ms,
    }
    args.output.mkdir()
    create_json_file(args.output / "report.json", report)
    create_json_file(args.output / "PROGRESS.json", {"execution_id": args.execution_id, "sha256": hash_json(report)})
    return report


def build_request(args: argparse.Namespace) -> Json:
    """Write the report's request body and headers, so that every attempt sends the same bytes."""
    execution_id, report = _load_report(args.report)
    is_registration = report["sequence"] == 1
    check_precondition(
        is_registration == bool(args.recommendation),
        "bad_registration",
        "--recommendation is required for sequence 1, and not allowed afterwards",
    )
    if is_registration:
        recommendation = read_json(args.recommendation)
        recommended = {key: recommendation[key] for key in ("task", "harness", "model", "effort")}
        selection = {key: recommended["task"][key] for key in ("benchmark", "task_id", "task_content_hash")}
        selection |= {"model": recommended["model"], "effort": recommended["effort"]}
        body = {"schema": "dradar-client-progress-registration/1", "selection": selection, "report": report}
        registered = recommended | {"execution_id": execution_id}
    else:
        body, registered = report, read_json(args.registration / "REQUEST.json")["registered"]
        check_precondition(
            registered["execution_id"] == execution_id,
            "bad_registration",
            "--registration belongs to another execution",
        )

    request_record = {
        "registered": registered,
        "if_match": f'"progress-{report["sequence"] - 1}"',
        "body_sha256": hash_json(body),
    }
    create_json_file(args.report / "body.json", body)
    create_json_file(args.report / "REQUEST.json", request_record)
    return request_record


def send_report(args: argparse.Namespace) -> Json:
    """Send the report and return its acknowledgement. Make at most one request, and never sleep."""
    directory: Path = args.report
    if (directory / "ACK.json").exists():
        return dict(read_json(directory / "ACK.json"))
    progress_contract = read_json(args.options)["client_contract"]["progress"]
    check_precondition(progress_contract["enabled"], "progress_disabled", "client_contract.progress.enabled is false")
    check_precondition(
        progress_contract["runtime_sha256"] == measure_file(Path(__file__))["sha256"], "runtime_mismatch", __file__
    )
    authorization = _read_authorization(args.credentials)

    attempt = _record_attempt(directory)
    try:
        status, retry_after, response_body = _post_report(directory, authorization)
    except (OSError, http.client.HTTPException) as error:
        raise _record_backoff(directory, attempt, "response_unknown", _BACKOFF_SECONDS) from error
    if status in (429, 503):
        raise _record_backoff(directory, attempt, f"http_{status}", _parse_retry_after(retry_after))
    if status >= 500:
        raise _record_backoff(directory, attempt, "response_unknown", _BACKOFF_SECONDS)
    create_json_file(directory / "ANSWERED.json", {"status": status})
    check_precondition(status == 200, f"http_{status}", "the server refused the report")
    (directory / "response.json").write_bytes(response_body)
    return _record_acknowledgement(directory, directory / "response.json")


def acknowledge_report(args: argparse.Namespace) -> Json:
    return _record_acknowledgement(args.report, args.response)


def check_upload(args: argparse.Namespace) -> Json:
    """Check that the upload metadata matches the registered selection."""
    metadata = read_json(args.metadata)
    fields = metadata | metadata.get("agent", {})
    registered = read_json(args.registration / "REQUEST.json")["registered"]
    different_names = [name for name, value in registered.items() if fields.get(name) != value]
    check_precondition(
        not different_names, "registration_mismatch", f"metadata and registration differ in {different_names}"
    )
    return {"matches": True}


def _load_report(directory: Path) -> tuple[str, Json]:
    receipt, report = read_json(directory / "PROGRESS.json"), read_json(directory / "report.json")
    check_precondition(hash_json(report) == receipt["sha256"], "progress_corrupt", f"{directory}/report.json changed")
    return receipt["execution_id"], report


def _get_next_sequence(args: argparse.Namespace, now_ms: int) -> int:
    execution_id, previous = _load_report(args.previous)
    receipt = args.previous / "ACK.json"
    check_precondition(execution_id == args.execution_id, "progress_corrupt", "--previous belongs to another execution")
    check_precondition(
        receipt.exists() and read_json(receipt)["state"] == "ACKED",
        "previous_not_acked",
        "the previous report is not ACKED",
    )
    check_precondition(previous["phase"] != "stopped", "progress_ended", "no report may follow the phase stopped")
    check_precondition(
        previous["sequence"] < _MAX_REPORTS, "progress_ended", f"the limit of {_MAX_REPORTS} reports is reached"
    )

    age_seconds = (now_ms - previous["client_monotonic_ms"]) / 1000
    check_precondition(age_seconds >= 0, "clock_changed", "the previous report's client_monotonic_ms is in the future")
    min_interval_seconds = _SAME_PHASE_SECONDS if args.phase == previous["phase"] else _NEW_PHASE_SECONDS
    if age_seconds < min_interval_seconds:
        raise CommandBlockedError(
            "too_soon",
            f"reports must be at least {min_interval_seconds} s apart",
            retry_after_seconds=math.ceil(min_interval_seconds - age_seconds),
        )
    return int(previous["sequence"]) + 1


def _read_authorization(path: Path) -> str:
    check_precondition(
        stat.S_IMODE(path.stat().st_mode) == 0o600, "credentials_not_private", f"{path} is not mode 0600"
    )
    return "DRadar-Scoring {github_id}:{scoring_key}".format_map(read_json(path))


def _record_attempt(directory: Path) -> int:
    check_precondition(not (directory / "ANSWERED.json").exists(), "progress_ended", "this report was refused")
    now = time.monotonic()
    attempts = [read_json(path) for path in sorted(directory.glob("attempt-*.json"))]
    is_in_window = not attempts or now < attempts[0]["at"] + _WINDOW_SECONDS
    check_precondition(
        is_in_window and len(attempts) < _MAX_ATTEMPTS,
        "budget_spent",
        f"a report allows {_MAX_ATTEMPTS} attempts in {_WINDOW_SECONDS} s",
    )
    backoff = directory / f"backoff-{len(attempts)}.json"
    if backoff.exists() and (wait_seconds := read_json(backoff)["until"] - now) > 0:
        raise CommandBlockedError(
            "backoff_pending", "the backoff has not elapsed", retry_after_seconds=math.ceil(wait_seconds)
        )
    create_json_file(directory / f"attempt-{len(attempts) + 1}.json", {"at": now})
    return len(attempts) + 1


def _record_backoff(directory: Path, attempt: int, code: str, seconds: int) -> CommandBlockedError:
    create_json_file(directory / f"backoff-{attempt}.json", {"until": time.monotonic() + seconds})
    return CommandBlockedError(code, "the report is still pending", retry_after_seconds=seconds)


def _parse_retry_after(retry_after: str | None) -> int:
    if retry_after is None:
        return _BACKOFF_SECONDS
    if retry_after.isdigit():
        return int(retry_after)
    now = datetime.now(timezone.utc)
    return max(0, math.ceil((parsedate_to_datetime(retry_after) - now).total_seconds()))


def _post_report(directory: Path, authorization: str) -> tuple[int, str | None, bytes]:
    request_record, body = read_json(directory / "REQUEST.json"), read_json(directory / "body.json")
    check_precondition(
        hash_json(body) == request_record["body_sha256"], "progress_corrupt", f"{directory}/body.json changed"
    )
    path = f"/api/v2/agent/executions/{request_record['registered']['execution_id']}/progress"
    headers = {
        "Authorization": authorization,
        "Content-Type": "application/json",
        "If-Match": request_record["if_match"],
    }
    connection = http.client.HTTPSConnection(
        urlsplit(tools.load_build_config()["origin"]).netloc, timeout=_TIMEOUT_SECONDS
    )
    try:
        connection.request("POST", path, encode_json(body), headers)
        response = connection.getresponse()
        return response.status, response.getheader("Retry-After"), response.read()
    finally:
        connection.close()


def _record_acknowledgement(directory: Path, response: Path) -> Json:
    _, report = _load_report(directory)
    try:
        response_body = read_json(response)
    except json.JSONDecodeError as error:
        raise CommandBlockedError("invalid_receipt", "the response is not JSON") from error
    is_echo = response_body.get("receipt") == {key: value for key, value in report.items() if key != "schema"}
    is_valid = is_echo and response_body["schema"] == "dradar-client-progress-write/1"
    check_precondition(
        is_valid and response_body["revision"] >= report["sequence"],
        "invalid_receipt",
        "the receipt does not match the report",
    )
    state = "ACKED" if response_body["revision"] == report["sequence"] else "ADVANCED"
    receipt = {"state": state, "sequence": report["sequence"], "revision": response_body["revision"]}
    create_json_file(directory / "ACK.json", receipt)
    return receipt
