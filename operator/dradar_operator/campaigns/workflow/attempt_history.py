"""The attempts of a campaign by call key. After a restart they are rebuilt from its tasks and its evidence."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from dradar_operator.api.records.execution_plan import EXECUTION_PLAN_PREFIX, ExecutionPlan
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome, AgentRecord, DRadarTask
from dradar_operator.api.v1alpha1.trial import CallSpec, TrialRecord
from dradar_operator.concurrency.parallel import iterate_cooperatively
from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.runtime.informer_cache import InformerCache
from dradar_operator.controller.task.halt_message import parse_halt_cause
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeClient


class AttemptHistory:
    """A cache that the reconciler updates through `sync`, and that the workflow only reads."""

    def __init__(
        self, task_index: TaskIndex, task_cache: InformerCache[DRadarTask], kube: KubeClient, evidence: EvidenceStore
    ) -> None:
        self._task_index = task_index
        self._task_cache = task_cache
        self._kube = kube
        self._evidence = evidence
        # JSON takes a sixth of the memory of the parsed models.
        self._serialized_attempts: defaultdict[str, list[str]] = defaultdict(list)
        self._active_calls: dict[int, CallSpec] = {}
        self._active_keys: set[str] = set()
        # These two are attributes so that a sync that raises loses nothing.
        self._unsynced_numbers: set[int] = set()
        self._unreported_keys: set[str] = set()
        self._highest_number = 0
        self._active_agentless_count = 0

    @property
    def active_calls(self) -> Collection[CallSpec]:
        """The calls whose task exists and has not ended."""
        return self._active_calls.values()

    @property
    def active_agentless_count(self) -> int:
        return self._active_agentless_count

    def get_attempts(self, key: str) -> Sequence[AttemptResult]:
        """Return the call's finished attempts, oldest first. Withdrawn tasks are not attempts."""
        return [AttemptResult.model_validate_json(attempt) for attempt in self._serialized_attempts.get(key, ())]

    def count_attempts(self, key: str) -> int:
        return len(self._serialized_attempts.get(key, ()))

    def is_active(self, key: str) -> bool:
        return key in self._active_keys

    def get_spent_usd(self, campaign: Campaign) -> float | None:
        """Return the known cost of all attempts, or None if no cost is known."""
        return self._task_index.get_spent_usd(campaign)

    async def sync(self, campaign: Campaign) -> frozenset[str]:
        """Read the tasks that have changed, and return the keys whose task has ended since the last return.

        The cost depends on the number of changes, not on the size of the campaign.
        """
        task_index = self._task_index
        created_count = task_index.get_created_count(campaign)
        self._unsynced_numbers.update(range(self._highest_number + 1, created_count + 1))
        self._unsynced_numbers.update(self._active_calls.keys() & task_index.finished_numbers)
        self._highest_number = max(self._highest_number, created_count)
        task_index.finished_numbers.clear()
        async for number in iterate_cooperatively(sorted(self._unsynced_numbers)):
            task = await self._find_task(campaign, number)
            if task is None:
                await self._mark_lost(campaign, number)
            elif task.spec.call and task.status.has_ended:
                task_index.record_cost(task)
                self._mark_finished(
                    number, task.spec.call.key, None if task.status.is_withdrawn else _build_attempt(task)
                )
            elif task.spec.call and number not in self._active_calls:
                self._mark_active(number, task.spec.call)
            self._unsynced_numbers.remove(number)
        finished_keys = frozenset(self._unreported_keys)
        self._unreported_keys.clear()
        return finished_keys

    async def _find_task(self, campaign: Campaign, number: int) -> DRadarTask | None:
        """Look in the cache, then in the evidence for a deleted task, then at the API server in case the cache lags."""
        name = campaign.get_task_name(number)
        task = self._task_cache.get(campaign.namespace, name)
        if task and task.spec.campaign.uid == campaign.uid:
            return task
        if content := await self._evidence.read(f"{layout.get_task_path(name)}/{layout.TASK_FILE}"):
            return DRadarTask.model_validate_json(content)
        task = await self._task_cache.fetch(self._kube, campaign.namespace, name)
        return task if task and task.spec.campaign.uid == campaign.uid else None

    def _mark_active(self, number: int, call: CallSpec) -> None:
        self._active_calls[number] = call
        self._active_keys.add(call.key)
        self._active_agentless_count += call.agentless

    def _mark_finished(self, number: int, key: str, attempt: AttemptResult | None) -> None:
        if call := self._active_calls.pop(number, None):
            self._active_agentless_count -= call.agentless
        self._active_keys.discard(key)
        self._unreported_keys.add(key)
        if attempt:
            self._serialized_attempts[key].append(attempt.model_dump_json(exclude_defaults=True))

    async def _mark_lost(self, campaign: Campaign, number: int) -> None:
        """Record a task whose finalizer was removed. Its agent may have run, so the attempt is not retryable."""
        name = campaign.get_task_name(number)
        task_evidence = self._evidence / layout.get_task_path(name)
        paths = [path for path in await task_evidence.list_sizes() if path.startswith(EXECUTION_PLAN_PREFIX)]
        plans = [ExecutionPlan.model_validate_json(await task_evidence.read(path) or b"") for path in paths]
        message = "The task was force-deleted before it ended."
        for plan in plans:
            if plan.call and self.count_attempts(plan.call.key) < plan.call.attempt:
                agent = AgentRecord(outcome=AgentOutcome.UNCONFIRMED) if plan.agent else None
                attempt = AttemptResult(name=name, valid=False, reason=Reason.LOST, message=message, agent=agent)
                self._mark_finished(number, plan.call.key, attempt)
        if call := self._active_calls.get(number):
            self._mark_finished(
                number, call.key, AttemptResult(name=name, valid=False, reason=Reason.LOST, message=message)
            )


def _build_attempt(task: DRadarTask) -> AttemptResult:
    status = task.status
    halted_condition = status.get_true_condition(ConditionType.HALTED)
    condition = halted_condition or status.get_true_condition(ConditionType.COMPLETE)
    assert condition, "a task that has ended is Halted or Complete"
    return AttemptResult(
        name=task.name,
        valid=halted_condition is None,
        reason=condition.reason,
        message=parse_halt_cause(condition.message),
        created_at=task.metadata.creation_timestamp,
        ended_at=condition.last_transition_time,
        cli_version=status.cli_version,
        agent=status.agent,
        score=status.score,
        record=status.trial or TrialRecord(),
    )
