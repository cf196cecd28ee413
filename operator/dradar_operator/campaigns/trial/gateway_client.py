"""The RPC client of the sidecar's model gateway, and the harness settings that point a CLI at the gateway."""

import asyncio
from collections.abc import Callable
from typing import NoReturn

from pydantic import Field

from dradar_operator.api.meta import Json, Model
from dradar_operator.api.records.execution_plan import AgentPlan
from dradar_operator.api.v1alpha1.evaluation import ModelSpec
from dradar_operator.api.v1alpha1.harness import BudgetRejection, HarnessSpec
from dradar_operator.api.v1alpha1.usage import Usage
from dradar_operator.controller.model_credentials import read_api_key
from dradar_operator.controller.sandbox.agent import fill_placeholders
from dradar_operator.controller.sandbox.client import OutputFile, Sandbox
from dradar_operator.evidence.layout import AGENT_JOB
from dradar_operator.kube.client import KubeClient
from dradar_operator.protocol.messages import (
    GatewayConfig,
    GatewayProxy,
    GatewayRequest,
    MeterRequest,
    ThrottledRequest,
)
from dradar_operator.protocol.ports import GATEWAY_PORT

GATEWAY_URL = f"http://127.0.0.1:{GATEWAY_PORT}"
PLACEHOLDER_API_KEY = "sk-dradar-gateway-holds-the-real-key"
_EFFORT_ARGS_PLACEHOLDER = "{effortArgs}"


class ProviderErrorResponse(Model):
    """An error response from the provider. `status` is None if there was no response."""

    status: int | None = None
    type: str = ""
    message: str = ""


class UsageReport(Model):
    """The gateway's response to a `meter` request."""

    usage: Usage
    last_failure: ProviderErrorResponse | None = Field(None, alias="last")
    """Set if the last request failed."""
    files: list[OutputFile] = []


def render_harness(harness: HarnessSpec, model_name: str, effort: str | None) -> HarnessSpec:
    """Return `harness` with its `gateway` section applied. Only {workdir} and {prompt} remain to be substituted."""
    overrides = harness.gateway
    assert overrides, "the planner rejects a harness without a gateway section"
    values = {"gateway": GATEWAY_URL, "key": PLACEHOLDER_API_KEY, "model": model_name, "effort": effort or ""}
    effort_args = overrides.effort_args if effort else []
    args = [
        expanded
        for arg in overrides.args or harness.args
        for expanded in (effort_args if arg == _EFFORT_ARGS_PLACEHOLDER else [arg])
    ]
    fields: Json = {
        "env": {name: fill_placeholders(value, values) for name, value in (harness.env | overrides.env).items()},
        "files": {path: fill_placeholders(text, values) for path, text in (harness.files | overrides.files).items()},
        "args": [fill_placeholders(arg, values) for arg in args],
    }
    if toolkit := overrides.toolkit:
        fields |= {"toolkit_image": toolkit.image, "executable": toolkit.executable, "path": toolkit.path}
        fields["install"] = None
    return harness.model_copy(update=fields)


def has_effort_setting(harness: HarnessSpec) -> bool:
    """Return whether `harness` passes the model's reasoning effort to its CLI."""
    return render_harness(harness, "model", None) != render_harness(harness, "model", "high")


class GatewayClient:
    """Configures and queries the model gateway of one Pod."""

    def __init__(self, sandbox: Sandbox, kube: KubeClient, namespace: str) -> None:
        self._sandbox = sandbox
        self._kube = kube
        self._namespace = namespace

    async def configure_upstream(
        self, agent: AgentPlan, model: ModelSpec, proxy: GatewayProxy | None, *, offline: bool
    ) -> None:
        """Start the gateway, which forwards only while the agent's job runs. A repeated call updates the API key."""
        harness_settings = agent.harness.gateway if agent.harness else None
        rejection = harness_settings.budget_rejection if harness_settings else BudgetRejection()
        config: GatewayConfig = {
            "job": AGENT_JOB,
            "baseUrl": model.base_url.rstrip("/"),
            "messagesUrl": model.messages_url and model.messages_url.rstrip("/"),
            "ca": model.ca,
            "key": await read_api_key(self._kube, self._namespace, model.secret),
            "model": model.name,
            "budget": agent.request_budget,
            "refusal": {"status": rejection.status, "type": rejection.type},
            "offline": offline,
            "proxy": proxy,
        }
        await self._sandbox.call(GatewayRequest(op="gateway", config=config))

    async def read_usage(self) -> UsageReport | None:
        """Return the usage, or None if the gateway was never configured. Call only after the agent has exited."""
        report, _ = await self._sandbox.call(MeterRequest(op="meter"))
        return None if report is None else UsageReport.model_validate(report)

    async def watch_throttling(self, on_throttled: Callable[[], None]) -> NoReturn:
        """Call `on_throttled` whenever the count of rate-limited requests increases, until cancelled."""
        seen_count = 0
        while True:
            count, _ = await self._sandbox.call(ThrottledRequest(op="throttled", seen=seen_count))
            # The reply is an unchanged count when the agent's job has ended.
            if count <= seen_count:
                break
            seen_count = count
            on_throttled()
        await asyncio.Event().wait()
        raise AssertionError("the event is never set")
