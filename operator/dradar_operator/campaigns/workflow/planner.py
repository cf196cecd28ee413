"""Builds the campaign plan, and detects every spec error that can be detected without a model request."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Mapping, Sequence

from dradar_operator.api.records.campaign_plan import CampaignPlan, PlannedGuidance, PlannedHarness, TaskSplit
from dradar_operator.api.records.results import NOP, ORACLE
from dradar_operator.api.v1alpha1.evaluation import ModelSpec, TrialsCampaign
from dradar_operator.api.v1alpha1.harness import HarnessSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.sources import ContentSource
from dradar_operator.campaigns.trial import blobs
from dradar_operator.campaigns.workflow import egress_policy
from dradar_operator.campaigns.workflow.dataset import Dataset, load_dataset
from dradar_operator.campaigns.workflow.sources import SourceLoader
from dradar_operator.campaigns.workflow.utility_tasks import UtilityTaskRunner
from dradar_operator.controller.errors import InvalidSpecError, RetryableError
from dradar_operator.controller.model_credentials import read_api_key
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE, Guidance, InvalidGuidanceError
from dradar_operator.kube.client import KubeClient
from dradar_operator.report.names import summarize_names


class CampaignPlanner:
    """Pins the tasks, harnesses, guidance and images of one campaign."""

    def __init__(
        self,
        campaign: TrialsCampaign,
        evidence: EvidenceStore,
        utility_tasks: UtilityTaskRunner,
        kube: KubeClient,
        get_harness: Callable[[str], Awaitable[HarnessSpec]],
    ) -> None:
        self._campaign = campaign
        self._evidence = evidence
        self._utility_tasks = utility_tasks
        self._kube = kube
        self._get_harness = get_harness
        self._source_loader = SourceLoader(evidence, utility_tasks)

    async def validate_models(self, models: Sequence[ModelSpec]) -> None:
        """Raise RetryableError if a model lacks required prices or a readable API key."""
        for model in models:
            if model.prices is None and (self._campaign.spending_cap is not None or not model.unpriced):
                alternative = (
                    "remove spendingCapUsd" if model.unpriced else "set `unpriced: true` to leave its cost unknown"
                )
                raise RetryableError(
                    Reason.PRICES_MISSING, f"Model {model.name} has no prices. Set `prices`, or {alternative}."
                )
        for model in models:
            await read_api_key(self._kube, self._campaign.namespace, model.secret)

    async def build_plan(
        self,
        harness_names: Sequence[str],
        guidance_sources: Mapping[str, ContentSource | None],
        select_tasks: Callable[[Dataset], TaskSplit] | None = None,
    ) -> CampaignPlan:
        """Return the plan. A guidance source of None is the empty guidance; without `select_tasks` all tasks are used.

        Raise InvalidSpecError or RetryableError if an input is unusable.
        """
        egress_policy.validate_egress(self._campaign.spec.egress)
        plan = CampaignPlan(tasks=[], harnesses={}, images={})
        plan.harnesses = {name: await self._pin_harness(name) for name in harness_names if name not in (ORACLE, NOP)}
        plan.guidance = {name: await self._pin_guidance(source) for name, source in guidance_sources.items()}
        dataset = await load_dataset(self._source_loader, self._campaign.spec.tasks, self._evidence)
        plan.tasks, plan.notes = dataset.tasks, list(dataset.rho_inputs.notes if dataset.rho_inputs else ())
        if select_tasks:
            plan.selection = select_tasks(dataset)
            selected_names = {*plan.selection.pool, *plan.selection.held_out}
            plan.tasks = [task for task in plan.tasks if task.name in selected_names]
        if ORACLE in harness_names and (unsolved_names := [task.name for task in plan.tasks if not task.solution]):
            message = (
                f"The oracle has no solution/solve.sh for {summarize_names(unsolved_names)}. Use spec.tasks.exclude."
            )
            raise InvalidSpecError(Reason.TASKS_UNUSABLE, message)
        tags = {image for task in plan.tasks for image in task.images if "@" not in image}
        # A single tag needs no lookup, because the first Pod pins it just as early.
        if len(tags) > 1:
            plan.images = await self._utility_tasks.resolve_tags(sorted(tags))
        return plan

    async def _pin_guidance(self, source: ContentSource | None) -> PlannedGuidance:
        if source is None:
            return await store_guidance(self._evidence, EMPTY_GUIDANCE)
        try:
            with await self._source_loader.open_archive(source) as archive:
                return await store_guidance(self._evidence, await asyncio.to_thread(Guidance.from_tar, archive))
        except InvalidGuidanceError as error:
            raise InvalidSpecError(Reason.SOURCE_UNUSABLE, str(error)) from None

    async def _pin_harness(self, name: str) -> PlannedHarness:
        spec = await self._get_harness(name)
        if spec.gateway is None:
            raise RetryableError(
                Reason.UNFIT_HARNESS, f"DRadarHarness {name} has no `gateway`, so its CLI cannot reach the model."
            )
        egress_policy.normalize_hosts(spec.install_hosts, f"installHosts of DRadarHarness {name}")
        if spec.source is None:
            return PlannedHarness(spec=spec)
        path = await self._utility_tasks.fetch_git_source(spec.source)
        return PlannedHarness(spec=spec, source=await blobs.hash_stored_file(self._evidence, path))


async def store_guidance(evidence: EvidenceStore, guidance: Guidance) -> PlannedGuidance:
    """Store `guidance` under its ID, for `guidance export`, and under its digest, for Pods.

    Pods need the second copy because the ID does not cover file modes.
    """
    archive = guidance.to_tar()
    await evidence.write(layout.get_guidance_path(guidance.id), archive)
    return PlannedGuidance(id=guidance.id, blob=await blobs.store_blob(evidence, io.BytesIO(archive)))
