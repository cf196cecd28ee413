"""The measurements of one execution, and the document variables that derive from them."""

from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_snake

from dradar_operator.api.meta import Json
from dradar_operator.api.v1alpha1.task import AgentOutcome

_OUTCOME_NAMES = {AgentOutcome.COMPLETED: "completed", AgentOutcome.FAILED: "failed"}


class ExecutionSummary(BaseModel):
    """An execution whose agent has a confirmed exit. The aliases are the keys in `upload/facts.json`."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, serialize_by_alias=True)

    execution_id: str
    request_id: str
    cli_version: str | None
    outcome: AgentOutcome
    exit_code: int
    started_at: datetime
    ended_at: datetime
    elapsed_seconds: float = Field(alias="seconds")
    reason: str
    error_message: str = Field(alias="complaint")
    execution_environment: Json | None = Field(default=None, exclude_if=lambda value: value is None)
    """The value that the execution tool printed for the metadata."""

    def to_variables(self) -> Json:
        """The names are frozen, because the Helm value `dradar.fields` references them."""
        has_failed = self.outcome != AgentOutcome.COMPLETED
        failure = {"code": to_snake(self.reason), "message": self.error_message or f"exit code {self.exit_code}"}
        return {
            "request_id": self.request_id,
            "execution_id": self.execution_id,
            "harness_version": self.cli_version,
            "outcome": _OUTCOME_NAMES.get(self.outcome, "interrupted"),
            "exit_confirmed": True,
            "exit_code": self.exit_code,
            "timed_out": self.outcome == AgentOutcome.TIMED_OUT,
            "started_at": _format_timestamp(self.started_at),
            "completed_at": _format_timestamp(self.ended_at),
            "elapsed_ms": round(self.elapsed_seconds * 1000),
            "elapsed_seconds": round(self.elapsed_seconds, 3),
            "failure": failure if has_failed else None,
            **{f"failure_{key}": value if has_failed else None for key, value in failure.items()},
        }


def _format_timestamp(timestamp: datetime) -> str:
    return timestamp.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
