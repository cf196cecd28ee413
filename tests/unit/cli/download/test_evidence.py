"""Tests of `evidence`."""

import shutil
from pathlib import Path

import pytest
from aiohttp import web

from dradar_operator.evidence import batches
from dradar_operator.evidence.store import EvidenceStore

FILES = {"jobs/agent.stdout": b"output", "logs-1/SHA256SUMS": b"the agent's", "logs-1/a b&c=%41#?é": b""}


@pytest.fixture
async def task_evidence(cluster):
    """The evidence directory of an ended task."""
    task = cluster.add_task(cluster.add_run())
    for path, content in FILES.items():
        await cluster.get_task_evidence(task).write(path, content)
    await cluster.get_task_evidence(task).write_checksums(set())
    cluster.set_condition(task)
    return cluster.store_directory / cluster.get_task_evidence(task).path


def read_tree(directory):
    return {
        str(file.relative_to(directory)): file.read_bytes() for file in Path(directory).rglob("*") if file.is_file()
    }


@pytest.mark.parametrize(("name", "subdirectory"), [("tonight", "tasks/tonight-1"), ("tonight-1", "")])
async def test_evidence_downloads_verified_copy(task_evidence, run_cli, name, subdirectory):
    result = await run_cli("evidence", name)
    assert result.stdout == f"Downloaded 4 files to {name}-evidence. All 3 that have a recorded checksum match it.\n"
    assert read_tree(Path(f"{name}-evidence", subdirectory)) == read_tree(task_evidence)


CORRUPTIONS = {
    "a changed file": lambda directory: (directory / "jobs/agent.stdout").write_text("OUTPUT"),
    "a missing file": lambda directory: (directory / "jobs/agent.stdout").unlink(),
    "missing sums": lambda directory: (directory / "SHA256SUMS").unlink(),
    "emptied sums": lambda directory: (directory / "SHA256SUMS").write_bytes(b""),
    "garbled sums": lambda directory: (directory / "SHA256SUMS").write_bytes(b"\xff"),
    "a missing directory": shutil.rmtree,
}


@pytest.mark.parametrize("name", ["tonight", "tonight-1"])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
async def test_corrupt_evidence_fails_verification(task_evidence, get_error, name, corruption):
    CORRUPTIONS[corruption](task_evidence)
    assert ("agent.stdout" if corruption.endswith("file") else "SHA256SUMS") in await get_error("evidence", name)


async def test_unfinished_task_is_reported_without_checksums(cluster, run_cli, get_error):
    task = cluster.add_task(cluster.add_run())
    assert "no evidence yet" in await get_error("evidence", "tonight")
    await cluster.get_task_evidence(task).write("file", b"")
    assert "tonight-1 has not ended" in (await run_cli("evidence", "tonight")).stdout


@pytest.mark.parametrize("destination", ["existing", "existing/file"])
async def test_evidence_rejects_non_empty_output_directory(task_evidence, get_error, tmp_path, destination):
    (tmp_path / "existing").mkdir()
    (tmp_path / "existing/file").write_text("existing")
    assert "is not an empty directory" in await get_error("evidence", "tonight", "--to", destination)
    assert read_tree("existing") == {"file": b"existing"}


async def test_evidence_downloads_files_at_batch_limits(cluster, run_cli):
    task, long_path = cluster.add_task(cluster.add_run()), "/".join(['"' * 250] * 2)
    files = {f"logs-1/{long_path}/{number}": b"\xff" * number for number in range(batches.MAX_BATCH_FILES + 1)}
    files |= {f"edge{extra_bytes}": bytes(batches.MAX_BATCHED_FILE_BYTES + extra_bytes) for extra_bytes in (0, 1)}
    for path, content in files.items():
        await cluster.get_task_evidence(task).write(path, content)
    await run_cli("evidence", task.name, "--to", "copy")
    assert read_tree("copy") == files


async def test_evidence_falls_back_without_batch_route(task_evidence, run_cli, monkeypatch):
    async def raise_not_found(*_):
        raise web.HTTPNotFound

    monkeypatch.setattr(batches, "read_batch", raise_not_found)
    await run_cli("evidence", "tonight-1", "--to", "copy")
    assert read_tree("copy") == read_tree(task_evidence)


async def test_evidence_downloads_file_that_grew_after_index(cluster, run_cli, monkeypatch):
    async def list_sizes(_store):
        return {"log": 1}

    task, content = cluster.add_task(cluster.add_run()), bytes(2 * batches.MAX_BATCHED_FILE_BYTES)
    await cluster.get_task_evidence(task).write("log", content)
    monkeypatch.setattr(EvidenceStore, "list_sizes", list_sizes)
    await run_cli("evidence", task.name, "--to", "copy")
    assert read_tree("copy") == {"log": content}


@pytest.mark.parametrize("size", [1, batches.MAX_BATCHED_FILE_BYTES + 1])
async def test_evidence_rejects_path_outside_output_directory(task_evidence, get_error, tmp_path, monkeypatch, size):
    async def list_escaping_path(*_):
        return {"../\x1b[2Jescaped": size}

    async def read_batch(_evidence, paths):
        return dict.fromkeys(paths, b"x")

    monkeypatch.setattr(EvidenceStore, "list_sizes", list_escaping_path)
    monkeypatch.setattr(batches, "read_batch", read_batch)
    assert (await get_error("evidence", "tonight")).endswith("outside the output directory: ../ [2Jescaped\n")
    assert not list(tmp_path.glob("*escaped"))


async def test_evidence_reports_unavailable_operator(cluster, task_evidence, get_error):
    cluster.operator_running = False
    assert "is not running" in await get_error("evidence", "tonight")


async def test_evidence_ignores_recreated_campaign_with_same_name(cluster, task_evidence, get_error):
    cluster.add_run()
    assert "was deleted" in await get_error("evidence", "tonight-1")
