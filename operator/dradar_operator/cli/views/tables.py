"""Renders campaigns and tasks as tables and as single lines."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.text import Text

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import WAITING_STATE
from dradar_operator.cli.views.console import TableColumn, render_table
from dradar_operator.cli.views.pending_grades import (
    count_pending_grades,
    format_refresh_hint,
    relabel_pending_grades,
)
from dradar_operator.report.render.formatting import UNKNOWN_CELL, format_dollars

# A narrower terminal omits a run's MODEL column and the other kinds' AGENT column.
MIN_FULL_TABLE_WIDTH_COLUMNS = 120
PROGRESS_BAR_WIDTH_COLUMNS = 40
MAX_TASK_ROWS = 200

_STATE_STYLES: dict[str, str] = {
    ConditionType.HALTED: "red",
    ConditionType.BLOCKED: "yellow",
    ConditionType.COMPLETE: "green",
    WAITING_STATE: "cyan",
}


def render_campaigns(campaigns: Sequence[Campaign], *, wide: bool = False, show_namespace: bool = False) -> Group:
    """Render a row per campaign. KIND is omitted if all are runs, and LIBRARY if none is."""
    is_run = [isinstance(campaign, DRadarRun) for campaign in campaigns]
    columns: list[TableColumn[Campaign]] = [
        TableColumn("NAMESPACE", lambda campaign: campaign.namespace, is_visible=show_namespace),
        TableColumn("NAME", lambda campaign: campaign.name, "fold"),
        TableColumn("KIND", lambda campaign: campaign.get_kind(), is_visible=not all(is_run)),
        TableColumn("LIBRARY", _get_library, is_visible=any(is_run)),
        TableColumn(
            "STATE",
            lambda campaign: _strip_reason(campaign.status.state),
            get_style=lambda campaign: _get_state_style(campaign.status.state),
        ),
        TableColumn("RUNNING", lambda campaign: campaign.status.running),
        TableColumn("GRADED" if all(is_run) else "DONE", _format_progress),
        TableColumn("HALTED", lambda campaign: campaign.status.halted),
        TableColumn("MEAN SCORE", lambda campaign: _format_score(campaign.status.mean_score)),
        TableColumn("CONCURRENCY", lambda campaign: campaign.spec.concurrency, is_visible=wide),
        TableColumn("SPENT", lambda campaign: _format_cost(campaign.status.spent_usd), is_visible=wide),
    ]
    notes = _render_notes((campaign.name, campaign.status.state, _get_note(campaign)) for campaign in campaigns)
    return Group(render_table(campaigns, columns), *notes)


def render_campaign(
    campaign: Campaign,
    tasks: Sequence[TaskRow],
    now: datetime,
    width: int,
    max_rows: int = MAX_TASK_ROWS,
    *,
    wide: bool = False,
    show_progress_bar: bool = False,
) -> Group:
    """Render a campaign and up to `max_rows` tasks, preferring unfinished tasks and then those with a note."""
    campaign, tasks = relabel_pending_grades(campaign, tasks)
    by_priority = sorted(tasks, key=lambda task: (task.ended_at is not None, not task.note, task.score is not None))
    visible_tasks = sorted(by_priority[:max_rows], key=lambda task: task.number)
    is_run, has_full_width = isinstance(campaign, DRadarRun), width >= MIN_FULL_TABLE_WIDTH_COLUMNS
    columns: list[TableColumn[TaskRow]] = [
        TableColumn("NAME", lambda task: task.name, "fold"),
        TableColumn("TASK", lambda task: task.title, "ellipsis"),
        TableColumn("CALL", _format_call_key, "ellipsis", is_visible=not is_run),
        TableColumn("MODEL", _format_model, is_visible=wide or (is_run and has_full_width)),
        TableColumn("STAGE", lambda task: task.stage),
        TableColumn(
            "STATE", lambda task: _strip_reason(task.state), get_style=lambda task: _get_state_style(task.state)
        ),
        TableColumn("AGENT", lambda task: task.outcome or UNKNOWN_CELL, is_visible=is_run or has_full_width or wide),
        TableColumn("TIME", lambda task: _format_agent_time(task, now)),
        TableColumn("SCORE", lambda task: _format_score(task.score)),
        TableColumn("COST", lambda task: _format_cost(task.cost_usd), is_visible=wide and not is_run),
    ]
    parts: list[RenderableType] = [Text(sanitize_line(line)) for line in _format_heading(campaign, tasks)]
    if show_progress_bar and (progress := campaign.progress).total:
        bar = ProgressBar(progress.total, progress.done, min(PROGRESS_BAR_WIDTH_COLUMNS, width))
        parts.insert(1, Group(bar, Text()))
    if visible_tasks:
        parts.append(render_table(visible_tasks, columns))
    if hidden_count := len(tasks) - len(visible_tasks):
        parts.append(Text(f"… and {hidden_count} more; -o json lists all tasks"))
    notes = [(campaign.name, campaign.status.state, _get_note(campaign))]
    notes += [(task.name, task.state, task.note) for task in visible_tasks]
    parts += _render_notes(notes)
    if count_pending_grades(tasks):
        parts.append(Text(f"\n{format_refresh_hint(campaign.name)}"))
    return Group(*parts)


def format_campaign_line(campaign: Campaign, tasks: Sequence[TaskRow]) -> str:
    counts = format_counts(campaign, tasks)
    return sanitize_line(f"{campaign.name}  {campaign.status.state or 'New'}  {counts}  {_get_note(campaign)}")


def format_task_line(task: TaskRow) -> str:
    score = "" if task.score is None else f", score {task.score:g}"
    return sanitize_line(f"{task.name}  {task.state}  {task.title} {task.stage}{score}  {task.note}")


def format_counts(campaign: Campaign, tasks: Sequence[TaskRow]) -> str:
    """Return a summary such as `3 of 10 graded, 2 running, mean score 0.5`."""
    status = campaign.status
    counts = {
        "running": status.running,
        "waiting for a grade": count_pending_grades(tasks),
        "halted": status.halted,
        "deleted": status.deleted,
    }
    done, total, unit = campaign.progress
    parts = [
        f"{done} of {total or UNKNOWN_CELL} {unit}",
        *(f"{count} {label}" for label, count in counts.items() if count),
    ]
    parts += [f"{status.unstarted} not counted toward total (no agent started)"] if status.unstarted else []
    parts += [] if status.mean_score is None else [f"mean score {status.mean_score:g}"]
    parts += [] if status.spent_usd is None else [f"{format_dollars(status.spent_usd)} spent"]
    return ", ".join(parts)


def format_duration(duration: timedelta) -> str:
    """Return minutes and seconds, or hours and minutes from ten hours on."""
    minutes, seconds = divmod(max(0, round(duration.total_seconds())), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 600 else f"{minutes // 60}h{minutes % 60:02}m"


def _format_heading(campaign: Campaign, tasks: Sequence[TaskRow]) -> Iterator[str]:
    yield f"{campaign.name}: {campaign.status.state or 'New'}; {format_counts(campaign, tasks)}"
    if isinstance(campaign, DRadarRun) and campaign.status.library:
        yield f"Library {campaign.spec.library}: {campaign.status.library}"
    if isinstance(campaign, DRadarRun) and campaign.status.skill and campaign.status.skill.warning:
        yield f"Warning: {campaign.status.skill.warning}"
    if isinstance(campaign, DRadarEvolution) and campaign.status.step:
        yield f"Step: {campaign.status.step}; best guidance so far: {campaign.status.guidance or UNKNOWN_CELL}"
    if campaign.status.evidence:
        yield f"Evidence: {campaign.status.evidence.path}"


def _render_notes(notes: Iterable[tuple[str, str | None, str]]) -> list[Text]:
    return [
        Text(f"\n{name} ({sanitize_line(state or 'New')}): {sanitize_line(note)}")
        for name, state, note in notes
        if note
    ]


def _get_note(campaign: Campaign) -> str:
    condition = campaign.status.get_true_condition(ConditionType.HALTED) or campaign.status.get_true_condition(
        ConditionType.BLOCKED
    )
    return condition.message if condition else ""


def _get_library(campaign: Campaign) -> str:
    return campaign.spec.library if isinstance(campaign, DRadarRun) else UNKNOWN_CELL


def _strip_reason(state: str | None) -> str:
    """Return `Halted` for `Halted:PodLost`. The note below the table has the reason."""
    return (state or "New").partition(":")[0]


def _get_state_style(state: str | None) -> str:
    return _STATE_STYLES.get(_strip_reason(state), "")


def _format_progress(campaign: Campaign) -> str:
    return f"{campaign.progress.done}/{campaign.progress.total or UNKNOWN_CELL}"


def _format_call_key(task: TaskRow) -> str:
    """Omit the task's title, which has its own column."""
    role, *segments = (task.key or UNKNOWN_CELL).split("/")
    return "/".join([role, *(segment for segment in segments if segment != task.title)])


def _format_model(task: TaskRow) -> str:
    return "/".join(filter(None, (task.model, task.effort))) or UNKNOWN_CELL


def _format_score(score: float | None) -> str:
    return UNKNOWN_CELL if score is None else f"{score:g}"


def _format_cost(cost_usd: float | None) -> str:
    return UNKNOWN_CELL if cost_usd is None else format_dollars(cost_usd)


def _format_agent_time(task: TaskRow, now: datetime) -> str:
    """The time is unknown, and does not keep growing, if the task ended without a recorded agent exit."""
    has_ended = task.outcome or task.ended_at
    start, end = (task.agent_started_at, task.agent_ended_at) if has_ended else (task.gate_at, now)
    return format_duration(end - start) if start and end else UNKNOWN_CELL
