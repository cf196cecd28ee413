"""Maps the names in DRadar's templates and schemas to the variables that the operator can supply.

An admin can extend the maps without a release, with the Helm values `dradar.placeholders` and `dradar.fields`.
"""

import re


def normalize_name(name: str) -> str:
    """Return `name` in lower case, with one underscore for each inner run of punctuation or spaces."""
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()


def _index_by_alias(aliases: dict[str, str]) -> dict[str, str]:
    """Invert a map from variable to space-separated aliases. Each variable is also its own alias."""
    return {alias: variable for variable, names in aliases.items() for alias in [variable, *names.split()]}


# A flag identifies its value regardless of the placeholder's name, so flags take precedence.
VARIABLE_BY_FLAG = _index_by_alias(
    {
        "manifest_sha256": "",
        "task_contract_sha256": "",
        "project_dir": "",
        "root": "",
        "output": "",
        "auth_source": "source",
        "auth_bindings": "",
        "auth_bindings_sha256": "",
        "recommendation": "",
        "capture": "",
        "log_files": "files",
        "bundle": "",
        "bundle_sha256": "sha256",
        "execution_id": "",
        "phase": "",
        "report": "prepared",
        "report_id": "",
        "previous": "previous_ack",
        "registration": "",
        "options": "",
        "credentials": "credential_file",
        "metadata": "",
        "mapping": "",
        "image_inspect": "",
        "image_inspect_sha256": "",
    }
)

VARIABLE_BY_PLACEHOLDER = VARIABLE_BY_FLAG | _index_by_alias(
    {
        "helper_dir": "tools_dir ca_preflight_helper_dir",
        "evidence_dir": "",
        "task_contract_sha256": "original_task_contract_sha256",
        "root": "task_root",
        "output": "output_dir",
        "capture": "capture_dir",
        "bundle": "bundle_path bundle_file",
    }
)

# The optional switches of a template that are passed. All others are omitted.
ENABLED_SWITCHES = {"--exit-confirmed"}

# Objects that only group this execution's variables. In any other, `exit_code` may belong to another program.
GROUP_FIELDS = {
    "agent",
    "bundle",
    "execution",
    "harness",
    "metadata",
    "process",
    "result",
    "run",
    "selection",
    "timing",
}

# A field with such a name refers to a measured value, so it must not default to null.
MEASURED_FIELD_PATTERN = re.compile(r"time|duration|elapsed|exit|version|model|effort|outcome|_at$")

VARIABLE_BY_FIELD = _index_by_alias(
    {
        "request_id": "",
        "execution_id": "",
        "task": "",
        "library": "",
        "image": "",
        "harness": "agent_name agent_harness harness_id harness_name",
        "harness_version": "agent_version codex_version cli_version",
        "client_version": "",
        "helper_version": "",
        "helper_sha256": "",
        "model": "",
        "effort": "reasoning_effort",
        "outcome": "",
        "exit_confirmed": "",
        "exit_code": "",
        "timed_out": "",
        "started_at": "started_at_utc start_time",
        "completed_at": "finished_at ended_at completed_at_utc finished_at_utc ended_at_utc end_time",
        "elapsed_ms": "duration_ms",
        "elapsed_seconds": "duration_seconds duration_sec elapsed_sec",
        "failure": "",
        "failure_code": "failure_reason failure_type",
        "failure_message": "failure_detail",
        "bundle_sha256": "",
        "size_bytes": "bundle_size_bytes",
        "content_type": "bundle_content_type",
        "collection": "",
        "missing": "missing_fields",
    }
)

RUN_RECORD_SCHEMA = "dradar.agent-run/1"

# The candidate roles for each kind of log, in order of preference.
ROLES_BY_LOG_KIND = {
    "events": ("events", "stdout_events", "stdout", "trajectory", "log", "other"),
    "stderr": ("stderr", "log", "other"),
    "rollout": ("rollout", "session", "trajectory", "log", "other"),
    "run_record": ("run_record", "run", "record", "other"),
}
