"""Routes each change in the informer caches to the task indexes, the scheduler and the two controllers."""

from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.campaign.controller import CampaignController
from dradar_operator.controller.runtime.metrics import Metrics
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.sandbox.connections import SidecarRegistry
from dradar_operator.controller.scheduler.slots import SlotScheduler
from dradar_operator.controller.task.controller import TaskController


class Manager:
    """Subscribes to the caches on construction. Nothing is reconciled until `start`."""

    def __init__(
        self,
        *,
        caches: ResourceCaches,
        campaign_controller: CampaignController,
        task_controller: TaskController,
        scheduler: SlotScheduler,
        sidecars: SidecarRegistry,
        metrics: Metrics,
    ) -> None:
        self._caches = caches
        self._campaign_controller = campaign_controller
        self._task_controller = task_controller
        self._scheduler = scheduler
        self._sidecars = sidecars
        self._metrics = metrics
        caches.pods.on_change = self._handle_pod_change
        caches.tasks.on_change = self._handle_task_change
        for cache in caches.campaigns.values():
            cache.on_change = self._handle_campaign_change

    def start(self) -> None:
        """Start both controllers. Call it after the initial list, so that no decision is based on a partial cache."""
        self._task_controller.start()
        self._campaign_controller.start()

    async def close(self) -> None:
        for cache in self._caches:
            cache.on_change = None
        await self._campaign_controller.stop()
        await self._task_controller.stop()
        await self._campaign_controller.close_handlers()

    def _handle_campaign_change(self, old: Campaign | None, new: Campaign | None) -> None:
        campaign = new or old
        assert campaign
        task_index = self._caches.get_task_index(campaign)
        self._metrics.observe_campaign(old, new)
        if new is None:
            self._scheduler.remove_campaign(campaign)
            self._campaign_controller.cleanup(campaign)
            if not task_index.numbers:
                self._caches.remove_task_index(campaign)
        self._campaign_controller.enqueue(campaign)
        if not (old and new) or _get_task_inputs(old) != _get_task_inputs(new):
            self._scheduler.schedule()
            for task in (task_index.waiting | task_index.running).values():
                self._task_controller.enqueue(task)

    def _handle_task_change(self, old: DRadarTask | None, new: DRadarTask | None) -> None:
        task = new or old
        assert task
        task_index = self._caches.get_task_index(task)
        if new:
            task_index.put(task)
            self._task_controller.enqueue(task)
        else:
            task_index.remove(task)
            self._task_controller.cancel(task)
        self._metrics.observe_task(old, new)
        self._scheduler.observe_task(task, is_running=task.spec.number in task_index.running)
        self._scheduler.schedule()
        if campaign := self._caches.get_owner(task):
            self._campaign_controller.enqueue(campaign)
            # The start or end of one task can make the last waiting tasks surplus.
            if len(task_index.waiting) > task_index.get_remaining_count(campaign):
                for waiting_task in task_index.waiting.values():
                    self._task_controller.enqueue(waiting_task)
        elif not task_index.numbers:
            self._caches.remove_task_index(task)

    def _handle_pod_change(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        assert pod
        if new is None:
            self._sidecars.disconnect(pod.uid)
        if task := self._caches.tasks.get(pod.namespace, pod.name):
            self._task_controller.enqueue(task)


def _get_task_inputs(campaign: Campaign) -> object:
    """Return the parts of `campaign` that its tasks react to. Its counts change far more often, and are left out."""
    status = campaign.status
    halted = next((condition for condition in status.conditions if condition.type == ConditionType.HALTED), None)
    is_at_spending_cap = campaign.spending_cap is not None and (status.spent_usd or 0) >= campaign.spending_cap
    pause_fields = (status.halt_blocks_tasks, status.resumed_at, status.paused_until, status.last_limit_reset_at)
    return campaign.metadata.generation, campaign.is_deleting, pause_fields, halted, is_at_spending_cap
