"""The response bodies of the discovery API. Any authenticated user can read them, so they contain no secret."""

from dradar_operator.api.meta import GROUP, Model
from dradar_operator.api.v1alpha1.campaign import ResourceRequirements
from dradar_operator.api.v1alpha1.harness import DRadarHarness

# Any authenticated user can read this ClusterRole. Its SERVICE_ANNOTATION names the operator's Service.
DISCOVERY_ROLE = "dradar-operator-discovery"
SERVICE_ANNOTATION = f"{GROUP}/service"


class HarnessInfo(Model):
    """A built-in harness, and the campaign kinds that can use it."""

    name: str
    cli: str
    runs: bool
    """Whether a DRadarRun can use the harness."""
    trials: bool
    """Whether a DRadarEval or a DRadarEvolution can use the harness."""

    @classmethod
    def from_harness(cls, harness: DRadarHarness) -> HarnessInfo:
        spec = harness.spec
        return cls(name=harness.name, cli=spec.cli, runs=spec.login is not None, trials=spec.gateway is not None)


class OperatorInfo(Model):
    """The operator's version, and the settings that the CLI needs."""

    version: str
    harnesses: list[HarnessInfo]
    toolbox_image: str
    task_resources: ResourceRequirements
    isolates: bool
    """Whether a NetworkPolicy applies to every task Pod."""


class LibraryInfo(Model):
    """The availability of one of DRadar's task libraries."""

    open: bool
    """Whether a run can start on the library now."""
    available: int | None = None
    """The number of available tasks, or None if it is unknown."""
    description: str


class RadarOptions(Model):
    """The harnesses, models, reasoning efforts and libraries that DRadar offers."""

    problem: str | None = None
    """The error message, if the options could not be fetched."""
    harnesses: dict[str, dict[str, list[str]]] = {}
    """The reasoning efforts, keyed by DRadar's name for the CLI and then by model."""
    libraries: dict[str, LibraryInfo] = {}


class CheckResult(Model):
    """The result of a diagnostic check that the operator ran."""

    passed: bool | None = None
    """None if the check was inconclusive."""
    message: str
