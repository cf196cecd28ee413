"""Queries DRadar for the `options` and `doctor` commands. Its requests are anonymous, and reserve no task."""

from dradar_operator.api.http.discovery import CheckResult, LibraryInfo, RadarOptions
from dradar_operator.campaigns.run.responses.options import OPTIONS_PATH, LibraryAvailability, ServiceOptions
from dradar_operator.campaigns.run.responses.recommendation import Recommendation
from dradar_operator.campaigns.run.selection.preflight import RunPreflight, build_sample_spec, verify_assets
from dradar_operator.campaigns.run.selection.validation import build_recommendation_query
from dradar_operator.campaigns.run.service.assets import AssetLoader
from dradar_operator.campaigns.run.service.client import RadarClient
from dradar_operator.campaigns.run.service.errors import RadarFetchError, build_fetch_error
from dradar_operator.campaigns.run.service.skill import verify_skill
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.settings import RadarSettings
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore, StoreError

_CLI = "codex"


class PublicClient:
    def __init__(self, settings: RadarSettings, clock: Clock, store: EvidenceStore) -> None:
        self._settings = settings
        self._clock = clock
        self._scratch_directory = store / layout.CHECKS_DIRECTORY
        self._client = RadarClient(settings, clock)
        self._options: ServiceOptions | None = None
        self._last_fetch_error: RadarFetchError | None = None

    async def close(self) -> None:
        await self._client.close()

    async def fetch_options(self) -> RadarOptions:
        """Return DRadar's harnesses and libraries, or the problem that prevents reading them."""
        try:
            self._options = options = ServiceOptions(await self._fetch_json("DRadar's options", OPTIONS_PATH))
        except TerminalError as error:
            return RadarOptions(problem=error.detail.message)
        libraries = {name: _build_library_info(library) for name, library in options.libraries.items()}
        return RadarOptions(harnesses=options.harnesses, libraries=libraries)

    async def check_contract(self, library: str) -> CheckResult:
        """Run a run's preflight on a recommendation from `library`, with the options that were last fetched."""
        assert self._options, "the caller found the library in the options"
        try:
            preflight = RunPreflight(build_sample_spec(library), _CLI, self._options, self._settings)
            preflight.check_options()
            url, query = preflight.options.recommendation_url, build_recommendation_query(preflight.spec, _CLI)
            recommendation = Recommendation(await self._fetch_json("a recommendation", url, query))
            preflight.check_recommendation(recommendation)
            skill = await verify_skill(self._client, self._scratch_directory)
            await verify_assets(recommendation, AssetLoader(self._client, self._scratch_directory))
        except TerminalError as error:
            if isinstance(error, RadarFetchError):
                self._last_fetch_error = error
            return CheckResult(passed=False, message=error.detail.message)
        except StoreError:
            return CheckResult(message="DRadar's skill and helper could not be verified without the evidence store.")
        message = f"The skill, helper, calls and documents fit a task of {library}."
        return CheckResult(passed=True, message=f"{message} {skill.warning}" if skill.warning else message)

    async def _fetch_json(self, resource: str, url: str, query: dict[str, str] | None = None) -> bytes:
        """Return the body, or raise RadarFetchError. Until its Retry-After, raise the last error without a request."""
        if not (self._last_fetch_error and self._clock.get_seconds_until(self._last_fetch_error.retry_at)):
            response = await self._client.fetch_from_api(url, query)
            if response.is_json_success:
                return response.content
            hint = "Wait for DRadar, or ask the admin to check dradar.apiUrl and the operator's network."
            self._last_fetch_error = build_fetch_error(resource, response, hint)
        raise self._last_fetch_error.with_traceback(None)


def _build_library_info(library: LibraryAvailability) -> LibraryInfo:
    suffix = "" if library.accepts_new_work else "; DRadar accepts no new work for it"
    return LibraryInfo(
        open=library.has_selectable_tasks and library.accepts_new_work,
        available=library.available_task_count,
        description=library.description + suffix,
    )
