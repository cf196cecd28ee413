"""Allocates agent slots fairly, within each campaign's concurrency and the admin's quotas."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import ConditionDetail
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.runtime.resource_caches import ResourceCaches
from dradar_operator.controller.scheduler.quotas import AgentQuotas
from dradar_operator.controller.scheduler.throttle import ConcurrencyThrottle


@dataclass(eq=False)
class _SlotRequest:
    task: DRadarTask
    granted: asyncio.Event


class SlotScheduler:
    """A fair-share scheduler over two levels of share groups: namespaces, and the campaigns in them.

    A task holds a slot from its start gate until its agent ends. Both are in its status, so the counts survive a
    restart. Only a grant whose gate is not yet written exists in memory alone, and the task then requests it again.
    """

    def __init__(self, caches: ResourceCaches) -> None:
        self.quotas = AgentQuotas()
        self._caches = caches
        # By campaign UID.
        self._requests: dict[str, list[_SlotRequest]] = {}
        self._throttles: dict[str, ConcurrencyThrottle] = {}
        # Task UIDs.
        self._granted_uids: set[str] = set()
        self._holder_uids: set[str] = set()
        # By share group. Of two groups with equal usage the least recently granted wins, which gives round-robin.
        self._used_slots: Counter[str] = Counter()
        self._last_grant_numbers: dict[str, int] = {}
        self._grant_numbers = itertools.count(1)

    @contextlib.contextmanager
    def request_slot(self, task: DRadarTask) -> Iterator[asyncio.Event]:
        """Yield an event that is set when a slot is granted. Exiting releases it, unless the gate is written."""
        campaign_uid, request = task.spec.campaign.uid, _SlotRequest(task, asyncio.Event())
        self._requests.setdefault(campaign_uid, []).append(request)
        self.schedule()
        try:
            yield request.granted
        finally:
            self._requests[campaign_uid].remove(request)
            self._granted_uids.discard(task.uid)
            if not self._requests[campaign_uid]:
                del self._requests[campaign_uid]
            campaign = self._caches.get_owner(task)
            is_running = campaign is not None and task.spec.number in self._caches.get_task_index(campaign).running
            self.observe_task(task, is_running=is_running)
            self.schedule()

    def observe_task(self, task: DRadarTask, *, is_running: bool) -> None:
        """Update the slot counts. Call it on every change of a task."""
        holds_slot = is_running or task.uid in self._granted_uids
        if holds_slot == (task.uid in self._holder_uids):
            return
        if holds_slot:
            self._holder_uids.add(task.uid)
            self._used_slots += Counter(_get_share_groups(task))
        else:
            self._holder_uids.remove(task.uid)
            self._used_slots -= Counter(_get_share_groups(task))

    def remove_campaign(self, campaign: Campaign) -> None:
        self._last_grant_numbers.pop(campaign.uid, None)
        self._throttles.pop(campaign.uid, None)

    def throttle_campaign(self, campaign: Campaign, now: datetime) -> None:
        """Reduce the campaign's slots, because its model provider has rate-limited a request."""
        self._throttles.setdefault(campaign.uid, ConcurrencyThrottle()).decrease(self._used_slots[campaign.uid], now)

    def relax_throttle(self, campaign: Campaign, now: datetime) -> float | None:
        """Increase a throttled campaign's slots. Return the seconds until the next increase, or None if unthrottled."""
        if (throttle := self._throttles.get(campaign.uid)) is None:
            return None
        delay_seconds = throttle.increase(campaign.spec.concurrency, now)
        if delay_seconds is None:
            del self._throttles[campaign.uid]
        self.schedule()
        return delay_seconds

    def schedule(self) -> None:
        """Grant each free slot to the namespace that uses the fewest, and likewise to a campaign in it."""
        while candidates := [request for uid in self._requests if (request := self._find_grantable_request(uid))]:
            request = min(candidates, key=self._get_sort_key)
            request.granted.set()
            self._granted_uids.add(request.task.uid)
            self.observe_task(request.task, is_running=True)
            for group in _get_share_groups(request.task):
                self._last_grant_numbers[group] = next(self._grant_numbers)

    def get_slot_count(self, campaign: Campaign) -> int:
        """Return how many agents the campaign could be running now, including those that it is running."""
        throttle = self._throttles.get(campaign.uid)
        concurrency = min(campaign.spec.concurrency, throttle.limit) if throttle else campaign.spec.concurrency
        return int(min(concurrency, self._used_slots[campaign.uid] + self._count_free_slots(campaign.namespace)))

    def get_limit_reason(self, campaign: Campaign) -> ConditionDetail | None:
        """Return the throttle or quota that keeps the campaign below its concurrency, if any."""
        namespace, concurrency = campaign.namespace, campaign.spec.concurrency
        if (throttle := self._throttles.get(campaign.uid)) and throttle.limit < concurrency:
            message = f"The provider returns HTTP 429, so concurrency is temporarily limited to {throttle.limit}."
            return ConditionDetail(Reason.THROTTLED, message)
        if self._count_free_slots(namespace) or self._used_slots[campaign.uid] >= concurrency:
            return None
        quota, scope = self.quotas.get_namespace_quota(namespace), "this namespace"
        if self._used_slots[namespace] < quota:
            quota, scope = self.quotas.cluster_quota, "the cluster"
        message = f"The admin allows {quota:g} agents at once in {scope}. Tasks start as slots become free."
        return ConditionDetail(Reason.AGENT_LIMIT, message)

    def _count_free_slots(self, namespace: str) -> float:
        free_in_cluster = self.quotas.cluster_quota - len(self._holder_uids)
        free_in_namespace = self.quotas.get_namespace_quota(namespace) - self._used_slots[namespace]
        return max(0, min(free_in_cluster, free_in_namespace))

    def _find_grantable_request(self, campaign_uid: str) -> _SlotRequest | None:
        """Return the campaign's pending request with the lowest task number, if the campaign may start an agent."""
        requests = self._requests[campaign_uid]
        campaign = self._caches.get_owner(requests[0].task)
        if campaign is None or self._used_slots[campaign_uid] >= self.get_slot_count(campaign):
            return None
        task_index = self._caches.get_task_index(campaign)
        waiting = [request for request in requests if request.task.spec.number in task_index.waiting]
        pending = [request for request in waiting if not request.granted.is_set()]
        is_within_total = len(waiting) - len(pending) < task_index.get_remaining_count(campaign)
        if not is_within_total or task_index.unstored or task_index.get_pause_reason(campaign):
            return None
        return min(pending, key=lambda request: request.task.spec.number, default=None)

    def _get_sort_key(self, request: _SlotRequest) -> list[tuple[int, int]]:
        groups = _get_share_groups(request.task)
        return [(self._used_slots[group], self._last_grant_numbers.get(group, 0)) for group in groups]


def _get_share_groups(task: DRadarTask) -> tuple[str, str]:
    return task.namespace, task.spec.campaign.uid
