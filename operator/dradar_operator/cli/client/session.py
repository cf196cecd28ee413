"""The user's connection to the cluster, and lookup of resources by name."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from dradar_operator.api.meta import API_VERSION, CAMPAIGN_LABEL, Resource
from dradar_operator.api.pod import Pod
from dradar_operator.api.v1alpha1.campaign import Campaign
from dradar_operator.api.v1alpha1.kinds import CAMPAIGN_KINDS
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.cli.client.kubeconfig import KubeconfigError, create_api_client
from dradar_operator.cli.errors import CommandError
from dradar_operator.kube.client import KubeClient, KubeError, KubeNotFoundError

NOT_INSTALLED_MESSAGE = "dradar-operator is not installed in this cluster"
VERSION_MISMATCH_MESSAGE = "the cluster's resources are from another release; install that release's `kubectl dradar`"


@dataclass(frozen=True)
class ClusterSession:
    """A Kubernetes client bound to a namespace.

    A lookup by name raises CommandError if the name matches no resource or several. The name may have a kind prefix,
    as printed by `kubectl get -o name`.
    """

    kube: KubeClient
    namespace: str

    async def get_campaign_or_task(self, name: str) -> Campaign | DRadarTask:
        kinds: list[type[Campaign | DRadarTask]] = [*CAMPAIGN_KINDS, DRadarTask]
        return await self._get_unique(kinds, name, "campaign or task")

    async def get_campaign(self, name: str) -> Campaign:
        return await self._get_unique(CAMPAIGN_KINDS, name, "campaign")

    async def get_task(self, name: str) -> DRadarTask:
        return await self._get_unique([DRadarTask], name, "task")

    async def reload_resource[R: Resource](self, resource: R) -> R:
        return await self._get_unique([type(resource)], resource.name, _get_short_kind(type(resource)))

    async def get_owner_campaign(self, task: DRadarTask) -> Campaign:
        """Return the task's campaign. Raise CommandError if it was deleted, even if another has its name."""
        owner = task.spec.campaign
        kind = next((kind for kind in CAMPAIGN_KINDS if kind.get_kind() == owner.kind), None)
        campaign = await self._find_resource(kind, owner.name) if kind else None
        if campaign is None or campaign.uid != owner.uid:
            raise CommandError(
                f"the campaign of task {task.name} was deleted; an admin can read its evidence in the store"
            )
        return campaign

    async def list_campaigns(self, *, all_namespaces: bool = False) -> list[Campaign]:
        namespace = None if all_namespaces else self.namespace
        try:
            lists = await _gather_permitted([self.kube.list_all(kind, namespace) for kind in CAMPAIGN_KINDS])
        except KubeNotFoundError:
            raise CommandError(NOT_INSTALLED_MESSAGE) from None
        return [campaign for campaigns in lists for campaign in campaigns]

    async def list_tasks(self, campaign: Campaign) -> list[DRadarTask]:
        """Return the campaign's tasks from the API server, sorted by number."""
        tasks = await self.kube.list_all(DRadarTask, self.namespace, f"{CAMPAIGN_LABEL}={campaign.name}")
        owned_tasks = (task for task in tasks if task.spec.campaign.uid == campaign.uid)
        return sorted(owned_tasks, key=lambda task: task.spec.number)

    async def find_pod(self, task: DRadarTask) -> Pod | None:
        """Return the task's Pod, ignoring a Pod of the same name that belongs to an earlier task."""
        pod = await self.kube.get(Pod, self.namespace, task.name)
        return pod if pod and any(owner["uid"] == task.uid for owner in pod.metadata.owner_references) else None

    async def require_api_group(self) -> None:
        """Raise CommandError if the cluster does not serve the operator's API group."""
        try:
            await self.kube.request_json("GET", f"/apis/{API_VERSION}")
        except KubeNotFoundError:
            raise CommandError(NOT_INSTALLED_MESSAGE) from None

    async def _get_unique[R: Resource](self, kinds: Sequence[type[R]], name: str, kind_label: str) -> R:
        results = await _gather_permitted([self._find_resource(kind, name) for kind in kinds])
        matches = [resource for resource in results if resource]
        if len(matches) > 1:
            choices = " or ".join(f"{_get_short_kind(type(match))}/{match.name}" for match in matches)
            raise CommandError(f"the name {name} is ambiguous: use {choices}")
        if not matches:
            await self.require_api_group()
            raise CommandError(
                f"there is no {kind_label} {name} in namespace {self.namespace}; see `kubectl get dradar`"
            )
        return matches[0]

    async def _find_resource[R: Resource](self, kind: type[R], reference: str) -> R | None:
        prefix, _, name = reference.strip().lower().rpartition("/")
        valid_prefixes = ("", kind.get_kind().lower(), kind.plural, kind.short_name, _get_short_kind(kind))
        if prefix.partition(".")[0] not in valid_prefixes or not re.fullmatch(r"[a-z0-9][-a-z0-9.]*", name):
            return None
        return await self.kube.get(kind, self.namespace, name)


def _get_short_kind(kind: type[Resource]) -> str:
    return kind.get_kind().lower().removeprefix("dradar")


async def _gather_permitted[T](requests: Sequence[Awaitable[T]]) -> list[T]:
    """Await all `requests`, ignoring rejections if any returns a value. A user may have access to only one kind."""
    outcomes = await asyncio.gather(*requests, return_exceptions=True)
    results = [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
    has_value = any(result is not None for result in results)
    for outcome in outcomes:
        is_ignored = has_value and isinstance(outcome, KubeError) and outcome.is_permanent
        if isinstance(outcome, BaseException) and not is_ignored:
            raise outcome
    return results


def run_in_session[T](
    operation: Callable[[ClusterSession], Awaitable[T]],
    namespace: str | None,
    context: str | None,
    kubeconfig: Path | None,
) -> T:
    """Run `operation` in a new event loop. Convert kubeconfig, API and schema errors to CommandError."""

    async def connect_and_run() -> T:
        client, context_namespace = await create_api_client(kubeconfig, context)
        async with client:
            selected_namespace = namespace or context_namespace
            if not re.fullmatch(r"[a-z0-9][-a-z0-9]*", selected_namespace):
                raise CommandError(f"a namespace may contain only a-z, 0-9 and '-', got {selected_namespace!r}")
            return await operation(ClusterSession(KubeClient(client), selected_namespace))

    try:
        return asyncio.run(connect_and_run())
    except ValidationError:
        raise CommandError(VERSION_MISMATCH_MESSAGE) from None
    except (KubeconfigError, KubeError) as error:
        raise CommandError(str(error)) from None
