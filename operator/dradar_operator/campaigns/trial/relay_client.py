"""The RPC client of the sidecar's relay, which connects a confined Pod to the egress proxy with a token per phase."""

from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import Field

from dradar_operator.api.meta import Model
from dradar_operator.api.records.execution_plan import ExecutionPlan, PhaseEgress
from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.evaluation import ModelSpec
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import DRadarTask
from dradar_operator.api.v1alpha1.trial import TrafficRecord, TrialPhase
from dradar_operator.campaigns.trial.package_indexes import build_index_env
from dradar_operator.concurrency.clock import Clock
from dradar_operator.controller.errors import RetryableError
from dradar_operator.controller.sandbox.client import Sandbox
from dradar_operator.controller.settings import PROXY_PORT, OperatorSettings
from dradar_operator.controller.task.pod_builder import get_deadline_seconds
from dradar_operator.protocol.egress import tokens
from dradar_operator.protocol.egress.policy import EgressPolicy, IndexRule
from dradar_operator.protocol.messages import EgressRequest, GatewayProxy, TrafficRequest
from dradar_operator.protocol.mounts import EGRESS_CA_FILE, TOOLS_DIR
from dradar_operator.protocol.ports import RELAY_PORT

# These bound the size of a task's status, however many hosts its agent contacts.
MAX_STATUS_REFUSED_HOSTS = 20
MAX_STATUS_REACHED_HOSTS = 100
_MAX_HOST_CHARACTERS = 255
_LOOPBACK_HOSTS = "127.0.0.1,localhost,::1"


class PhaseTraffic(Model):
    """The relay's complete record of one phase."""

    reached_hosts: list[str] = Field([], alias="reached")
    refused_hosts: list[str] = Field([], alias="refused")
    proxy_failures: int = 0


def build_proxy_policy(egress: PhaseEgress) -> EgressPolicy:
    """Convert a phase's egress rules to the policy that the proxy enforces."""
    indexes = tuple(IndexRule(index.url, index.format) for index in egress.indexes)
    return EgressPolicy(tuple(egress.hosts), indexes, tuple(egress.blocked_packages))


class RelayClient:
    """Configures and queries the relay of one Pod. For an unconfined Pod it sends no requests."""

    def __init__(
        self,
        sandbox: Sandbox,
        task: DRadarTask,
        plan: ExecutionPlan,
        settings: OperatorSettings,
        clock: Clock,
        tls_key: bytes,
    ) -> None:
        self._sandbox = sandbox
        self._task = task
        self._plan = plan
        self._settings = settings
        self._clock = clock
        self._tls_key = tls_key
        self._indexes = [index for egress in plan.egress.values() for index in build_proxy_policy(egress).indexes]
        self._proxy_address = f"{settings.proxy_host}:{PROXY_PORT}"

    @property
    def proxy_env(self) -> dict[str, str]:
        """The task's proxy variables. They exempt loopback, so that no proxy intercepts requests to the gateway."""
        admin_env = {name.lower(): value for name, value in self._settings.task_pods.env.items()}
        if self._plan.is_confined:
            relay_url = f"http://127.0.0.1:{RELAY_PORT}"
            variables = {"http_proxy": relay_url, "https_proxy": relay_url, "no_proxy": _LOOPBACK_HOSTS}
        elif admin_env.keys() & {"http_proxy", "all_proxy"}:
            variables = {"no_proxy": f"{admin_env.get('no_proxy', '')},{_LOOPBACK_HOSTS}".lstrip(",")}
        else:
            return {}
        index_variables = build_index_env(self._indexes, f"{TOOLS_DIR}/{EGRESS_CA_FILE}")
        return variables | {name.upper(): value for name, value in variables.items()} | index_variables

    async def enter_phase(self, phase: TrialPhase) -> None:
        """Apply the egress rules of `phase`. The relay ignores a phase that it has seen, so a replay is safe."""
        if not self._plan.is_confined:
            return
        # All phases intercept the same hosts, because the variables that name the relay's CA do not vary by phase.
        tls_hosts = [urlsplit(index.url).hostname or "" for index in self._indexes if index.url.startswith("https:")]
        token = self._issue_token(build_proxy_policy(self._plan.egress[phase]))
        request: EgressRequest = {
            "op": "egress",
            "phase": phase,
            "proxy": self._proxy_address,
            "pass": token,
            "intercept": tls_hosts,
        }
        await self._sandbox.call(request)

    async def check_proxy(self) -> None:
        """Raise RetryableError if the Pod needs the egress proxy and cannot connect to it."""
        plan = self._plan
        has_traffic = any(egress.has_destinations for egress in plan.egress.values()) or (
            plan.agent and plan.agent.model
        )
        if not (plan.is_confined and has_traffic):
            return
        if not await self._sandbox.can_reach(self._settings.proxy_host, PROXY_PORT):
            message = f"The Pod cannot connect to {self._proxy_address}. Ask the admin to check the egress proxy."
            raise RetryableError(Reason.EGRESS_PROXY_UNREACHABLE, message)

    def build_gateway_proxy(self, model: ModelSpec) -> GatewayProxy | None:
        """Return the gateway's proxy settings. The gateway has its own token: the task's omits the provider."""
        if not self._plan.is_confined:
            return None
        hosts = {urlsplit(url).hostname or "" for url in (model.base_url, model.messages_url) if url}
        return {"address": self._proxy_address, "pass": self._issue_token(EgressPolicy(hosts=tuple(sorted(hosts))))}

    async def read_traffic(self) -> dict[str, PhaseTraffic]:
        """Return the relay's records by phase."""
        records = (await self._sandbox.call(TrafficRequest(op="traffic")))[0] if self._plan.is_confined else {}
        return {phase: PhaseTraffic.model_validate(record) for phase, record in records.items()}

    def summarize_traffic(self, traffic: dict[str, PhaseTraffic]) -> dict[str, TrafficRecord]:
        """Return bounded summaries for the task's status, omitting phases with nothing to report."""
        max_reached_hosts = MAX_STATUS_REACHED_HOSTS if self._plan.audit else 0
        summaries = {
            phase: TrafficRecord(
                refused=_truncate_hosts(record.refused_hosts, MAX_STATUS_REFUSED_HOSTS),
                reached=_truncate_hosts(record.reached_hosts, max_reached_hosts),
                proxy_unreachable=bool(record.proxy_failures and self._plan.egress[TrialPhase(phase)].has_destinations)
                or None,
            )
            for phase, record in traffic.items()
        }
        return {phase: summary for phase, summary in summaries.items() if summary != TrafficRecord()}

    def _issue_token(self, policy: EgressPolicy) -> str:
        lifetime = timedelta(seconds=get_deadline_seconds(self._task, 0, self._settings.task_pods))
        return tokens.issue_token(
            tokens.derive_signing_key(self._tls_key), policy, (self._clock.now() + lifetime).timestamp()
        )


def _truncate_hosts(hosts: list[str], max_count: int) -> list[str]:
    return [sanitize_line(host, _MAX_HOST_CHARACTERS) for host in hosts[:max_count]]
