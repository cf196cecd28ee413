"""The informer caches of campaigns, tasks and Pods, and the task index of each campaign."""

from collections.abc import Iterator, Mapping
from typing import Any

from dradar_operator.api.meta import TASK_LABEL
from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.controller.campaign.task_index import TaskIndex
from dradar_operator.controller.campaign.task_policy import TaskPolicy
from dradar_operator.controller.runtime.informer_cache import InformerCache


class ResourceCaches:
    """The controller's view of the cluster. Its lookups follow owner UIDs, because a name can be reused."""

    def __init__(self, task_policies: Mapping[type[Campaign], TaskPolicy]) -> None:
        self.campaigns: dict[str, InformerCache[Any]] = {
            resource.get_kind(): InformerCache(resource) for resource in task_policies
        }
        """By kind."""
        self.tasks = InformerCache(DRadarTask, should_serialize=lambda task: task.is_finalized)
        self.pods = InformerCache(Pod, TASK_LABEL)
        self._task_policies = {resource.get_kind(): policy for resource, policy in task_policies.items()}
        self._task_indexes: dict[str, TaskIndex] = {}

    def __iter__(self) -> Iterator[InformerCache[Any]]:
        """Yield the caches with owners last, so that listing in this order never finds a task without its campaign."""
        yield self.pods
        yield self.tasks
        yield from self.campaigns.values()

    def list_campaigns(self) -> list[Campaign]:
        return [campaign for cache in self.campaigns.values() for campaign in cache]

    def get_campaign(self, kind: str, namespace: str, name: str) -> Campaign | None:
        cache = self.campaigns.get(kind)
        return cache.get(namespace, name) if cache else None

    def get_owner(self, task: DRadarTask) -> Campaign | None:
        """Return the campaign that created `task`, or None if it no longer exists."""
        reference = task.spec.campaign
        campaign = self.get_campaign(reference.kind, task.namespace, reference.name)
        return campaign if campaign and campaign.uid == reference.uid else None

    def get_task(self, campaign: Campaign, name: str) -> DRadarTask | None:
        """Return the task `name`, if `campaign` created it."""
        task = self.tasks.get(campaign.namespace, name)
        return task if task and task.spec.campaign.uid == campaign.uid else None

    def get_pod(self, task: DRadarTask) -> Pod | None:
        """Return the Pod that `task` owns."""
        pod = self.pods.get(task.namespace, task.name)
        return pod if pod and any(owner["uid"] == task.uid for owner in pod.metadata.owner_references) else None

    def get_task_index(self, resource: Campaign | DRadarTask) -> TaskIndex:
        """Return the index of a campaign, or of a task's campaign. Create it if necessary."""
        kind, uid = _get_campaign_kind_and_uid(resource)
        if uid not in self._task_indexes:
            self._task_indexes[uid] = TaskIndex(self.get_task_policy(kind))
        return self._task_indexes[uid]

    def remove_task_index(self, resource: Campaign | DRadarTask) -> None:
        _, uid = _get_campaign_kind_and_uid(resource)
        del self._task_indexes[uid]

    def get_task_policy(self, kind: str) -> TaskPolicy:
        """Return the policy of the campaign kind, or the default if the kind is not registered."""
        return self._task_policies.get(kind) or TaskPolicy()


def _get_campaign_kind_and_uid(resource: Campaign | DRadarTask) -> tuple[str, str]:
    if isinstance(resource, DRadarTask):
        return resource.spec.campaign.kind, resource.spec.campaign.uid
    return resource.get_kind(), resource.uid
