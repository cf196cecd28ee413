"""Downloads evidence, and verifies it against each task's SHA256SUMS."""

import hashlib
import sys
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.task import EVIDENCE_FINALIZER, DRadarTask
from dradar_operator.cli.client.evidence import EvidenceClient
from dradar_operator.cli.client.session import ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.concurrency.parallel import run_concurrently
from dradar_operator.evidence import layout
from dradar_operator.evidence.batches import split_into_batches
from dradar_operator.kube.client import KubeNotFoundError

# The operator holds each batch in memory.
MAX_CONCURRENT_BATCHES = 2


class DownloadSummary(NamedTuple):
    file_count: int
    verified_count: int
    tasks_without_checksums: set[str]


async def save_evidence(session: ClusterSession, name: str, output_directory: Path | None) -> None:
    """Download and verify the evidence of the campaign or task `name`, and print a summary."""
    resource = await session.get_campaign_or_task(name)
    output_directory = require_empty_directory(output_directory or Path(f"{resource.name}-evidence"))
    summary = await fetch_evidence(session, resource, output_directory)
    print(
        f"Downloaded {summary.file_count} files to {output_directory}. "
        f"All {summary.verified_count} that have a recorded checksum match it."
    )
    for task_name in sorted(summary.tasks_without_checksums):
        print(f"{sanitize_line(task_name)} has not ended, so its files have no checksums yet.")


async def fetch_evidence(
    session: ClusterSession, resource: Campaign | DRadarTask, output_directory: Path, path_prefix: str = ""
) -> DownloadSummary:
    """Download the files whose paths start with `path_prefix`. Raise CommandError if verification fails."""
    # The tasks are read before the index, so the index must list SHA256SUMS for each task that has ended.
    if isinstance(resource, DRadarTask):
        campaign, tasks = await session.get_owner_campaign(resource), [resource]
        root = PurePosixPath(layout.get_task_path(resource.name))
    else:
        campaign, tasks, root = resource, await session.list_tasks(resource), PurePosixPath()
    final_directories = [
        PurePosixPath(layout.get_task_path(task.name)).relative_to(root) for task in tasks if _has_final_checksums(task)
    ]
    client = EvidenceClient(session, campaign)
    index = await client.fetch_file_sizes(str(root))
    sizes = {path: size for path, size in index.items() if path.startswith(path_prefix)}
    if not (sizes or final_directories):
        raise CommandError(f"{resource.name} has no evidence yet")

    digests = await _download_files(client, root, sizes, output_directory)
    verified_count = _verify_checksums(output_directory, digests, final_directories)
    return DownloadSummary(len(sizes), verified_count, _find_tasks_without_checksums(root, digests))


def require_empty_directory(directory: Path) -> Path:
    """Return `directory`, or raise CommandError if it exists and is not an empty directory."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise CommandError(f"{directory} exists and is not an empty directory; select another with --to")
    return directory


def _has_final_checksums(task: DRadarTask) -> bool:
    """The operator adds task.json just after the task ends, and then removes the finalizer or retains the Pod."""
    is_finalized = EVIDENCE_FINALIZER not in task.metadata.finalizers
    return task.status.has_ended and (is_finalized or task.status.pod_kept_until is not None)


def _prepare_output_path(output_directory: Path, path: str) -> Path:
    """Create the parent directories of `path`. Raise CommandError if it resolves outside `output_directory`."""
    output_path = output_directory / path
    if not output_path.resolve().is_relative_to(output_directory.resolve()):
        raise CommandError(f"the evidence index has a path outside the output directory: {path}")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    return output_path


async def _download_files(
    client: EvidenceClient, root: PurePosixPath, sizes: dict[str, int], output_directory: Path
) -> dict[str, str]:
    """Download small files in batches and the others individually. Return each file's SHA-256 by path."""
    digests: dict[str, str] = {}
    columns = ("Downloading", BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    bar_id = progress.add_task("", total=sum(sizes.values()))

    async def download_file(path: str) -> None:
        digest = hashlib.sha256()
        with _prepare_output_path(output_directory, path).open("xb") as file:
            async for chunk in client.stream_route("file", path=str(root / path)):
                digest.update(chunk)
                progress.advance(bar_id, file.write(chunk))
        digests[path] = digest.hexdigest()

    async def download_batch(paths: list[str]) -> None:
        try:
            contents = await client.fetch_batch(str(root), paths)
        except KubeNotFoundError:
            return  # An older operator has no batch route, so `download_file` fetches these paths.
        for path, content in contents.items():
            with _prepare_output_path(output_directory, path).open("xb") as file:
                progress.advance(bar_id, file.write(content))
            digests[path] = hashlib.sha256(content).hexdigest()

    with progress:
        await run_concurrently(split_into_batches(sizes), download_batch, MAX_CONCURRENT_BATCHES)
        await run_concurrently([path for path in sizes if path not in digests], download_file)
    return digests


def _verify_checksums(output_directory: Path, digests: dict[str, str], final_directories: list[PurePosixPath]) -> int:
    """Compare `digests` with each task's SHA256SUMS, and return the number of verified files."""
    for directory in final_directories:
        if str(directory / layout.CHECKSUMS_FILE) not in digests:
            raise CommandError(
                f"{output_directory / directory / layout.CHECKSUMS_FILE} is missing, although its task has ended"
            )
    expected: dict[str, str] = {}
    for checksums_path in filter(_is_checksums_file, map(PurePosixPath, digests)):
        try:
            checksums = layout.parse_checksums((output_directory / checksums_path).read_bytes())
        except ValueError:
            raise CommandError(f"{output_directory / checksums_path} is not a valid checksum file") from None
        expected |= {str(checksums_path.parent / path): digest for path, digest in checksums.items()}
    if mismatches := sorted(path for path, digest in expected.items() if digests.get(path) != digest):
        raise CommandError(
            f"{len(mismatches)} files are missing or fail their checksum, such as {output_directory / mismatches[0]}"
        )
    return len(expected)


def _is_checksums_file(path: PurePosixPath) -> bool:
    """Only the file at the top of a task's directory is the operator's. The agent can write one further down."""
    return path.name == layout.CHECKSUMS_FILE and (len(path.parts) == 1 or path.parent.parent == PurePosixPath("tasks"))


def _find_tasks_without_checksums(root: PurePosixPath, digests: dict[str, str]) -> set[str]:
    paths = {root / path for path in digests}
    task_names = {path.parts[1] for path in paths if path.parent.parts[:1] == ("tasks",)}
    return {
        name for name in task_names if PurePosixPath(layout.get_task_path(name), layout.CHECKSUMS_FILE) not in paths
    }
