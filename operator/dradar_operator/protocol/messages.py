"""The requests that the controller sends to a sidecar, each followed by its reply.

A reply is the `result` of the reply frame, and is null for a request that has no reply type here. Every request is
idempotent, because the controller repeats it after a lost connection or a restart. A new controller must drive the
sidecars of the previous release, so no `op` or key may be renamed.
"""

from enum import StrEnum
from typing import Any, Literal, NotRequired, TypedDict


class JobEndReason(StrEnum):
    EXITED = "Exited"
    TIMED_OUT = "TimedOut"
    STOPPED = "Stopped"
    EVICTED = "Evicted"
    OUTPUT_LIMIT = "OutputLimit"
    CONTAINER_LOST = "ContainerLost"


class FileDescription(TypedDict):
    """A file in the sidecar's output store. `sha256` is the digest of the redacted content."""

    path: str
    size: int
    sha256: str
    masked: bool


# Jobs


class JobSpec(TypedDict):
    argv: list[str]
    env: dict[str, str]
    path: list[str]
    """Directories to prepend to PATH."""
    cwd: str
    timeout: float
    interruptible: bool
    """Whether a `stop` request or an eviction terminates the job."""
    sweep: bool
    """Whether to kill every remaining process in the task container after the job."""


class JobRecord(TypedDict):
    """A job's journal entry. The job is finished once the entry has `ending`."""

    argv: list[str]
    timeout: float
    interruptible: bool
    sweep: bool
    startedAt: NotRequired[float]
    startedMonotonic: NotRequired[float]
    stopping: NotRequired[str]
    """The `JobEndReason` for which the sidecar began to terminate the job, `stoppingAfter` seconds after its start."""
    stoppingAfter: NotRequired[float]
    ending: NotRequired[str]
    """A `JobEndReason`."""
    exitCode: NotRequired[int | None]
    """None if the launcher did not confirm the exit. `endedAt` and `seconds` are then absent."""
    endedAt: NotRequired[float]
    seconds: NotRequired[float]
    stdout: NotRequired[FileDescription]
    stderr: NotRequired[FileDescription]


class RunRequest(TypedDict):
    """Run a job in the task container, at most once per `name`. The frame's payload is the job's standard input."""

    op: Literal["run"]
    name: str
    job: JobSpec


type RunReply = JobRecord


class RunningRequest(TypedDict):
    """Check whether the job's process is alive."""

    op: Literal["running"]
    name: str


type RunningReply = bool


class RecordsRequest(TypedDict):
    """Wait until no job is active, then get the finished jobs by name."""

    op: Literal["records"]


type RecordsReply = dict[str, JobRecord]


class StopRequest(TypedDict):
    """Terminate the current and every later interruptible job, with the `JobEndReason` in `why`."""

    op: Literal["stop"]
    why: str


class FinishRequest(TypedDict):
    """Stop the launcher, and allow the sidecar to exit on SIGTERM."""

    op: Literal["finish"]


class NoteRequest(TypedDict):
    """Journal `value` under `name` unless the name has a value already. A null `value` only reads."""

    op: Literal["note"]
    name: str
    value: Any


type NoteReply = Any
"""The journaled value, or null."""


class LocalRequest(TypedDict):
    """Run a short command in the sidecar's own container, at most once per `name`."""

    op: Literal["local"]
    name: str
    argv: list[str]
    env: dict[str, str]
    timeout: float


class LocalReply(TypedDict):
    exitCode: int | None
    """None if the command could not start or timed out."""
    stdout: str
    stderr: str


# Files


class PutRequest(TypedDict):
    """Write the frame's payload to `path` on the private or the tools volume, unless that file exists."""

    op: Literal["put"]
    path: str
    private: bool


class InstallBusyboxRequest(TypedDict):
    """Install BusyBox on the tools volume."""

    op: Literal["equip"]


class AdmitRequest(TypedDict):
    """Copy `source` from the input volume to `name` on the tools volume, if it has this size and digest."""

    op: Literal["admit"]
    name: str
    source: str
    size: int
    sha256: str


class AdmitReply(TypedDict):
    """An empty object."""


class ReadRequest(TypedDict):
    """Read redacted bytes from the output store. They are returned as the reply frame's payload."""

    op: Literal["read"]
    path: str
    offset: int
    size: int
    growing: bool
    """Whether the file may still grow, so that its last bytes may be the start of a secret."""


class SnapshotRequest(TypedDict):
    """Copy the outbox directory `name` into the output store, at most once."""

    op: Literal["snapshot"]
    name: str


class SnapshotReply(TypedDict):
    files: list[FileDescription]
    leftOut: dict[str, str]
    """The reason for each skipped path."""


class AddRedactionsRequest(TypedDict):
    """Redact `values` in every later read from the output store."""

    op: Literal["conceal"]
    values: list[str]


# Model gateway

# The functional syntax is needed because `pass`, which holds an egress token, is a Python keyword.
GatewayProxy = TypedDict("GatewayProxy", {"address": str, "pass": str})


class BudgetErrorConfig(TypedDict):
    """The HTTP status and error type with which the gateway rejects a request that exceeds the budget."""

    status: int
    type: str


class GatewayConfig(TypedDict):
    job: str
    """The gateway forwards requests only while this job is active."""
    baseUrl: str
    messagesUrl: NotRequired[str | None]
    ca: NotRequired[str | None]
    key: str
    model: str
    budget: NotRequired[int | None]
    refusal: BudgetErrorConfig
    offline: bool
    proxy: NotRequired[GatewayProxy | None]


class GatewayRequest(TypedDict):
    """Start the model gateway, or replace its configuration. Its counters are never reset."""

    op: Literal["gateway"]
    config: GatewayConfig


class GatewayReply(TypedDict):
    port: int


class ProviderFailureRecord(TypedDict):
    status: int | None
    """The HTTP status, or None if the connection failed or a successful stream was interrupted."""
    type: str
    message: str


class MeterRequest(TypedDict):
    """Get the gateway's usage after its job has ended. The reply is null if the gateway was never started."""

    op: Literal["meter"]


class MeterReply(TypedDict):
    usage: dict[str, int]
    """Request and token counts. An unknown count is absent."""
    last: ProviderFailureRecord | None
    """The failure of the last request, if that request failed."""
    files: list[FileDescription]


class ThrottledRequest(TypedDict):
    """Wait until more than `seen` requests have been rate-limited, or until the gateway's job ends."""

    op: Literal["throttled"]
    seen: int


type ThrottledReply = int
"""The number of rate-limited requests."""


# Network


class ProbeRequest(TypedDict):
    """Check whether the Pod can open a TCP connection to the address."""

    op: Literal["probe"]
    host: str
    port: int


type ProbeReply = bool

# Start the relay, and switch it to `phase` unless it has been in that phase before. The relay sends the egress token
# in `pass` to `proxy`, and terminates TLS for the hosts in `intercept`.
EgressRequest = TypedDict(
    "EgressRequest",
    {"op": Literal["egress"], "phase": str, "proxy": str, "pass": str, "intercept": NotRequired[list[str]]},
)


class EgressReply(TypedDict):
    port: int


class PhaseDestinations(TypedDict):
    reached: list[str]
    refused: list[str]
    proxyFailures: NotRequired[int]


class TrafficRequest(TypedDict):
    """Get the destinations of the relay's requests, by phase."""

    op: Literal["traffic"]


type TrafficReply = dict[str, PhaseDestinations]

type RpcRequest = (
    RunRequest
    | RunningRequest
    | RecordsRequest
    | StopRequest
    | FinishRequest
    | NoteRequest
    | LocalRequest
    | PutRequest
    | InstallBusyboxRequest
    | AdmitRequest
    | ReadRequest
    | SnapshotRequest
    | AddRedactionsRequest
    | GatewayRequest
    | MeterRequest
    | ThrottledRequest
    | ProbeRequest
    | EgressRequest
    | TrafficRequest
)
