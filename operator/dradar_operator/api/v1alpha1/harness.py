"""The DRadarHarness resource."""

from enum import StrEnum
from typing import Annotated

from pydantic import ConfigDict, Field

from dradar_operator.api.meta import AGE_COLUMN, Model, PrinterColumn, Resource, build_cel_rules
from dradar_operator.api.v1alpha1.sources import GitSource

AbsolutePath = Annotated[str, Field(pattern=r"^/", max_length=1024)]
EnvironmentVariables = Annotated[
    dict[str, str],
    Field(
        max_length=64,
        json_schema_extra=build_cel_rules(
            (
                "self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))",
                "names in env must consist of letters, digits and _, and must not start with a digit",
            )
        ),
    ),
]


class EventClass(StrEnum):
    """What an event in the agent's output indicates."""

    PROGRESS = "Progress"
    FAILURE = "Failure"
    QUOTA_EXHAUSTED = "QuotaExhausted"
    LOGIN_REJECTED = "LoginRejected"


class EventRule(Model):
    event_class: EventClass = Field(alias="means")
    """The class of a matching event. After QuotaExhausted or LoginRejected, the campaign starts no further agent."""
    type: str
    """The value that the event's `type` key must have."""
    field: str
    """The dotted path of a string in the event, such as `error.message`. Do not select text that the model wrote."""
    contains: list[str] = []
    """The string must contain one of these substrings, ignoring case. If the list is empty, any string matches."""


class LoginSpec(Model):
    path: AbsolutePath
    """The file from which the CLI reads its credentials, in Codex's auth.json format. The operator writes no refresh
    token to it.
    """
    check_args: list[str] = []
    """Arguments that make the CLI exit with code 0 if it is logged in, without calling a model."""


class BudgetRejection(Model):
    status: Annotated[int, Field(ge=400, le=499)] = 402
    """The HTTP status code."""
    type: Annotated[str, Field(max_length=128)] = "budget_exhausted"
    """The value of the error's `type` and `code` keys."""


class ToolkitSpec(Model):
    image: str
    """The toolkit image. It replaces `spec.toolkitImage` and `spec.install`."""
    executable: AbsolutePath
    """The CLI's absolute path. It replaces `spec.executable`."""
    path: list[AbsolutePath] = []
    """The directories to prepend to PATH. They replace `spec.path`."""


class HarnessGatewaySpec(Model):
    """In env, files and args, {gateway} is replaced with the gateway's URL without /v1, {key} with a dummy API key, and
    {model} with the model's name.
    """

    budget_rejection: BudgetRejection = Field(BudgetRejection(), alias="refusal")
    """The error response to a request that exceeds the request budget. Choose one that this CLI does not retry."""
    env: EnvironmentVariables = {}
    """Environment variables to add to `spec.env`."""
    files: dict[str, str] = {}
    """Configuration files to add to `spec.files`, by absolute path."""
    effort_args: list[str] = []
    """Arguments that pass {effort} to the CLI. They replace the argument {effortArgs} if the model has an effort;
    otherwise that argument is removed.
    """
    args: list[str] | None = None
    """Arguments that replace `spec.args`."""
    toolkit: ToolkitSpec | None = None
    """A toolkit image to use instead of `spec.install`, because a task's egress policy may block the download."""


class HarnessSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=build_cel_rules(
            (
                "has(self.install) || has(self.toolkitImage) || has(self.source)",
                "at least one of install, toolkitImage and source must be set",
            ),
            (
                "has(self.login) || has(self.gateway)",
                "at least one of login (for a DRadarRun) and gateway (for the other campaign kinds) must be set",
            ),
            (
                "!has(self.source) || !has(self.login)",
                "source and login are mutually exclusive, because a DRadarRun cannot fetch a source",
            ),
        )
    )

    cli: Annotated[str, Field(min_length=1, max_length=128)]
    """The name that DRadar uses for this agent."""
    toolkit_image: str | None = None
    """An image that contains `cp` and the CLI. Its /toolkit directory is mounted read-only at /dradar-toolkit in the
    task container.
    """
    source: GitSource | None = None
    """A Git repository to copy to /dradar-agent/source before the install script runs."""
    install_hosts: Annotated[list[str], Field(max_length=100)] = []
    """Hosts that the install script may connect to, even if the task's egress is restricted."""
    install: str | None = None
    """A POSIX shell script that installs the CLI, run as the task's user. It can write to /dradar-agent, which is not
    part of the task's result.
    """
    env: EnvironmentVariables = {}
    """Environment variables for the install script and the CLI."""
    path: list[AbsolutePath] = []
    """Directories to prepend to the image's PATH, for the install script and the CLI only."""
    files: dict[str, str] = {}
    """Configuration files to write, by absolute path."""
    executable: AbsolutePath
    """The CLI's absolute path."""
    version_args: list[str] = ["--version"]
    """Arguments that make the CLI print its version."""
    login: LoginSpec | None = None
    """How the CLI receives the user's model credentials. A DRadarRun requires it."""
    gateway: HarnessGatewaySpec | None = None
    """How to point the CLI at the model gateway: the proxy in the task's Pod that holds the API key and meters
    requests. A DRadarEval or a DRadarEvolution requires it. In env, files and args, {gateway} is the gateway's URL
    without /v1, {key} is a dummy API key, and {model} is the model's name.
    """
    args: list[str]
    """Arguments that run a task. {workdir}, {model} and {effort} are substituted. The prompt replaces {prompt} if an
    argument contains it, and is otherwise written to stdin.
    """
    non_git_args: list[str] = []
    """Arguments to insert before the last argument if the project directory is not a Git repository."""
    transcripts: AbsolutePath | None = None
    """The directory in which the CLI writes its session transcripts."""
    last_message: AbsolutePath | None = None
    """The file to which the CLI writes its final message."""
    signals: list[EventRule] = []
    """Rules that classify the events (JSON lines) that the CLI prints. The first matching rule applies."""


class DRadarHarness(Resource):
    """A harness: how to install, configure and start an agent's CLI, and how to interpret its output."""

    plural = "dradarharnesses"
    short_name = "dharness"
    columns = (PrinterColumn("CLI", ".spec.cli"), PrinterColumn("Toolkit", ".spec.toolkitImage"), AGE_COLUMN)

    spec: HarnessSpec
    """The definition of the harness. A change does not affect existing tasks."""
