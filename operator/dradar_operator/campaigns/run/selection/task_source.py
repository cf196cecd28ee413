"""Creates a run's next task from a recommendation that has passed the preflight."""

import uuid

from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.harness import HarnessSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.run import DRadarRun
from dradar_operator.api.v1alpha1.task import RadarTaskSpec, TaskSpec
from dradar_operator.campaigns.run.contract.radar_contract import RadarContract
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.campaigns.run.run_secrets import RunSecrets
from dradar_operator.campaigns.run.selection.history import MAX_CONSECUTIVE_UNSTARTED, RunHistory
from dradar_operator.campaigns.run.selection.preflight import RunPreflight, convert_validation_errors, verify_assets
from dradar_operator.campaigns.run.selection.search import RecommendationSearch
from dradar_operator.campaigns.run.selection.validation import build_recommendation_query
from dradar_operator.campaigns.run.service.assets import AssetLoader
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.errors import RadarFetchError
from dradar_operator.campaigns.run.service.options_cache import OptionsCache
from dradar_operator.campaigns.run.service.skill import verify_skill
from dradar_operator.campaigns.run.task_inputs import FrozenInputs
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.campaign.scope import CampaignScope
from dradar_operator.controller.errors import RetryableError, TerminalError
from dradar_operator.controller.runtime.event_recorder import EventRecorder
from dradar_operator.controller.sandbox.agent import find_harness
from dradar_operator.controller.settings import OperatorSettings
from dradar_operator.kube.client import KubeClient


class TaskSource:
    def __init__(
        self,
        *,
        settings: OperatorSettings,
        kube: KubeClient,
        clock: Clock,
        events: EventRecorder,
        client: RadarClient,
        secrets: RunSecrets,
        options_cache: OptionsCache,
    ) -> None:
        self._settings = settings
        self._kube = kube
        self._clock = clock
        self._events = events
        self._client = client
        self._secrets = secrets
        self._options_cache = options_cache

    async def create_next_task(self, scope: CampaignScope[DRadarRun]) -> float | None:
        """Send at most one recommendation request, and create a task unless the recommendation is a repeat.

        Return the seconds until the next call, or None to wait for a change of the run or its tasks.
        """
        run = scope.campaign
        history = RunHistory(run, scope.task_index, self._clock.now())
        search = RecommendationSearch(scope, history, self._client, self._clock)
        harness = await self._get_harness(run)
        await self._secrets.read_agent_login(run, run.spec.time_limit_seconds)
        if len(unstarted_tasks := history.list_consecutive_unstarted()) >= MAX_CONSECUTIVE_UNSTARTED:
            # A task that is still preparing may start, which would end the sequence.
            if scope.task_index.waiting:
                return None
            raise TerminalError(
                Reason.TOO_MANY_UNSTARTED_TASKS,
                f"{len(unstarted_tasks)} tasks in a row halted before their agent started; "
                f"see {unstarted_tasks[-1].name}.",
            )
        try:
            return await self._advance_search(scope, search, harness)
        except RadarFetchError as error:
            search.budget.not_before = error.retry_at or search.budget.not_before
            raise

    async def _get_harness(self, run: DRadarRun) -> HarnessSpec:
        harness = await find_harness(self._kube, self._settings.namespace, run.namespace, run.spec.harness)
        if harness.login is None:
            message = f"DRadarHarness {run.spec.harness} has no `login`, which a DRadarRun requires."
            raise RetryableError(Reason.UNFIT_HARNESS, message)
        return harness

    async def _advance_search(
        self, scope: CampaignScope[DRadarRun], search: RecommendationSearch, harness: HarnessSpec
    ) -> float | None:
        recommendation = await search.load_last_recommendation()
        if recommendation is None or await search.is_repeat(recommendation):
            if (delay_seconds := search.schedule_request(recommendation)) != 0:
                return delay_seconds
            recommendation = None
        run = scope.campaign
        await self._verify_skill_once(scope)
        options = await self._options_cache.get_options(run.uid, scope.evidence)
        preflight = RunPreflight(run.spec, harness.cli, options, self._settings.dradar)
        library = preflight.check_options()
        run.status.library = sanitize_line(library.description, 500)
        run.status.available_tasks = library.available_task_count
        if recommendation is None:
            query = build_recommendation_query(run.spec, harness.cli)
            recommendation = await search.request_recommendation(options.recommendation_url, query)
        if await search.is_repeat(recommendation):
            return search.schedule_request(recommendation)
        scope.blocked_reason = None
        await self._create_task(scope, preflight, harness, recommendation)
        return 0

    async def _verify_skill_once(self, scope: CampaignScope[DRadarRun]) -> None:
        run = scope.campaign
        if run.status.skill is None:
            run.status.skill = skill = await verify_skill(self._client, scope.evidence)
            if skill.warning:
                self._events.emit(run, "SkillChanged", skill.warning, warning=True)

    async def _create_task(
        self,
        scope: CampaignScope[DRadarRun],
        preflight: RunPreflight,
        harness: HarnessSpec,
        recommendation: Recommendation,
    ) -> None:
        environment = preflight.check_recommendation(recommendation, harness.toolkit_image)
        await verify_assets(recommendation, AssetLoader(self._client, scope.evidence))
        with convert_validation_errors():
            spec = TaskSpec(
                campaign=scope.reference,
                number=scope.next_number,
                execution_id=uuid.uuid4().hex,
                title=sanitize_line(recommendation.task_id, 200),
                model=recommendation.model,
                effort=recommendation.effort,
                time_limit_seconds=scope.campaign.spec.time_limit_seconds,
                environment=environment,
                radar=RadarTaskSpec(fingerprint=recommendation.fingerprint, request_id=uuid.uuid4().hex),
            )
        inputs = FrozenInputs(harness, RadarContract(preflight.options, recommendation, self._settings.dradar))
        await inputs.save(scope.next_evidence, spec.execution_id)
        await scope.create_task(spec)
