"""Tests of `logs`."""

import asyncio
from datetime import timedelta

import pytest

from dradar_operator.cli.views import logs
from dradar_operator.evidence.backend import CHUNK_BYTES


@pytest.fixture
def task(cluster):
    return cluster.add_task(cluster.add_run(), stage="Running")


async def test_logs_escapes_control_characters(cluster, task, run_cli):
    await cluster.get_task_evidence(task).write(
        "jobs/agent.stderr", "\x1b]0;x\a\r\x9b\u202e\u200f[red]é\t\n".encode() + b"\xff\xc3"
    )
    result = await run_cli("logs", task.name, "--stderr")
    assert result.stdout == "\\x1b]0;x\\x07\\r\\x9b\\u202e\\u200f[red]é\t\n\\xff\\xc3"


async def test_logs_decodes_character_split_across_chunks(cluster, task, run_cli):
    text = "x" * (CHUNK_BYTES - 1) + "é"
    await cluster.get_task_evidence(task).write("jobs/install.stdout", text.encode())
    assert (await run_cli("logs", task.name, "--job", "install")).stdout == text


async def test_logs_renews_expired_ticket(cluster, task, run_cli):
    await cluster.get_task_evidence(task).write("jobs/agent.stdout", b"words")
    for hours in (0, 0, 1):
        cluster.now += timedelta(hours=hours)
        assert (await run_cli("logs", task.name)).stdout == "words"
    assert len(cluster.patches) == 2


async def test_follow_exits_when_task_ends(cluster, task, run_cli):
    ticket_requested = asyncio.Event()
    cluster.on_patch = lambda _run: ticket_requested.set()
    follow_task = asyncio.create_task(run_cli("logs", task.name, "--follow"))
    await ticket_requested.wait()
    await asyncio.sleep(0.05)
    await cluster.get_task_evidence(task).write("jobs/agent.stdout", b"last words")
    cluster.set_condition(task)
    assert (await follow_task).stdout == "last words"


async def test_logs_reports_empty_output_and_invalid_job(task, run_cli, get_error):
    assert (await run_cli("logs", task.name)).stderr == "Job agent has no stdout; the task is at stage Running.\n"
    assert "job and stream: expected letters" in await get_error("logs", task.name, "--job", "../\x1b[2J")


@pytest.mark.parametrize("ending", ["", "\n"])
async def test_tail_prints_last_lines(cluster, task, run_cli, monkeypatch, ending):
    monkeypatch.setattr(logs, "TAIL_BLOCK_BYTES", 4)
    text = f"one\n\nthe third\nfour{ending}"
    await cluster.get_task_evidence(task).write("jobs/agent.stdout", text.encode())
    for count in (0, 1, 3, 9):
        lines = text.splitlines(keepends=True)[-count:] if count else []
        assert (await run_cli("logs", task.name, "--tail", str(count))).stdout == "".join(lines)


async def test_logs_prints_raw_events_in_pipe_by_default(cluster, task, run_cli):
    await cluster.get_task_evidence(task).write("jobs/agent.stdout", b'{"type": "turn.completed"}')
    assert (await run_cli("logs", task.name)).stdout == '{"type": "turn.completed"}'
    assert (await run_cli("logs", task.name, "--rendered")).stdout == "# The turn is complete.\n"
