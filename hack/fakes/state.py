"""One tenant's settings and faults, and its records of requests, submissions and agents."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

from fakes.canonical import Json
from fakes.imported import ImportedTask
from fakes.libraries import LIBRARIES, TASKS, LibraryTask

GITHUB_ID = 1000001
SCORING_KEY = "fake-scoring-key-7c1f0e52"

Route = Literal[
    "skill",
    "skill_manifest",
    "options",
    "recommendation",
    "helper",
    "mapping",
    "upload",
    "lookup",
    "progress",
    "progress_view",
]


class FakeRadarSettings(BaseModel):
    """The behaviour that a test can configure. README.md describes each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    api_variant: Literal["plain", "angle", "nested"] = "plain"
    progress: bool = False
    new_work_enabled: bool = True
    available: dict[str, int] = {}
    selection: Literal["least_graded", "rotation"] = "least_graded"
    """`least_graded` repeats a task until it is graded. Ties go to the library's first task."""
    grade_counts: dict[str, int] = {}
    """Task ID to the number of grades that it had before any upload to this server."""
    recommend: list[str] = []
    """Task IDs to rotate through, whatever `selection` is."""
    qualified: bool = True
    image: str | None = None
    """The execution image: a key of the catalog's `task_images`, or a reference."""
    image_id: str | None = None
    """The execution image's config digest. It overrides the catalog's `config_digests`."""
    execution_environment: bool = True
    """If false, a recommendation has no such key, and the task's own image runs."""
    accept_missing_execution_evidence: bool = False
    preparation: Json | None = None
    """The value of `runtime.preparation`."""
    recommendation: Json | None = None
    """A recommendation to serve as its library's only task, with this server's helpers and `image`."""
    grading_delay: float = 0
    grading_delays: dict[str, float] = {}
    """Task ID to the `grading_delay` of that task."""
    grading_state: str | None = None
    wrong_key_status: Literal[401, 403] = 401
    lookup_checks_key_first: bool = True
    """If false, a lookup of an execution without an upload gives 404 whatever the scoring key is."""
    broken_skill_digest: bool = False
    broken_helper_digest: bool = False
    extra_field: str | None = None
    extra_placeholder: str | None = None
    hold: bool = False
    command: str | None = None
    refusal: Literal["usage_limit_reached", "unauthorized", "bad_request"] | None = None
    usage_resets_at: int | None = None
    """The Unix time that a `usage_limit_reached` refusal gives as `resets_at`."""

    @field_validator("recommend")
    @classmethod
    def _check_task_ids(cls, task_ids: list[str]) -> list[str]:
        if unknown_ids := set(task_ids) - set(TASKS):
            raise ValueError(f"unknown tasks: {sorted(unknown_ids)}")
        return task_ids

    @field_validator("recommendation")
    @classmethod
    def _check_recommendation(cls, recommendation: Json | None) -> Json | None:
        try:
            if recommendation and ImportedTask.from_recommendation(recommendation).contract["library"] not in LIBRARIES:
                raise ValueError(f"unknown library {recommendation['library']}")
        except KeyError as error:
            raise ValueError(f"the recommendation has no {error}") from None
        return recommendation

    @property
    def tasks(self) -> dict[str, LibraryTask]:
        """Every task, by ID."""
        return {task.id: task for library in LIBRARIES for task in self.list_tasks(library)}

    def list_tasks(self, library: str) -> list[LibraryTask]:
        if self.recommendation and self.recommendation["library"] == library:
            return [ImportedTask.from_recommendation(self.recommendation)]
        return LIBRARIES[library]

    def list_open_tasks(self, library: str) -> list[LibraryTask]:
        return self.list_tasks(library)[: self.available.get(library)]


class RouteFault(BaseModel):
    """A failure to inject into the next `times` requests for `route`."""

    model_config = ConfigDict(extra="forbid")

    route: Route
    action: Literal["status", "drop_before", "drop_after", "stall", "html"] = "status"
    times: int = 1
    skip: int = 0
    """The number of requests to serve normally before the first failure."""
    status: int = 503
    """An `html` fault has status 200 unless this is given."""
    code: str = "temporarily_unavailable"
    retryable: bool | None = None
    """If None, the error is retryable for status 429 and 503."""
    retry_after: int | str | None = None
    body: Json | None = None
    """The response body. If None, it is an error in the API variant's format."""
    seconds: float = 3600
    """The duration of a stall. The request is then served, unless the client has disconnected."""


class FakeRadarError(Exception):
    """An error response to a valid request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.status, self.code, self.message = status, code, message


class ProtocolViolationError(FakeRadarError):
    """An error response to a request that a correct client never sends."""

    route = ""


def check_request(condition: object, code: str, message: str, status: int = 422) -> None:
    """Raise ProtocolViolationError unless `condition` is true."""
    if not condition:
        raise ProtocolViolationError(status, code, message)


@dataclass(frozen=True)
class RecommendedSelection:
    """The task, harness, model and effort of one recommendation."""

    task: Json
    harness: str
    model: str
    effort: str


@dataclass
class Submission:
    submission_id: str
    metadata: Json
    """The metadata as received."""
    fields: Json
    """The metadata's fields by flat name."""
    files: list[str]
    score: float | None
    """None if the agent failed, or if an imported task has no grade yet."""
    received_at: float
    contents: dict[str, bytes] | None = None
    """The bundle's files by name, kept only for an imported task."""

    def get_grading(self, settings: FakeRadarSettings, now: float) -> tuple[str, float | None]:
        """Return the grading state and the score at the Unix time `now`."""
        if forced_state := settings.grading_state:
            return forced_state, self.score if forced_state == "graded" else None
        delay = settings.grading_delays.get(self.fields["task"]["task_id"], settings.grading_delay)
        if now < self.received_at + delay or (self.contents is not None and self.score is None):
            return "queued", None
        return "model_failed" if self.score is None else "graded", self.score


@dataclass
class ProgressRegistration:
    selection: Json
    reports: list[Json] = field(default_factory=list)


@dataclass
class AgentSession:
    session: str
    task: str | None
    """The task ID, or None if the prompt is not exactly a task's statement."""
    model: str
    effort: str | None
    login: str
    """The bearer token, which identifies the run that the agent belongs to."""
    started_at: float = field(default_factory=time.time)
    in_flight: bool = True
    held: bool = False
    released: asyncio.Event = field(default_factory=asyncio.Event, repr=False)


class RadarState:
    def __init__(self) -> None:
        self.agents: list[AgentSession] = []
        self.now: Callable[[], float] = time.time
        """The clock for requests and grades. A test in virtual time replaces it."""
        self._held_changed = asyncio.Event()
        self.reset()

    def reset(self) -> None:
        """Release all agents, restore the default settings, and delete all faults and records."""
        self.release_agents()
        self.settings = FakeRadarSettings()
        self.faults: list[RouteFault] = []
        self.requests: defaultdict[str, list[float]] = defaultdict(list)
        self.request_routes: list[str] = []
        """The route of each request, in arrival order."""
        self.violations: list[ProtocolViolationError] = []
        self.recommended: list[RecommendedSelection] = []
        self.environments: dict[str, Json | None] = {}
        """Task ID to the `execution_environment` that it was last recommended with."""
        self.mappings: dict[str, bytes] = {}
        """Each mapping that a recommendation has named, by digest."""
        self.rotation: defaultdict[str, int] = defaultdict(int)
        self.submissions: dict[str, Submission] = {}
        self.progress: dict[str, ProgressRegistration] = {}
        self.agents = []
        self.peak_in_flight = 0

    def update_settings(self, **changes: object) -> None:
        """Apply `changes` to the settings. Raise ValueError for an unknown or invalid setting."""
        self.settings = FakeRadarSettings.model_validate(self.settings.model_dump() | changes)
        if "recommend" in changes:
            self.rotation.clear()
        if not self.settings.hold:
            self.release_agents()

    def release_agents(self, count: int | None = None, task: str | None = None) -> int:
        """Release up to `count` held agents of `task`, oldest first. Return the number released."""
        agents = [agent for agent in self.agents if agent.held and task in (None, agent.task)][:count]
        for agent in agents:
            self.set_held(agent, held=False)
            agent.released.set()
        return len(agents)

    def set_held(self, agent: AgentSession, *, held: bool) -> None:
        agent.held = held
        self._held_changed.set()
        self._held_changed.clear()

    def count_held_agents(self) -> int:
        return sum(agent.held for agent in self.agents)

    async def wait_for_held_agents(self, count: int) -> None:
        """Return when exactly `count` agents are held."""
        while self.count_held_agents() != count:
            await self._held_changed.wait()

    def take_fault(self, route: str) -> RouteFault | None:
        """Return the fault to inject into this request for `route`, if any, and decrement its counter."""
        for fault in self.faults:
            if fault.route == route and fault.times > 0:
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.times -= 1
                return fault
        return None

    def count_grades(self, task_id: str) -> int:
        """Count the task's grades. An upload that is queued or `model_failed` is not one."""
        return self.settings.grade_counts.get(task_id, 0) + sum(
            submission.get_grading(self.settings, self.now())[0] == "graded"
            for submission in self.submissions.values()
            if submission.fields["task"]["task_id"] == task_id
        )

    def to_json(self) -> Json:
        return {
            "settings": self.settings.model_dump(),
            "requests": self.requests,
            "violations": [
                {"route": error.route, "code": error.code, "message": error.message} for error in self.violations
            ],
            "submissions": [self._describe_submission(submission) for submission in self.submissions.values()],
            "progress": {execution_id: registration.reports for execution_id, registration in self.progress.items()},
            "agents": [
                {key: value for key, value in vars(agent).items() if key != "released"} for agent in self.agents
            ],
            "peak_in_flight": self.peak_in_flight,
        }

    def _describe_submission(self, submission: Submission) -> Json:
        state, score = submission.get_grading(self.settings, self.now())
        return {
            "execution_id": submission.fields["execution_id"],
            "submission_id": submission.submission_id,
            "task_id": submission.fields["task"]["task_id"],
            "metadata": submission.metadata,
            "files": submission.files,
            "state": state,
            "score": score,
        }
