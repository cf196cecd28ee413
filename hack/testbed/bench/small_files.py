"""The duration of a task with thousands of small files, uploaded as tests and collected as logs and artifacts."""

import random
import tarfile
import time
from pathlib import Path
from statistics import median

from fakes.sample_tasks import build_reward_script, write_sample_task
from testbed import harbor
from testbed.bench import harbor_comparison
from testbed.bench.context import POD_REQUESTS, BenchmarkContext, Metrics
from testbed.process import ToolingError

FILE_COUNT = 4000
FILE_BYTES = 1000


def measure_file_transfer(context: BenchmarkContext, repeat_count: int) -> Metrics:
    harbor.ensure_harbor()
    tasks_directory = context.allocate_path()
    _write_task(tasks_directory / "many-files", context.task_image)
    samples = [
        (*_time_eval_and_download(context, tasks_directory), harbor_comparison.time_harbor(context, tasks_directory, 1))
        for _ in range(repeat_count)
    ]
    eval_seconds, download_seconds, harbor_seconds = map(median, zip(*samples, strict=True))
    return {
        "files_s": eval_seconds,
        "files_vs_harbor": harbor_seconds / eval_seconds,
        "files_download_s": download_seconds,
    }


def _write_task(task_directory: Path, image: str) -> None:
    write_files_command = f"head -c {FILE_COUNT * FILE_BYTES} /dev/urandom | split -b {FILE_BYTES} - /logs/$directory/"
    write_sample_task(
        task_directory,
        image,
        solve=f"for directory in agent artifacts; do {write_files_command}; done",
        test=build_reward_script(f'[ "$(ls /tests/data | wc -l)" = {FILE_COUNT} ]'),
        environment=harbor.TASK_ENVIRONMENT_TOML,
    )
    (data_directory := task_directory / "tests/data").mkdir()
    rng = random.Random(0)
    for index in range(FILE_COUNT):
        (data_directory / f"{index}.txt").write_text(rng.randbytes(FILE_BYTES // 2).hex())


def _time_eval_and_download(context: BenchmarkContext, tasks_directory: Path) -> tuple[float, float]:
    with context.open_eval_client(tasks_directory) as eval_client:
        start = time.monotonic()
        eval_client.start_eval("oracle", models=[], pod={"resources": {"requests": POD_REQUESTS}})
        context.wait_for_completion()
        seconds = time.monotonic() - start
        context.require_passed_count(1)
        download_seconds = context.time_command("evidence", "e", "--to", evidence_directory := context.allocate_path())
    sizes = [file.stat().st_size for file in evidence_directory.rglob("*")]
    for archive_path in evidence_directory.rglob("*.tar"):
        with tarfile.open(archive_path) as archive:
            sizes += [member.size for member in archive]
    if (file_count := sizes.count(FILE_BYTES)) < 2 * FILE_COUNT:
        raise ToolingError(f"expected {2 * FILE_COUNT} of the agent's files in the evidence, got {file_count}")
    return seconds, download_seconds
