"""Client of the operator's discovery API, which needs no campaign and no ticket."""

from dradar_operator.api.http.discovery import (
    DISCOVERY_ROLE,
    SERVICE_ANNOTATION,
    CheckResult,
    HarnessInfo,
    OperatorInfo,
    RadarOptions,
)
from dradar_operator.api.meta import Model
from dradar_operator.api.v1alpha1.harness import DRadarHarness
from dradar_operator.cli.client.evidence import get_proxy_path
from dradar_operator.cli.client.session import NOT_INSTALLED_MESSAGE, ClusterSession
from dradar_operator.cli.errors import CommandError
from dradar_operator.kube.client import KubeError

_NO_DISCOVERY_MESSAGE = f"{NOT_INSTALLED_MESSAGE}, or is older than this command"


class OperatorUnavailableError(CommandError):
    """The operator is installed, but its Service has no ready endpoint."""


class DiscoveryClient:
    def __init__(self, session: ClusterSession, base_path: str) -> None:
        self._session = session
        self._base_path = base_path

    @classmethod
    async def locate_operator(cls, session: ClusterSession) -> DiscoveryClient:
        """Return a client for the Service that the discovery ClusterRole names, or raise CommandError."""
        try:
            role = await session.kube.request_json(
                "GET", f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{DISCOVERY_ROLE}"
            )
        except KubeError as error:
            # The chart also grants the permission to read the role, so a 403 means "not installed" too.
            raise CommandError(_NO_DISCOVERY_MESSAGE) if error.is_permanent else error from None
        if not (base_path := get_proxy_path(role["metadata"].get("annotations", {}).get(SERVICE_ANNOTATION, ""))):
            raise CommandError(_NO_DISCOVERY_MESSAGE)
        return cls(session, base_path)

    async def fetch_operator_info(self) -> OperatorInfo:
        return await self._fetch_route("about", OperatorInfo)

    async def fetch_radar_options(self) -> RadarOptions:
        return await self._fetch_route("offer", RadarOptions)

    async def check_store(self) -> CheckResult:
        return await self._fetch_route("store", CheckResult)

    async def check_contract(self, library: str) -> CheckResult:
        return await self._fetch_route("contract", CheckResult, library=library)

    async def list_harnesses(self) -> list[HarnessInfo]:
        """Return the harnesses sorted by name. One in the user's namespace overrides a built-in one of that name."""
        try:
            namespaced = await self._session.kube.list_all(DRadarHarness, self._session.namespace)
        except KubeError as error:
            if not error.is_permanent:
                raise
            namespaced = []
        built_in = (await self.fetch_operator_info()).harnesses
        harnesses = {harness.name: harness for harness in (*built_in, *map(HarnessInfo.from_harness, namespaced))}
        return [harnesses[name] for name in sorted(harnesses)]

    async def _fetch_route[M: Model](self, route: str, response_type: type[M], **query: str) -> M:
        try:
            body = await self._session.kube.request_json("GET", f"{self._base_path}/{route}", None, **query)
        except KubeError as error:
            if error.status == 404:
                raise CommandError(_NO_DISCOVERY_MESSAGE) from None
            if error.status == 503:
                raise OperatorUnavailableError("the operator is not running") from None
            raise
        return response_type.model_validate(body)


async def fetch_run_options(session: ClusterSession) -> tuple[list[HarnessInfo], RadarOptions]:
    """Return the available harnesses and DRadar's options."""
    client = await DiscoveryClient.locate_operator(session)
    return await client.list_harnesses(), await client.fetch_radar_options()
