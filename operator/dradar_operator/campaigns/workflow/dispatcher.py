"""Lets a workflow await a task like a function call, and queues the requested tasks by priority.

Each call has an idempotency key. When the workflow is replayed, a call that has already finished returns its result
from the attempt history. The dispatcher creates no task itself: the reconciler asks it for the next one.
"""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from weakref import WeakValueDictionary

from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.trial import CallSpec
from dradar_operator.campaigns.workflow import retry_policy
from dradar_operator.campaigns.workflow.attempt_history import AttemptHistory
from dradar_operator.campaigns.workflow.messages import Priority, TaskCapacity
from dradar_operator.concurrency.clock import Clock

type PlanFactory = Callable[[], Awaitable[ExecutionPlan]]


class QueueClass(Enum):
    AGENT = auto()
    CHECK = auto()
    """An agentless task whose output is validated, such as a preflight."""
    OTHER = auto()
    """Any other agentless task, such as a grading or a Git fetch."""


@dataclass(order=True, frozen=True)
class TaskRequest:
    """A call that is waiting for its next attempt to end."""

    priority: Priority
    key: str
    attempt_count: int
    """The number of attempts that had ended when the request was submitted."""
    plan: ExecutionPlan | None = field(compare=False)
    """None if the attempt's task already existed."""
    finished: asyncio.Event = field(compare=False, default_factory=asyncio.Event)


class TaskDispatcher:
    """The task requests of one workflow run. They are in memory only; a replay submits them again."""

    def __init__(self, history: AttemptHistory, clock: Clock, on_submit: Callable[[], None]) -> None:
        self._history = history
        self._clock = clock
        self._on_submit = on_submit
        self._requests: dict[str, TaskRequest] = {}
        # Min-heaps with lazy deletion: a request that is no longer pending is dropped when it reaches the top.
        self._queues: dict[QueueClass, list[TaskRequest]] = {queue_class: [] for queue_class in QueueClass}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run_task(
        self, key: str, build_plan: PlanFactory, priority: Priority = (), request_budget: int | None = None
    ) -> AttemptResult:
        """Return the call's first valid attempt, or its last attempt if the retry policy allows no more.

        `build_plan` is awaited only when a task must be created. All attempts share `request_budget`.
        """
        # Concurrent callers with the same key wait for the lock, and then read the result from the history.
        async with self._locks.setdefault(key, asyncio.Lock()):
            while not retry_policy.is_final(attempts := self._history.get_attempts(key), request_budget):
                plan = None
                if not self._history.is_active(key):
                    if retry_time := retry_policy.get_retry_time(attempts):
                        await self._clock.sleep_until(retry_time)
                    plan = _bind_attempt(await build_plan(), key, attempts, request_budget)
                # Another operator's task may have ended during those awaits.
                if self._history.count_attempts(key) == len(attempts):
                    await self._submit_and_wait(TaskRequest(priority, key, len(attempts), plan))
            return attempts[-1]

    async def run_plan(self, key: str, plan: ExecutionPlan, priority: Priority = ()) -> AttemptResult:
        """Call `run_task` with a plan that is already built."""

        async def get_plan() -> ExecutionPlan:
            return plan

        return await self.run_task(key, get_plan, priority)

    def notify_finished(self, keys: Iterable[str]) -> None:
        """Resume the calls that wait for the tasks with `keys`."""
        for key in keys:
            if request := self._requests.get(key):
                request.finished.set()

    def select_next_task(self, capacity: TaskCapacity, backfill_priority: Priority | None) -> ExecutionPlan | None:
        """Return the plan of the task to create next, preferring agentless tasks.

        Agent requests at or after `backfill_priority` are backfill: they only use slots that would be idle.
        """
        request = self._select_agentless_request(capacity) or self._select_agent_request(capacity, backfill_priority)
        return request.plan if request else None

    async def _submit_and_wait(self, request: TaskRequest) -> None:
        self._requests[request.key] = request
        if request.plan:
            heapq.heappush(self._queues[_get_queue_class(request.plan)], request)
        try:
            self._on_submit()
            await request.finished.wait()
        finally:
            del self._requests[request.key]

    def _select_agentless_request(self, capacity: TaskCapacity) -> TaskRequest | None:
        if not capacity.can_create_agentless_task:
            return None
        if request := self._peek_request(QueueClass.OTHER):
            return request
        # A check pulls its task's image, so it is deferred until that task's agent would be next.
        check, agent = self._peek_request(QueueClass.CHECK), self._peek_request(QueueClass.AGENT)
        if check and not capacity.is_paused and (agent is None or check.priority <= agent.priority):
            return check
        return None

    def _select_agent_request(self, capacity: TaskCapacity, backfill_priority: Priority | None) -> TaskRequest | None:
        request = self._peek_request(QueueClass.AGENT) if capacity.can_create_agent_task else None
        if request is None or backfill_priority is None or request.priority < backfill_priority:
            return request
        # Backfill is never prefetched, since it would start before later, more urgent requests.
        if capacity.agent_task_count >= capacity.slot_count:
            return None
        # One slot stays reserved for those requests.
        return request if self._count_active_backfill(backfill_priority) < capacity.slot_count - 1 else None

    def _count_active_backfill(self, backfill_priority: Priority) -> int:
        requests = (self._requests.get(call.key) for call in self._history.active_calls if not call.agentless)
        return sum(request.priority >= backfill_priority for request in requests if request)

    def _peek_request(self, queue_class: QueueClass) -> TaskRequest | None:
        queue = self._queues[queue_class]
        while queue and not self._is_pending(queue[0]):
            heapq.heappop(queue)
        return queue[0] if queue else None

    def _is_pending(self, request: TaskRequest) -> bool:
        """Return whether `request` is still awaited and has no task yet."""
        return (
            self._requests.get(request.key) is request
            and not self._history.is_active(request.key)
            and self._history.count_attempts(request.key) == request.attempt_count
        )


def _get_queue_class(plan: ExecutionPlan) -> QueueClass:
    if plan.agent:
        return QueueClass.AGENT
    return QueueClass.CHECK if plan.output_type else QueueClass.OTHER


def _bind_attempt(
    plan: ExecutionPlan, key: str, attempts: Sequence[AttemptResult], request_budget: int | None
) -> ExecutionPlan:
    """Return a copy of `plan` for the attempt after `attempts`, with the remaining request budget."""
    previous_task_name = attempts[-1].name if attempts else None
    call = CallSpec(key=key, attempt=len(attempts) + 1, retry_of=previous_task_name, agentless=plan.agent is None)
    agent = plan.agent
    if agent and request_budget is not None:
        agent = agent.model_copy(update={"request_budget": retry_policy.get_remaining_budget(attempts, request_budget)})
    return plan.model_copy(update={"call": call, "agent": agent})
