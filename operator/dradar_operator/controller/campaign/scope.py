"""The state of one campaign reconcile: a mutable copy of the campaign, task creation and the status write."""

from collections.abc import Callable
from datetime import timedelta

from dradar_operator.api.meta import CAMPAIGN_LABEL, ObjectMeta
from dradar_operator.api.v1alpha1.campaign import Campaign, EvidenceLocation
from dradar_operator.api.v1alpha1.conditions import ConditionDetail, ConditionType
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import EVIDENCE_FINALIZER, DRadarTask, TaskSpec
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.reference import build_campaign_ref
from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.runtime.informer_cache import InformerCache
from dradar_operator.controller.runtime.status_writer import StatusWriter
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.kube.client import KubeClient, KubeConflictError, KubeError

COUNT_WRITE_INTERVAL = timedelta(seconds=2)


class CampaignScope[C: Campaign]:
    """A handler may modify `campaign.status`. It is written when the reconcile ends, or earlier by `save_status`."""

    def __init__(
        self,
        status_writer: StatusWriter[C],
        *,
        task_index: TaskIndex,
        task_cache: InformerCache[DRadarTask],
        evidence: EvidenceStore,
        evidence_service: str,
        kube: KubeClient,
        clock: Clock,
        scheduler: SlotScheduler,
        get_completion: Callable[[C, TaskIndex], ConditionDetail | None],
    ) -> None:
        self.campaign: C = status_writer.copy_resource()
        self.reference = build_campaign_ref(self.campaign)
        self.task_index = task_index
        self.evidence = evidence
        self.blocked_reason: ConditionDetail | None = None
        """Set by the handler. It takes precedence over every other cause of the Blocked condition."""
        self._status_writer = status_writer
        self._task_cache = task_cache
        self._evidence_service = evidence_service
        self._kube = kube
        self._clock = clock
        self._scheduler = scheduler
        self._get_completion = get_completion
        self.advance_task_number()

    @property
    def slot_count(self) -> int:
        """How many agents the campaign could be running now."""
        return self._scheduler.get_slot_count(self.campaign)

    @property
    def is_paused(self) -> bool:
        """Whether no agent of the campaign may start now."""
        return self.task_index.get_pause_reason(self.campaign) is not None

    @property
    def can_create_agent_task(self) -> bool:
        """Whether the campaign needs another task that will request a slot."""
        if self.campaign.status.get_true_condition(ConditionType.HALTED) or self.is_paused:
            return False
        return self.task_index.should_create_task(self.campaign, self.slot_count)

    @property
    def next_name(self) -> str:
        return self.campaign.get_task_name(self.next_number)

    @property
    def next_evidence(self) -> EvidenceStore:
        return self.evidence / layout.get_task_path(self.next_name)

    def advance_task_number(self) -> None:
        """Set `next_number` to the first unused task number. Call it between two calls of `create_task`."""
        self.next_number = self.task_index.get_created_count(self.campaign) + 1

    async def create_task(self, spec: TaskSpec) -> None:
        """Create the task `next_name`. The name is deterministic, so a retry after a crash creates no duplicate."""
        campaign = self.campaign
        metadata = ObjectMeta(
            name=self.next_name,
            namespace=campaign.namespace,
            labels={CAMPAIGN_LABEL: campaign.name},
            finalizers=[EVIDENCE_FINALIZER],
            owner_references=[campaign.to_owner_reference()],
        )
        body = DRadarTask(metadata=metadata, spec=spec).to_json()
        try:
            self._task_cache.put(await self._kube.create(DRadarTask, body))
        except KubeConflictError:
            existing = await self._task_cache.fetch(self._kube, campaign.namespace, self.next_name)
            if existing and existing.spec.campaign.uid != campaign.uid:
                message = f"Task {self.next_name} belongs to another campaign. Delete it, or wait for its deletion."
                raise RetryableError(Reason.NAME_TAKEN, message) from None
        except KubeError as error:
            if not error.is_permanent:
                raise
            raise RetryableError(Reason.TASK_REFUSED, f"The API server rejected the task: {error}") from error

    async def save_status(self) -> None:
        """Write the status now. Call it before an external request that the status must account for."""
        self._update_derived_status()
        await self._write_status()

    async def flush_status(self) -> float | None:
        """Write the status. If only deferrable fields changed soon after a write, return a delay in seconds instead."""
        self._update_derived_status()
        status, stored = self.campaign.status, self._status_writer.resource.status
        changed_fields = {field for field, value in status if value != getattr(stored, field)}
        is_deferrable = changed_fields and changed_fields <= status.deferrable_fields
        if is_deferrable and (delay_seconds := self._clock.get_seconds_until(self.task_index.next_count_write_at)):
            return delay_seconds
        await self._write_status()
        return None

    async def _write_status(self) -> None:
        def copy_status(stored: C) -> None:
            stored.status = self.campaign.status.model_copy(deep=True)

        if self.campaign.status != self._status_writer.resource.status:
            self.task_index.next_count_write_at = self._clock.now() + COUNT_WRITE_INTERVAL
            await self._status_writer.write(copy_status)

    def _update_derived_status(self) -> None:
        campaign, status, now = self.campaign, self.campaign.status, self._clock.now()
        self.task_index.update_counts(campaign)
        status.evidence = EvidenceLocation(path=self.evidence.path, service=self._evidence_service)
        completion = self._get_completion(campaign, self.task_index)
        status.set_condition(ConditionType.BLOCKED, self._get_blocked_reason(is_complete=completion is not None), now)
        status.set_condition(ConditionType.COMPLETE, completion, now)
        status.observed_generation = campaign.metadata.generation
        for condition in status.conditions:
            if condition.type != ConditionType.HALTED:
                condition.observed_generation = campaign.metadata.generation
        status.state = self._summarize_state()

    def _summarize_state(self) -> str:
        status = self.campaign.status
        if status.get_true_condition(ConditionType.COMPLETE):
            return "Complete"
        for condition_type in (ConditionType.HALTED, ConditionType.BLOCKED):
            if condition := status.get_true_condition(condition_type):
                return f"{condition_type}:{condition.reason}"
        return "Suspended" if self.is_paused else "Active"

    def _get_blocked_reason(self, *, is_complete: bool) -> ConditionDetail | None:
        budget_reason = None if is_complete else self._get_budget_reason()
        return self.blocked_reason or budget_reason or self._get_blocked_task_reason() or self._get_slot_limit_reason()

    def _get_budget_reason(self) -> ConditionDetail | None:
        campaign, task_index = self.campaign, self.task_index
        return task_index.get_spending_cap_reason(campaign) or task_index.breaker.get_usage_pause(campaign.status)

    def _get_blocked_task_reason(self) -> ConditionDetail | None:
        task_index = self.task_index
        # While every slot is in use, a blocked prefetched Pod delays nothing.
        are_slots_full = len(task_index.running) >= self.slot_count
        for number, task in sorted(task_index.blocked.items()):
            blocked = task.status.get_true_condition(ConditionType.BLOCKED)
            if blocked and not (are_slots_full and number in task_index.waiting):
                return ConditionDetail(blocked.reason, f"{task.name}: {blocked.message}")
        return None

    def _get_slot_limit_reason(self) -> ConditionDetail | None:
        needs_slot = self.task_index.waiting and not self.is_paused
        return self._scheduler.get_limit_reason(self.campaign) if needs_slot else None
