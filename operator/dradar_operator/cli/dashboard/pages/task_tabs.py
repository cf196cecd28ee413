"""The Patch, Verifier and Receipts tabs of the task page."""

import asyncio
import contextlib
import io
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase

import htpy as h
from pydantic import ValidationError

from dradar_operator.api.meta import Json, Model
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.cli.dashboard.call_keys import is_grading_of
from dradar_operator.cli.dashboard.components import (
    render_collapsible,
    render_empty_state,
    render_listing,
    render_task_link,
)
from dradar_operator.cli.dashboard.display_status import DisplayStatus
from dradar_operator.cli.dashboard.formatting import format_duration
from dradar_operator.cli.dashboard.pages.file import (
    WINDOW_BYTES,
    is_patch,
    render_excerpt,
    render_file_content,
    render_file_list,
)
from dradar_operator.cli.dashboard.task_detail import TaskDetail, load_task_detail
from dradar_operator.cli.dashboard.timeline import TimelineBar, TimelineLane, render_timeline
from dradar_operator.evidence import layout
from dradar_operator.formats import tar
from dradar_operator.report.render.formatting import UNKNOWN_CELL, format_score

_MAX_ARCHIVE_BYTES = 8 << 20
_MAX_DISPLAYED_PATCHES = 5
_MAX_PROBED_FILES = 20
_MAX_LISTED_ARTIFACTS = 200
_PATCH_PREFIX = b"diff --git "
_RECEIPT_PATTERNS = (
    "upload/*.body",
    "grading/*.body",
    "preparation/*.json",
    "jobs/pack-*.stdout",
    layout.TRAFFIC_FILE,
    layout.TASK_FILE,
    layout.CHECKSUMS_FILE,
)


class _JobTiming(Model):
    """The fields of a job record that the jobs chart displays."""

    ending: str
    exit_code: int | None = None
    started_at: datetime
    ended_at: datetime | None = None
    seconds: float | None = None


async def render_patch_tab(detail: TaskDetail) -> h.Node:
    """Return the task's patches, artifacts and exported files."""
    exported_paths = [path for path in sorted(detail.file_sizes) if path.startswith(f"{layout.EXPORTS_DIRECTORY}/")]
    patch_paths = [*await _find_captured_patches(detail), *filter(is_patch, exported_paths)][:_MAX_DISPLAYED_PATCHES]
    blocks: list[h.Node] = [(h.h2[path], await render_excerpt(detail, path, is_diff=True)) for path in patch_paths]
    if layout.ARTIFACTS_FILE in detail.file_sizes:
        content, is_truncated = await detail.read_file(layout.ARTIFACTS_FILE, _MAX_ARCHIVE_BYTES)
        blocks += await asyncio.to_thread(_render_artifacts, content, is_truncated=is_truncated)
    if other_paths := [path for path in exported_paths if path not in patch_paths]:
        blocks.append((h.h2["Exported files"], render_file_list(detail, other_paths)))
    message = "No patch or artifact was stored." if detail.task.status.has_ended else "Nothing is captured yet."
    return blocks or render_empty_state(message)


async def _find_captured_patches(detail: TaskDetail) -> list[str]:
    """Identify patches by their first bytes, because DRadar's helper names the captured files by number."""
    if (radar := detail.task.status.radar) is None:
        return []
    pattern = f"originals-{radar.captures}/*file-*"
    paths = [path for path in sorted(detail.file_sizes) if fnmatchcase(path, pattern)][:_MAX_PROBED_FILES]
    prefixes = await asyncio.gather(*(detail.read_file(path, len(_PATCH_PREFIX)) for path in paths))
    return [path for path, (prefix, _) in zip(paths, prefixes, strict=True) if prefix == _PATCH_PREFIX]


def _render_artifacts(content: bytes, *, is_truncated: bool) -> list[h.Node]:
    """Return the patches and the file list of a tar archive, up to the point where it is truncated or corrupt."""
    patches: list[h.Node] = []
    rows, is_complete = [], False
    with contextlib.suppress(tar.InvalidArchiveError), tar.open_archive(io.BytesIO(content)) as archive:
        for member in filter(lambda member: member.isreg(), tar.iter_safe_members(archive)):
            path = f"/{member.name}"
            rows.append((path, f"{member.size:,}"))
            if is_patch(path) and len(patches) < _MAX_DISPLAYED_PATCHES and (file := archive.extractfile(member)):
                note = h.p["Only the start is shown."] if member.size > WINDOW_BYTES else None
                patches.append((h.h2[path], note, render_file_content(file.read(WINDOW_BYTES), is_diff=True)))
        is_complete = not is_truncated and len(rows) <= _MAX_LISTED_ARTIFACTS
    if is_complete and not rows:
        return []
    note = None if is_complete else h.p["The list is incomplete. Download the archive with `kubectl dradar evidence`."]
    return [*patches, h.h2["Artifacts"], render_listing(["Path"], ["Bytes"], rows[:_MAX_LISTED_ARTIFACTS]), note]


async def render_verifier_tab(detail: TaskDetail) -> h.Node:
    """Return the rewards, output and files of the task's verifier, or of its latest separate verifier."""
    task = detail.task
    if task.spec.radar:
        return render_empty_state("DRadar grades this task on its own servers. The Receipts tab has its responses.")
    if grading_name := await _find_separate_grading(detail):
        note = h.p["Graded in a separate Pod by task ", render_task_link(grading_name), "."]
        return note, await render_verifier_tab(await load_task_detail(detail.source, grading_name))
    blocks: list[h.Node] = []
    if rewards := task.status.trial and task.status.trial.rewards:
        rows = [(name, format_score(value)) for name, value in rewards.items()]
        blocks.append(render_listing(["Reward"], ["Value"], rows))
    if (output_path := layout.get_stream_path(layout.VERIFIER_JOB, "stdout")) in detail.file_sizes:
        blocks.append((h.h2["Output"], await render_excerpt(detail, output_path, from_end=True)))
    if log_paths := [path for path in detail.file_sizes if path.startswith(f"{layout.VERIFIER_LOGS_DIRECTORY}/")]:
        blocks.append((h.h2["Verifier files"], render_file_list(detail, log_paths)))
    return blocks or render_empty_state("No verifier has run.")


async def _find_separate_grading(detail: TaskDetail) -> str | None:
    """Return the name of the latest task that graded this one. Only a completed, and thus valid, attempt is graded."""
    call, status = detail.task.spec.call, detail.task.status
    if (
        call is None
        or status.score is not None
        or status.is_withdrawn
        or not status.get_true_condition(ConditionType.COMPLETE)
    ):
        return None
    rows = await detail.source.list_task_rows(detail.campaign)
    return next((row.name for row in reversed(rows) if is_grading_of(row.key, call.key)), None)


async def render_receipts_tab(detail: TaskDetail) -> h.Node:
    """Return the latest receipt of each type, a chart of the jobs, and the list of all files."""
    if not detail.file_sizes:
        return render_empty_state("Nothing is stored yet.")
    path_groups = ([path for path in detail.file_sizes if fnmatchcase(path, pattern)] for pattern in _RECEIPT_PATTERNS)
    # Comparing lengths first orders numbered files numerically: reply-10 follows reply-9.
    latest_paths = [max(paths, key=lambda path: (len(path), path)) for paths in path_groups if paths]
    excerpts = await asyncio.gather(*(render_excerpt(detail, path) for path in latest_paths))
    return [
        *(
            render_collapsible(path, excerpt, is_open=path.endswith(".body"))
            for path, excerpt in zip(latest_paths, excerpts, strict=True)
        ),
        h.h2["Jobs"],
        render_timeline(list(_build_job_lanes(await detail.read_json_object(layout.JOBS_FILE)))),
        h.h2["All files"],
        render_file_list(detail, detail.file_sizes),
    ]


def _build_job_lanes(jobs: Json) -> Iterator[TimelineLane]:
    """Yield one lane per job, skipping malformed records."""
    for name, fields in jobs.items():
        try:
            job = _JobTiming.model_validate(fields)
        except ValidationError:
            continue
        if job.exit_code != 0:
            status = DisplayStatus.FAILED
        else:
            status = DisplayStatus.RUNNING if name == layout.AGENT_JOB else DisplayStatus.FINISHING
        exit_code = UNKNOWN_CELL if job.exit_code is None else job.exit_code
        tooltip = f"{name}: {job.ending}, exit code {exit_code}, {format_duration(job.seconds)}"
        yield TimelineLane(name, [TimelineBar(job.started_at, job.ended_at or job.started_at, status, tooltip)])
