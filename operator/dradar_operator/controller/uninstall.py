"""The chart's pre-delete hook. It lets running tasks store their results, and leaves no finalizer behind."""

import contextlib
import logging
from collections.abc import Sequence
from datetime import timedelta

from dradar_operator.api.meta import Resource
from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.conditions import Action, ConditionType
from dradar_operator.api.v1alpha1.task import EVIDENCE_FINALIZER, DRadarTask, Stage
from dradar_operator.concurrency.clock import Clock
from dradar_operator.kube.client import KubeClient, KubeConflictError, KubeError, KubeNotFoundError

logger = logging.getLogger(__name__)

# Shorter than Helm's default hook timeout of five minutes.
DRAIN_TIMEOUT = timedelta(seconds=200)
POLL_INTERVAL_SECONDS = 1

type ListScopes = Sequence[str | None]


async def drain_campaigns(
    kube: KubeClient, clock: Clock, campaign_types: Sequence[type[Campaign]], namespaces: ListScopes
) -> None:
    """Stop every campaign, wait up to DRAIN_TIMEOUT for the results, and remove the remaining task finalizers."""
    for campaign_type in campaign_types:
        for campaign in await _list_resources(kube, campaign_type, namespaces):
            if not campaign.status.get_true_condition(ConditionType.COMPLETE):
                annotations = {Action.STOP.annotation: f"uninstall {clock.now().isoformat()}"}
                with contextlib.suppress(KubeNotFoundError):
                    await kube.patch_metadata(campaign, {"annotations": annotations})

    deadline = clock.now() + DRAIN_TIMEOUT
    while clock.now() < deadline and any(map(_is_undelivered, await _list_unfinalized_tasks(kube, namespaces))):
        await clock.sleep(POLL_INTERVAL_SECONDS)
    while tasks := await _list_unfinalized_tasks(kube, namespaces):
        for task in tasks:
            await _release_task(kube, task)


async def _list_unfinalized_tasks(kube: KubeClient, namespaces: ListScopes) -> list[DRadarTask]:
    tasks = await _list_resources(kube, DRadarTask, namespaces)
    return [task for task in tasks if EVIDENCE_FINALIZER in task.metadata.finalizers]


async def _list_resources[R: Resource](kube: KubeClient, resource_type: type[R], namespaces: ListScopes) -> list[R]:
    resources: list[R] = []
    for namespace in namespaces:
        try:
            resources += await kube.list_all(resource_type, namespace)
        except KubeError as error:
            # The CRD or the namespace may already have been deleted.
            if not error.is_permanent:
                raise
    return resources


async def _release_task(kube: KubeClient, task: DRadarTask) -> None:
    logger.warning("removing the finalizer of task %s/%s at stage %s", task.namespace, task.name, task.status.stage)
    if task.status.has_ended and (retained_pod := await kube.get(Pod, task.namespace, task.name)):
        await kube.delete(retained_pod, grace_seconds=1)
    with contextlib.suppress(KubeConflictError, KubeNotFoundError):
        await kube.set_finalizer(task, EVIDENCE_FINALIZER, present=False)


def _is_undelivered(task: DRadarTask) -> bool:
    return task.status.stage.is_before(Stage.SUBMITTED) and not task.status.has_ended
