"""The launcher script. Each test runs under every installed shell, because a task's image supplies the shell."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from dradar_operator.controller.sandbox.client import ContainerLostError

SHELL_INJECTION = "$(touch pwned) `touch pwned` '\"; touch pwned #\n\\ * ~ é"
# Exits with the launcher, as the processes of a real container do.
RUN_UNTIL_LAUNCHER_EXITS = "touch started; while kill -0 $PPID; do sleep 0.02; done"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


async def test_job_receives_stdin_and_reports_output_and_exit_code(pod):
    result = await pod.start_shell_job("job", "cat; pwd; echo oops >&2; exit 7", stdin=b"in\n")
    assert (result.ending, result.exit_code) == ("Exited", 7)
    assert await pod.read_stdout(result) == f"in\n{pod.workdir}\n".encode()
    assert await pod.sandbox.describe_failure("job", result) == "Job job exited with code 7: oops."
    assert not (pod.control_directory / "job.stdin").exists()


async def test_arguments_and_environment_are_not_evaluated(pod):
    program = pod.workdir / "a=b"
    program.write_text('#!/bin/sh\nprintf "%s|" "$@" "$VALUE" "$PATH"')
    program.chmod(0o755)
    env = {"VALUE": SHELL_INJECTION, "PATH": "/nowhere"}
    result = await pod.sandbox.run_job(
        "job", [str(program), SHELL_INJECTION, "", "-n"], env=env, path=[SHELL_INJECTION]
    )
    assert (
        await pod.read_stdout(result) == f"{SHELL_INJECTION}||-n|{SHELL_INJECTION}|{SHELL_INJECTION}:/nowhere|".encode()
    )
    assert list(pod.workdir.iterdir()) == [program]


async def test_job_that_ignores_sigterm_is_killed(pod):
    await pod.restart_sidecar(terminate_timeout_seconds=0.3)
    job = pod.start_shell_job("job", f"trap 'touch warned' TERM; {RUN_UNTIL_LAUNCHER_EXITS}", interruptible=True)
    await pod.wait_for_file("started")
    await pod.sandbox.stop_agent()
    assert ((await job).ending, (await job).exit_code) == ("Stopped", 128 + signal.SIGKILL)
    assert (pod.workdir / "warned").exists()


async def test_eviction_terminates_agent_and_allows_later_job(pod):
    agent = pod.start_shell_job("agent", RUN_UNTIL_LAUNCHER_EXITS, interruptible=True)
    await pod.wait_for_file("started")
    pod.launcher.terminate()
    assert ((await agent).ending, (await agent).exit_code) == ("Evicted", 128 + signal.SIGTERM)
    assert (await pod.start_shell_job("capture", "sleep 0.03")).ok


async def test_launcher_ignores_repeated_run_command(pod):
    await pod.start_shell_job("agent", "echo once >>starts")
    await pod.start_shell_job("age", "echo other >>starts")
    (pod.control_directory / "agent.stdin").touch()
    (pod.control_directory / "commands").write_text(f"run {await pod.sandbox.get_container_id()} agent\n")
    assert await pod.read_stdout(await pod.start_shell_job("count", "cat starts")) == b"once\nother\n"


async def test_restarted_container_does_not_restart_agent(pod):
    agent = pod.start_shell_job("agent", f"echo once >>starts; {RUN_UNTIL_LAUNCHER_EXITS}")
    await pod.wait_for_file("started")
    await pod.crash_sidecar()
    pod.kill_launcher()
    pod.start_launcher()
    await pod.wait_until(lambda: Path(f"/proc/{pod.launcher.pid}/fd/4").exists())
    await pod.start_sidecar()
    with pytest.raises(ContainerLostError):
        await agent
    assert (pod.workdir / "starts").read_text() == "once\n"


async def test_dead_launcher_is_detected_and_partial_output_is_stored(pod):
    agent = pod.start_shell_job("agent", f"echo so far; {RUN_UNTIL_LAUNCHER_EXITS}")
    await pod.wait_for_file("started")
    pod.kill_launcher()
    with pytest.raises(ContainerLostError):
        await agent
    assert await pod.read_stdout((await pod.sandbox.get_job_results())["agent"]) == b"so far\n"


async def test_sweep_is_noop_outside_container(pod):
    assert pod.launcher.pid != 1
    result = await pod.start_shell_job("agent", "sleep 20 & echo $!", sweep=True)
    orphan_pid = int(await pod.read_stdout(result))
    assert (await pod.start_shell_job("next", f"kill {orphan_pid}")).ok


@pytest.mark.skipif(not shutil.which("setsid"), reason="needs setsid")
async def test_job_runs_in_own_process_group(pod):
    await pod.restart_sidecar(terminate_timeout_seconds=0)
    script = "trap '' TERM; kill 0; sleep 20 & echo $! >child; sleep 0.05; touch started; wait"
    job = pod.start_shell_job("agent", script, interruptible=True)
    await pod.wait_for_file("started")
    await pod.sandbox.stop_agent()
    assert (await job).ending == "Stopped"
    await pod.wait_until(lambda: not is_alive(int((pod.workdir / "child").read_text())))


@pytest.mark.skipif(
    subprocess.run(["/usr/bin/env", "--default-signal", "true"], capture_output=True).returncode != 0,
    reason="needs env --default-signal",
)
async def test_job_inherits_no_ignored_signal(pod):
    result = await pod.sandbox.run_job("job", ["grep", "SigIgn", "/proc/self/status"])
    standard_signals = (1 << 31) - 1
    assert int((await pod.read_stdout(result)).split()[1], 16) & standard_signals == 0


async def test_finish_request_stops_launcher(pod):
    await pod.sandbox.shut_down()
    await pod.wait_until(lambda: pod.launcher.poll() is not None)
    assert pod.launcher.returncode == 0
    assert pod.handler.finished.is_set()
