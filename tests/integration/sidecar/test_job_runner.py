"""The job runner: at-most-once execution, timeouts, crash recovery and hostile jobs."""

import asyncio
import errno
import os
import signal

import pytest

from dradar_operator.controller.sandbox.connections import SidecarError
from dradar_operator.sidecar.jobs import launcher
from dradar_operator.sidecar.jobs.journal import Journal

WAIT_FOR_GO_SCRIPT = "echo once >>starts; until [ -e go ]; do sleep 0.01; done"


def get_record(pod, name):
    return pod.handler.jobs.get_records().get(name, {})


async def test_job_runs_once_for_repeated_requests(pod):
    results = await asyncio.gather(*(pod.start_shell_job("job", "echo once >>starts") for _ in range(3)))
    assert results == [await pod.start_shell_job("job", "echo again >>starts")] * 3
    assert (pod.workdir / "starts").read_text() == "once\n"


async def test_job_survives_lost_connection(pod):
    job = pod.start_shell_job("job", WAIT_FOR_GO_SCRIPT)
    await pod.wait_for_file("starts")
    pod.drop_connection()
    (pod.workdir / "go").touch()
    assert (await job).ok
    assert (pod.workdir / "starts").read_text() == "once\n"


@pytest.mark.parametrize("is_write_applied", [False, True])
@pytest.mark.parametrize("crash_index", [1, 2, 3])
async def test_job_starts_once_after_crash_at_any_journal_write(pod, monkeypatch, crash_index, is_write_applied):
    original_put, writes = Journal.put, []

    def put_or_crash(journal, name, value):
        writes.append(name)
        if len(writes) != crash_index or is_write_applied:
            original_put(journal, name, value)
        if len(writes) == crash_index:
            raise asyncio.CancelledError

    monkeypatch.setattr(Journal, "put", put_or_crash)
    job = pod.start_shell_job("job", "cat >>starts; echo out; exit 3", stdin=b"once\n")
    await pod.wait_until(lambda: len(writes) == crash_index)
    await pod.restart_sidecar()
    assert ((await job).exit_code, await pod.read_stdout(await job)) == (3, b"out\n")
    assert (pod.workdir / "starts").read_text() == "once\n"


async def test_started_job_resumes_before_queued_job(pod):
    running = pod.start_shell_job("z", f"{WAIT_FOR_GO_SCRIPT}; touch ended; exit 3")
    await pod.wait_for_file("starts")
    queued = pod.start_shell_job("a", "true")
    await pod.wait_until(lambda: get_record(pod, "a"))
    await pod.crash_sidecar()
    (pod.workdir / "go").touch()
    await pod.wait_for_file("ended")
    await pod.start_sidecar()
    assert [result.exit_code for result in await asyncio.gather(running, queued)] == [3, 0]
    assert list(await pod.sandbox.get_job_results()) == ["z", "a"]
    assert (pod.workdir / "starts").read_text() == "once\n"


async def test_timeout_is_enforced_without_controller(pod):
    job = pod.start_shell_job("job", "exec sleep 20", timeout=0.1)
    await pod.wait_until(lambda: get_record(pod, "job"))
    job.cancel()
    pod.connection_task.cancel()
    await pod.wait_until(lambda: "ending" in get_record(pod, "job"))
    assert (get_record(pod, "job")["ending"], get_record(pod, "job")["exitCode"]) == ("TimedOut", 128 + signal.SIGTERM)


async def restart_sidecar_after_one_hour(pod, name, **overrides):
    record = get_record(pod, name)
    record["startedMonotonic"] -= 3600
    Journal(pod.directories.private / "journal").put(f"job-{name}", record | overrides)
    await pod.start_sidecar()


async def test_job_that_exited_during_sidecar_downtime_does_not_time_out(pod):
    job = pod.start_shell_job("job", f"echo $$ >pid; {WAIT_FOR_GO_SCRIPT}")
    await pod.wait_for_file("starts")
    await pod.crash_sidecar()
    (pod.workdir / "go").touch()
    proc_directory = pod.workdir / "/proc" / (pod.workdir / "pid").read_text().strip()
    await pod.wait_until(lambda: not proc_directory.exists())
    await restart_sidecar_after_one_hour(pod, "job")
    assert (await job).ok


async def test_job_is_killed_when_terminate_timeout_expired_during_downtime(pod):
    job = pod.start_shell_job("job", f"trap '' TERM; {WAIT_FOR_GO_SCRIPT}")
    await pod.wait_for_file("starts")
    await pod.crash_sidecar()
    await restart_sidecar_after_one_hour(pod, "job", stopping="TimedOut", stoppingAfter=1)
    assert ((await job).ending, (await job).exit_code) == ("TimedOut", 128 + signal.SIGKILL)


async def test_unconfirmed_exit_has_no_exit_code(pod):
    await pod.restart_sidecar(terminate_timeout_seconds=0.02, kill_timeout_seconds=0.02)
    job = pod.start_shell_job("job", WAIT_FOR_GO_SCRIPT, interruptible=True)
    await pod.wait_for_file("starts")
    pod.launcher.send_signal(signal.SIGSTOP)
    await pod.sandbox.stop_agent()
    result = await job
    pod.launcher.send_signal(signal.SIGCONT)
    assert (result.ending, result.exit_code, result.ended_at) == ("Stopped", None, None)


async def test_stop_applies_to_later_interruptible_jobs_only(pod):
    await pod.sandbox.stop_agent()
    assert (await pod.start_shell_job("agent", "exec sleep 20", interruptible=True)).ending == "Stopped"
    assert (await pod.start_shell_job("capture", "sleep 0.03")).ok


async def test_timeout_is_enforced_on_full_disk(pod, monkeypatch):
    original_put = Journal.put

    def put_until_full(journal, name, record):
        if "stopping" in record:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        original_put(journal, name, record)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "put", put_until_full)
        with pytest.raises(SidecarError, match="No space left"):
            await pod.start_shell_job("job", "exec sleep 20", timeout=0.02)
    assert (await pod.start_shell_job("job", "true")).exit_code == 128 + signal.SIGTERM


@pytest.mark.parametrize("flood_script", ["yes | head -c 4000000; exec sleep 20", 'exec truncate -s 1T "$1"'])
async def test_job_is_stopped_at_output_limit(pod, flood_script):
    result = await pod.start_shell_job("job", flood_script, str(pod.directories.outbox / "job.stdout"))
    assert (result.ending, result.stdout.size) == ("OutputLimit", 3 << 20)


@pytest.mark.parametrize("replace_script", ['mkfifo "$1"', 'ln -s "$2" "$1"', 'mkdir "$1"'])
async def test_non_regular_output_file_is_ignored_and_replaced_for_next_job(pod, replace_script):
    private_file = pod.directories.private / "key"
    private_file.write_text("private")
    for name, output_name in (("job", "job.stdout"), ("tamper", "next.stdout")):
        result = await pod.start_shell_job(
            name, f'rm -f "$1"; {replace_script}', str(pod.directories.outbox / output_name), str(private_file)
        )
        assert (result.ok, result.stdout.size) == (True, 0)
    assert await pod.read_stdout(await pod.start_shell_job("next", "echo fine")) == b"fine\n"
    assert private_file.read_text() == "private"


@pytest.mark.parametrize(
    "flood_script",
    ["cat /dev/urandom", "cat /dev/zero", "yes 'a b 0 1'", 'yes "state $2 other - 0"', 'yes "state $2 job - 0"'],
)
async def test_timeout_is_enforced_during_reply_flood(pod, monkeypatch, flood_script):
    reads, original_read = [], launcher.LauncherClient._read_replies
    monkeypatch.setattr(launcher.LauncherClient, "_read_replies", lambda self: (reads.append(1), original_read(self)))
    arguments = (str(pod.control_directory / "replies"), await pod.sandbox.get_container_id())
    result = await pod.start_shell_job("job", f'exec {flood_script} >"$1"', *arguments, timeout=0.1)
    assert (result.ending, result.exit_code) == ("TimedOut", 128 + signal.SIGTERM)
    assert len(reads) <= result.seconds / launcher.MIN_READ_INTERVAL_SECONDS + 20


async def test_job_that_forges_exit_report_is_killed(pod):
    arguments = (str(pod.control_directory / "replies"), await pod.sandbox.get_container_id())
    await pod.start_shell_job("job", 'exec yes "state $2 job 0 0" >"$1"', *arguments)
    assert (await pod.start_shell_job("next", "true", timeout=10)).ok


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("../job", {}, "job name: expected"),
        ("two words", {}, "job name: expected"),
        ("job", {"env": {"A;B": ""}}, "variable name: expected"),
        ("job", {"env": {"A": "\0"}}, "NUL character"),
    ],
)
async def test_invalid_job_name_or_environment_is_rejected(pod, name, options, expected_message):
    with pytest.raises(SidecarError, match=expected_message):
        await pod.start_shell_job(name, "true", **options)
    assert await pod.sandbox.get_job_results() == {}


async def test_missing_program_or_directory_fails_with_cause(pod):
    assert (await pod.sandbox.run_job("program", ["no-such-program"])).exit_code == 127
    assert "/no/such" in await pod.sandbox.describe_failure(
        "cwd", await pod.start_shell_job("cwd", "true", cwd="/no/such")
    )
