"""Compares the operator's records with what the fake model and the fake DRadar server recorded."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from testbed.namespace_client import Json, get_true_condition


@dataclass(frozen=True)
class AuditReport:
    outcome_counts: Counter[str]
    """The number of tasks for each `<agent outcome>/<condition reason>`."""
    agent_start_count: int
    upload_count: int
    duplicate_start_count: int
    unrecorded_loss_count: int
    orphaned_pod_count: int
    violation_count: int

    @property
    def is_clean(self) -> bool:
        return not (
            self.duplicate_start_count or self.unrecorded_loss_count or self.orphaned_pod_count or self.violation_count
        )

    def __str__(self) -> str:
        return (
            f"tasks: {format_counts(self.outcome_counts)}\n"
            f"agent starts: {self.agent_start_count}\n"
            f"accepted uploads: {self.upload_count}\n"
            f"contract violations: {self.violation_count}\n"
            f"duplicates: {self.duplicate_start_count}\n"
            f"results lost without a record: {self.unrecorded_loss_count}\n"
            f"orphaned Pods: {self.orphaned_pod_count}"
        )


def format_counts(counts: Counter[str]) -> str:
    """Return the total and its breakdown, such as `3 (2 evict_pod, 1 delete_pod)`."""
    return f"{counts.total()} ({', '.join(f'{count} {name}' for name, count in counts.most_common())})"


def audit_runs(
    tasks: list[Json], pods: list[Json], fake_state: Json, evidence_directory: Path, get_model_key: Callable[[str], str]
) -> AuditReport:
    """Count duplicate agent starts, unrecorded losses and orphaned Pods after all runs have completed.

    `evidence_directory` has a verified download of each run, and `get_model_key` maps a run's name to its API key.
    Each run has its own key and executes a task at most once, so a key and a task title identify one agent start.
    """
    start_counts = Counter((agent["login"], agent["task"]) for agent in fake_state["agents"])
    uploaded_ids = {submission["execution_id"] for submission in fake_state["submissions"]}
    recorded_starts = {
        (get_model_key(task["spec"]["campaign"]["name"]), task["spec"]["title"])
        for task in tasks
        if _is_result_recorded(task, uploaded_ids, evidence_directory)
    }
    return AuditReport(
        outcome_counts=Counter(map(_format_outcome, tasks)),
        agent_start_count=start_counts.total(),
        upload_count=len(uploaded_ids),
        duplicate_start_count=start_counts.total() - len(start_counts),
        unrecorded_loss_count=len(start_counts.keys() - recorded_starts),
        orphaned_pod_count=len(pods),
        violation_count=len(fake_state["violations"]),
    )


def _is_result_recorded(task: Json, uploaded_ids: set[str], evidence_directory: Path) -> bool:
    """Return whether the bundle is both uploaded and stored, or the task records a halt after its agent started."""
    task_directory = evidence_directory / task["spec"]["campaign"]["name"] / "tasks" / task["metadata"]["name"]
    if task["spec"]["executionId"] in uploaded_ids:
        return Path(task_directory, task["status"]["radar"]["bundle"]).is_file()
    is_halted = bool(get_true_condition(task, "Halted"))
    return is_halted and "agent" in task["status"] and (task_directory / "task.json").is_file()


def _format_outcome(task: Json) -> str:
    condition = get_true_condition(task, "Halted") or get_true_condition(task, "Complete")
    return f"{task['status'].get('agent', {}).get('outcome', 'NotStarted')}/{condition.get('reason')}"
