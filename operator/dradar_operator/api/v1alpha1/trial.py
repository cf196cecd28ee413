"""The spec and status fields that only the tasks of a DRadarEval or a DRadarEvolution have."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from dradar_operator.api.meta import Model, ObjectName
from dradar_operator.api.v1alpha1.usage import Usage


class TrialPhase(StrEnum):
    SETUP = "setup"
    AGENT = "agent"
    VERIFIER = "verifier"


class CallSpec(Model):
    key: Annotated[str, Field(min_length=1, max_length=1024)]
    """The identifier of the call, such as `solve/regex-log/codex/1`. All attempts of a call have the same key."""
    attempt: Annotated[int, Field(ge=1)]
    """The attempt number, starting at 1."""
    retry_of: ObjectName | None = Field(None, alias="follows")
    """The name of the DRadarTask whose invalid attempt this task retries."""
    agentless: bool = False
    """Whether the task runs no agent, and only fetches, checks or grades. Such a task does not count toward
    `concurrency`, and its Pod is replaced if it is lost at any stage.
    """


class TrafficRecord(Model):
    refused: list[str] = []
    """The first hosts that the egress proxy denied or could not connect to. The evidence lists all of them."""
    reached: list[str] = []
    """The hosts that were connected to. Recorded only if `egress.audit` is set."""
    proxy_unreachable: bool | None = Field(None, alias="proxyWasAway")
    """Whether the egress proxy was unreachable for a request that the policy might have allowed."""


class TrialRecord(Model):
    image: str | None = None
    """The image that ran, by digest."""
    resources: str | None = None
    """The resource requests and limits of the task container."""
    usage: Usage | None = None
    """The requests and tokens that the model gateway counted. Absent if the task used no model, or if the counts were
    lost with the Pod.
    """
    cost_usd: float | None = None
    """The cost in US dollars of the requests for which the provider reported usage. Absent if unknown."""
    rewards: dict[str, float] | None = None
    """The rewards that the verifier wrote, by name."""
    traffic: dict[str, TrafficRecord] = {}
    """The traffic through the egress proxy, by phase: `setup`, `agent` or `verifier`."""
    setup_seconds: float | None = None
    """The duration of the setup commands. It excludes waiting for a node, an image or a concurrency slot."""
    collect_seconds: float | None = None
    """The duration of the commands that run between the agent and the verifier."""
    verifier_started_at: datetime | None = None
    """When the verifier started."""
    verifier_seconds: float | None = None
    """The duration of the verifier."""
