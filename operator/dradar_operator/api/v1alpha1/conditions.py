"""The conditions and user actions that tasks and campaigns share."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from dradar_operator.api.meta import GROUP, Model, ObjectMeta
from dradar_operator.api.text import sanitize_line


class ConditionType(StrEnum):
    BLOCKED = "Blocked"  # Clears automatically once the cause is fixed.
    HALTED = "Halted"  # Clears only after a user action.
    COMPLETE = "Complete"


class Action(StrEnum):
    """A request that the user makes by setting an annotation. Each new annotation value triggers the action once."""

    STOP = "stop"
    RESUME = "resume"
    RETRY_UPLOAD = "retry-upload"
    REFRESH = "refresh"
    RECAPTURE = "recapture"
    REGRADE = "regrade"

    @property
    def annotation(self) -> str:
        return f"{GROUP}/{self}"


@dataclass(frozen=True)
class ConditionDetail:
    """The reason and message of a condition that is true."""

    reason: str
    message: str


class Condition(Model):
    type: str
    """Blocked (continues automatically once the cause is fixed), Halted (requires a user action) or Complete."""
    status: Literal["True", "False"]
    """Whether the condition currently applies."""
    reason: str
    """The machine-readable cause, in CamelCase. The troubleshooting guide lists every reason."""
    message: str
    """A description of the cause and how to fix it."""
    last_transition_time: datetime
    """When `status` last changed."""
    observed_generation: int | None = None
    """The `metadata.generation` that the condition is based on."""


class ConditionedStatus(Model):
    conditions: Annotated[
        list[Condition],
        Field(json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}),
    ] = []
    """The Blocked, Halted and Complete conditions."""
    state: str | None = None
    """A summary of the conditions for `kubectl get`, such as `Active` or `Blocked:SecretMissing`."""
    handled: dict[str, str] = {}
    """For each action, such as `stop`, the last value of its `dradar.dev/` annotation that the operator processed."""

    def get_true_condition(self, type_: ConditionType) -> Condition | None:
        """Return the condition of type `type_` if its status is True, otherwise None."""
        condition = self._get_condition(type_)
        return condition if condition and condition.status == "True" else None

    def set_condition(self, type_: ConditionType, detail: ConditionDetail | None, now: datetime) -> None:
        """Set the condition to True with the reason and message of `detail`, or to False if `detail` is None."""
        status: Literal["True", "False"] = "True" if detail else "False"
        previous = self._get_condition(type_)
        updated = Condition(
            type=type_,
            status=status,
            reason=detail.reason if detail else f"Not{type_}",
            message=sanitize_line(detail.message) if detail else "",
            last_transition_time=previous.last_transition_time if previous and previous.status == status else now,
        )
        others = [condition for condition in self.conditions if condition.type != type_]
        self.conditions = sorted([*others, updated], key=lambda condition: condition.type)

    def get_pending_action(self, action: Action, metadata: ObjectMeta) -> str | None:
        """Return the value of the action's annotation, or None if it is unset or already processed."""
        value = metadata.annotations.get(action.annotation)
        return value if value != self.handled.get(action) else None

    def _get_condition(self, type_: ConditionType) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == type_), None)
