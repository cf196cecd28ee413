"""The task controller: a work queue that runs one TaskReconciler per dequeued task."""

from collections.abc import Mapping
from typing import Any

from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.handler import CampaignHandler
from dradar_operator.controller.errors import RequeueError
from dradar_operator.controller.runtime.event_recorder import EventRecorder
from dradar_operator.controller.runtime.informer_cache import ObjectKey
from dradar_operator.controller.runtime.log_setup import log_context
from dradar_operator.controller.runtime.notifier import Notifier
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.runtime.status_writer import StatusWriter
from dradar_operator.controller.runtime.work_queue import WorkQueue
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.controller.task.evidence import TaskEvidence
from dradar_operator.controller.task.pod_control import PodControl
from dradar_operator.controller.task.pod_manager import PodManager
from dradar_operator.controller.task.policies import NamespacePolicies
from dradar_operator.controller.task.reconciler import TaskReconciler, find_recovery_action
from dradar_operator.controller.task.scope import TaskScope
from dradar_operator.controller.task.start_gate import StartGate
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeClient


class TaskController:
    """A task's reconcile lasts as long as the task runs, so `enqueue` also notifies a reconcile that is in progress."""

    def __init__(
        self,
        *,
        handlers: Mapping[str, CampaignHandler[Any]],
        caches: ResourceCaches,
        kube: KubeClient,
        clock: Clock,
        events: EventRecorder,
        store: EvidenceStore,
        scheduler: SlotScheduler,
        policies: NamespacePolicies,
        pod_control: PodControl,
    ) -> None:
        self._handlers = handlers
        self._caches = caches
        self._kube = kube
        self._clock = clock
        self._events = events
        self._store = store
        self._scheduler = scheduler
        self._policies = policies
        self._pod_control = pod_control
        self._queue: WorkQueue[ObjectKey] = WorkQueue()
        self._notifiers: dict[ObjectKey, Notifier] = {}
        # Tasks whose last reconcile was interrupted, so that the cache may lack its last write.
        self._needs_live_read: set[ObjectKey] = set()

    def start(self) -> None:
        self._queue.start(self._reconcile)

    async def stop(self) -> None:
        await self._queue.close()

    def enqueue(self, task: DRadarTask) -> None:
        """Report that `task`, its Pod or its campaign has changed."""
        key = (task.namespace, task.name)
        if notifier := self._notifiers.get(key):
            notifier.notify_all()
        if task.spec.campaign.kind in self._handlers and self._should_reconcile(task):
            self._queue.enqueue(key)

    def cancel(self, task: DRadarTask) -> None:
        """Cancel the reconcile of a task that no longer exists."""
        key = (task.namespace, task.name)
        self._queue.cancel(key)
        self._needs_live_read.discard(key)

    def build_reconciler(self, task: DRadarTask, changed: Notifier) -> TaskReconciler:
        """Construct the objects that live for one reconcile of `task`."""
        handler, tasks, kube, clock = (
            self._handlers[task.spec.campaign.kind],
            self._caches.tasks,
            self._kube,
            self._clock,
        )
        policy = handler.task_policy
        status_writer = StatusWriter(task, tasks, kube, self._events, emits_normal_events=policy.emits_normal_events)
        scope = TaskScope(status_writer, self._caches, clock, policy, changed)
        evidence = TaskEvidence(self._store, task)
        start_gate = StartGate(scope, self._scheduler, self._policies, clock)
        return TaskReconciler(
            scope=scope,
            evidence=evidence,
            start_gate=start_gate,
            pod_manager=PodManager(scope, evidence, start_gate, self._pod_control, clock),
            handler=handler,
            task_cache=tasks,
            kube=kube,
            clock=clock,
        )

    async def _reconcile(self, key: ObjectKey) -> float | None:
        tasks = self._caches.tasks
        task = await tasks.fetch(self._kube, *key) if key in self._needs_live_read else tasks.get(*key)
        if task is None or not self._should_reconcile(task):
            return None
        log_context.set({"namespace": task.namespace, "task": task.name, "executionId": task.spec.execution_id})
        self._needs_live_read.add(key)
        self._notifiers[key] = notifier = Notifier()
        try:
            requeue_seconds = await self.build_reconciler(task, notifier).reconcile()
        except RequeueError:
            return 0
        finally:
            if self._notifiers.get(key) is notifier:
                del self._notifiers[key]
        self._needs_live_read.discard(key)
        return requeue_seconds

    def _should_reconcile(self, task: DRadarTask) -> bool:
        pod = self._caches.pods.get(task.namespace, task.name)
        return (
            not task.is_finalized
            or task.status.get_true_condition(ConditionType.BLOCKED) is not None
            or (pod is not None and (not pod.is_deleting or task.status.pod_kept_until is not None))
            or find_recovery_action(task) is not None
        )
