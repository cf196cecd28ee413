"""The rules in which the tasks of one campaign kind differ from those of another."""

from dradar_operator.api.v1alpha1.task import DRadarTask


class TaskPolicy:
    """The defaults. A kind overrides them in a subclass, and only there reads its own fields of a task."""

    breaker_exempt_reasons: frozenset[str] = frozenset()
    """Halt reasons that do not predict the failure of other tasks, and so do not count toward the circuit breaker."""
    counts_unstarted_tasks = True
    """Whether a task that halts before its start gate counts toward the campaign's total."""
    recreates_withdrawn_tasks = False
    """Whether a withdrawn task is replaced by an identical one. If so, stopping a waiting task halts it instead."""
    uploads_results = False
    """Whether a stored result is sent to an external service, which deleting the task must prevent."""
    emits_normal_events = True
    """Whether a task's stages and completion are posted as Events, or only logged. Warnings are always posted."""

    def get_deduplication_key(self, task: DRadarTask) -> str | None:
        """Return a key that is equal for tasks that do the same work. `TaskIndex.records` lists tasks that have one."""
        return None

    def get_fault_subject(self, task: DRadarTask) -> str | None:
        """Return a key under which the circuit breaker counts several tasks' faults once, or None to count each."""
        return None

    def get_cost_usd(self, task: DRadarTask) -> float | None:
        """Return the task's model cost so far, or None if it is unknown."""
        return None

    def count_upload_attempts(self, task: DRadarTask) -> int:
        return 0
