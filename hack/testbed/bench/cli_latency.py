"""The duration of CLI commands on small campaigns. The parts `evolution` and `scale` time the remaining cases."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from fakes.state import GITHUB_ID, SCORING_KEY
from testbed.bench.context import MODEL_FLAGS, NAMESPACE, BenchmarkContext, Metrics
from testbed.fake_services import FakeServices
from testbed.installation import MODEL_KEY
from testbed.process import Argument

TASK_COUNT = 4

# Yields the arguments of each command to time, and resumes after that command has finished.
CommandScenario = Iterator[tuple[Argument, ...]]


def measure_commands(context: BenchmarkContext) -> Metrics:
    """Time each command except `tasks build`, whose duration is that of the image builder."""
    with context.clean_up_campaigns():
        metrics = {"cli_help_s": context.time_command("--help")}
        for scenario in (_generate_setup_commands, _generate_run_recovery_commands, _generate_eval_commands):
            for arguments in scenario(context):
                metrics[f"cli_{arguments[0]}_s".replace("-", "_")] = context.time_command(*arguments)
        return metrics | {f"cli_{name}_s": seconds for name, seconds in measure_read_commands(context).items()}


def measure_read_commands(context: BenchmarkContext) -> Metrics:
    """Time the read-only commands on the evaluation `e`, whose first task must have finished."""
    commands = (("status", "e"), ("why", "e"), ("report", "e"), ("logs", "e-1"))
    downloads = ((name, "e", "--to", context.allocate_path()) for name in ("evidence", "export"))
    metrics = {str(arguments[0]): context.time_command(*arguments) for arguments in (*commands, *downloads)}
    return metrics | {"dashboard": _time_dashboard_start(context)}


def _generate_setup_commands(context: BenchmarkContext) -> CommandScenario:
    def write_key_file(key: str) -> Path:
        (file := context.allocate_path()).write_text(key)
        return file

    FakeServices(context.cluster).reset_state()
    key_flags = ("--scoring-key-file", write_key_file(SCORING_KEY), "--openai-key-file", write_key_file(MODEL_KEY))
    yield "login", f"--github-id={GITHUB_ID}", *key_flags
    yield ("doctor",)
    yield ("options",)


def _generate_run_recovery_commands(context: BenchmarkContext) -> CommandScenario:
    fakes, user = FakeServices(context.cluster), context.user
    fakes.update_settings(recommend=["science-unreadable"], grading_state="grading")
    fakes.inject_fault("upload", status=422, code="invalid_bundle")
    (manifest := context.allocate_path()).write_text("{kind: DRadarRun, spec: {budgets: {gradeQueries: 1}}}")
    yield "run", "-f", manifest, "--name=r", "--harness=codex-toolkit", "--library=science", "--total=1", "--yes"
    user.wait_for_condition("dtask/r-1", "Halted", "CaptureFailed")
    yield "shell", "r-1", "--", "rm", "/root/results/value.txt"
    yield "recapture", "r-1"
    user.wait_for_condition("dtask/r-1", "Halted", "UploadRejected")
    yield "retry-upload", "r-1"
    user.wait_for_condition("dtask/r-1", "Complete", "GradePending")
    yield "refresh", "r-1"


def _generate_eval_commands(context: BenchmarkContext) -> CommandScenario:
    eval_client = context.create_eval_client()
    for number in range(TASK_COUNT):
        eval_client.add_task(f"task-{number}", tables='[verifier]\nenvironment_mode = "separate"')
    yield "tasks", "check", eval_client.tasks_directory
    flags = ("--name=e", "--harness=codex", *MODEL_FLAGS, f"--concurrency={TASK_COUNT}", "--yes")
    yield "eval", eval_client.tasks_directory, *flags
    context.wait_for_completion()
    yield "regrade", "e"
    yield "stop", "e"
    context.user.wait_for_condition("deval/e", "Halted")
    yield "resume", "e"
    context.wait_for_completion()


def _time_dashboard_start(context: BenchmarkContext) -> float:
    """Return the seconds from starting the dashboard until it has served the campaign's page."""
    command = ["kubectl", "dradar", "dashboard", "--no-browser", f"--namespace={NAMESPACE}"]
    start = time.monotonic()
    with subprocess.Popen(command, env=context.user.cluster.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            login_url = next(line.strip() for line in server.stdout if "http://" in line)
            with httpx.Client(trust_env=False, timeout=None) as client:
                root_path = client.get(login_url).raise_for_status().text.partition('href="')[2].partition('"')[0]
                client.get(httpx.URL(login_url).join(f"{root_path}campaign?name=e")).raise_for_status()
            return time.monotonic() - start
        finally:
            server.terminate()
