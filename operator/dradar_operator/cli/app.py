"""The entry point of `kubectl dradar`: the command tree and kubectl-style argument normalization."""

import atexit
import gc
import io
import re
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from dradar_operator.cli.commands import (
    dashboard,
    doctor,
    evaluate,
    evidence,
    evolve,
    export,
    guidance_export,
    login,
    logs,
    options,
    recapture,
    refresh,
    regrade,
    report,
    resume,
    retry_upload,
    run,
    shell,
    status,
    stop,
    tasks_build,
    tasks_check,
    why,
)
from dradar_operator.cli.registration import add_command, add_group

CLUSTER_FLAG_NAMES = ("-n", "--namespace", "--context", "--kubeconfig")
# Argument lists that accept no cluster flags, matched by their first element and in full.
_OFFLINE_PREFIXES = (["tasks"], ["--help"], ["-h"])
_HELP_ONLY_ARGUMENTS: tuple[list[str], ...] = ([], ["guidance"])


def move_cluster_flags(arguments: list[str]) -> list[str]:
    """Move leading cluster flags behind the command, or drop them if the command needs no cluster.

    kubectl accepts `-n team` before a command, and shell aliases rely on that.
    """
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in CLUSTER_FLAG_NAMES:
        start += 1 if "=" in arguments[start] else 2
    cluster_flags, remainder = arguments[:start], arguments[start:]
    if start > len(arguments):  # The last flag has no value, which Typer reports.
        return arguments
    if remainder[:1] in _OFFLINE_PREFIXES or remainder in _HELP_ONLY_ARGUMENTS:
        return remainder
    end = _find_end_of_options(remainder)
    return [*remainder[:end], *cluster_flags, *remainder[end:]]


def _normalize_flags(arguments: list[str]) -> list[str]:
    """Rewrite kubectl's `--dry-run=client` and `-o=json` to forms that Typer parses."""
    end = _find_end_of_options(arguments)
    normalized = (re.sub(r"^(--dry-run)=client$|^(-[nof])=(?=.)", r"\1\2", argument) for argument in arguments[:end])
    return [*normalized, *arguments[end:]]


def _find_end_of_options(arguments: list[str]) -> int:
    return arguments.index("--") if "--" in arguments else len(arguments)


class _RootGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _normalize_flags(move_cluster_flags(args)))


app = typer.Typer(
    name="kubectl dradar",
    cls=_RootGroup,
    help="Start, monitor and control coding-agent benchmarks, using your kubeconfig and RBAC permissions.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


@app.callback()
def _configure_process() -> None:
    # A character that the terminal's encoding lacks must not raise UnicodeEncodeError.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Parsing thousands of tasks creates no reference cycles, so frequent collections and the one at exit waste time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


add_command(app, "login", login.store_credentials)
add_command(app, "doctor", doctor.check_installation)
add_command(app, "options", options.show_options)
add_command(app, "run", run.start_run)
add_command(app, "eval", evaluate.start_evaluation)
add_command(app, "evolve", evolve.start_evolution)
add_command(app, "status", status.show_status)
add_command(app, "logs", logs.show_logs)
add_command(app, "why", why.explain_state)
add_command(app, "shell", shell.open_shell)
add_command(app, "dashboard", dashboard.open_dashboard)
add_command(app, "evidence", evidence.download_evidence)
add_command(app, "report", report.print_report)
add_command(app, "export", export.export_campaign)
add_command(app, "stop", stop.request_stop)
add_command(app, "resume", resume.request_resume)
add_command(app, "regrade", regrade.request_regrade)
add_command(app, "retry-upload", retry_upload.request_upload_retry)
add_command(app, "refresh", refresh.request_grade_refresh)
add_command(app, "recapture", recapture.request_recapture)

_guidance_group = add_group(app, "guidance", "Manage an evolution's guidance.")
add_command(_guidance_group, "export", guidance_export.export_guidance)

_tasks_group = add_group(app, "tasks", "Manage Harbor and Pier task directories.")
add_command(_tasks_group, "check", tasks_check.check_task_directory)
add_command(_tasks_group, "build", tasks_build.build_task_images)
