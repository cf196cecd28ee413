"""Converts an evaluation's downloaded evidence into a Harbor job directory."""

import contextlib
from pathlib import Path

from dradar_operator.api.records.results import AttemptResult, TrialVerdict
from dradar_operator.evidence import layout
from dradar_operator.formats.harbor_job import documents
from dradar_operator.formats.harbor_job.documents import ExportedTrial
from dradar_operator.formats.harbor_job.writer import JobDirectoryWriter, resolve_beneath
from dradar_operator.formats.trajectory.atif import build_atif_document
from dradar_operator.report.model.json_file import ReportInputError
from dradar_operator.report.model.results_file import read_results

_TRAJECTORY_FILE = "agent/trajectory.json"


class HarborExportError(Exception):
    """The evidence cannot be read, or the job directory cannot be written."""


def export_job(evidence_directory: Path, output_directory: Path) -> int:
    """Write the job directory, and return the number of trials in it. Pending trials appear only in the counts.

    Raise HarborExportError on any failure, including an `output_directory` that is not empty.
    """
    try:
        return _write_job(evidence_directory, output_directory)
    except ReportInputError as error:
        raise HarborExportError(str(error)) from None
    except OSError as error:
        raise HarborExportError(f"{error.filename or output_directory}: {error.strerror}") from None


def _write_job(evidence_directory: Path, output_directory: Path) -> int:
    results_path = evidence_directory / layout.RESULTS_FILE
    results = read_results(results_path)
    if results.created_at is None:
        raise HarborExportError(f"{results_path} has no createdAt, which Harbor requires")
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise HarborExportError(f"{output_directory} exists and is not an empty directory; nothing is overwritten")
    arms, tasks = {arm.name: arm for arm in results.arms}, {task.name: task for task in results.tasks}
    exported_trials = [
        ExportedTrial(results, trial, arms[trial.arm], tasks[trial.task])
        for trial in results.trials
        if trial.verdict != TrialVerdict.PENDING and trial.attempts
    ]
    writer = JobDirectoryWriter(output_directory)
    writer.write_json("config.json", documents.build_job_config(results))
    for exported in exported_trials:
        _write_trial(exported, evidence_directory, JobDirectoryWriter(output_directory / exported.name))
    # Written last, so that an interrupted export does not look like a complete job.
    writer.write_json("result.json", documents.build_job_result(results, exported_trials))
    return len(exported_trials)


def _write_trial(exported: ExportedTrial, evidence_directory: Path, writer: JobDirectoryWriter) -> None:
    """Write the generated files before copying the agent's, so that the agent cannot forge one of them."""

    def find_evidence(attempt: AttemptResult, name: str) -> Path | None:
        return resolve_beneath(evidence_directory, f"{layout.get_task_path(attempt.name)}/{name}")

    agent_attempt, verifier_attempt = exported.agent_attempt, exported.verifier_attempt
    writer.write_json("config.json", documents.build_trial_config(exported))
    writer.write_json("result.json", documents.build_trial_result(exported, writer.path.resolve().as_uri()))
    if exception := documents.build_exception_info(exported):
        summary = f"{exception['exception_type']}: {exception['exception_message']}\n"
        writer.write_file("exception.txt", summary.encode())
    if exported.arm.model:
        _write_trajectory(exported, find_evidence(agent_attempt, layout.EXCHANGES_FILE), writer)
    copies = [
        (agent_attempt, layout.get_stream_path(layout.AGENT_JOB, "stdout"), "agent/stdout.txt"),
        (agent_attempt, layout.get_stream_path(layout.AGENT_JOB, "stderr"), "agent/stderr.txt"),
        (agent_attempt, layout.REQUESTS_FILE, "agent/requests.jsonl"),
        (agent_attempt, layout.TRAFFIC_FILE, "agent/traffic.json"),
        (verifier_attempt, layout.get_stream_path(layout.VERIFIER_JOB, "stdout"), "verifier/test-stdout.txt"),
        (verifier_attempt, f"{layout.VERIFIER_LOGS_DIRECTORY}/verifier", "verifier"),
    ]
    for attempt, source, target in copies:
        if path := find_evidence(attempt, source):
            writer.copy_path(path, target)
    # The subdirectory "agent" is the container's /logs/agent. Its siblings are the harness's own transcripts.
    if logs_directory := find_evidence(agent_attempt, layout.AGENT_LOGS_DIRECTORY):
        for path in sorted(logs_directory.iterdir()):
            writer.copy_path(path, "agent" if path.name == "agent" else f"agent/{path.name}")
    writer.write_artifacts(find_evidence(agent_attempt, layout.ARTIFACTS_FILE), exported.task.artifacts)
    missing = [attempt.name for attempt in (agent_attempt, verifier_attempt) if not find_evidence(attempt, "")]
    warnings = [f"The evidence has no directory for {name}." for name in missing] + writer.warnings
    writer.write_file("trial.log", "".join(f"{warning}\n" for warning in dict.fromkeys(warnings)).encode())


def _write_trajectory(exported: ExportedTrial, exchanges_path: Path | None, writer: JobDirectoryWriter) -> None:
    with exchanges_path.open("rb") if exchanges_path else contextlib.nullcontext(()) as lines:
        document = build_atif_document(
            lines,
            session_id=exported.agent_attempt.name,
            agent_name=exported.arm.harness,
            agent_version=exported.agent_attempt.cli_version or documents.UNKNOWN_VERSION,
            model=exported.arm.model,
        )
    writer.write_json(_TRAJECTORY_FILE, document)
