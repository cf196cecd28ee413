"""Identifies arms and trials."""

from dataclasses import dataclass
from typing import NamedTuple

from dradar_operator.api.records.campaign_plan import PlannedGuidance, PlannedTask
from dradar_operator.api.v1alpha1.evaluation import ModelSpec


@dataclass(frozen=True)
class ArmConfig:
    """One configuration under comparison. The oracle and nop arms have no model."""

    name: str
    harness: str
    model: ModelSpec | None
    request_budget: int | None
    guidance: PlannedGuidance | None = None


class TrialKey(NamedTuple):
    """One repeat of one arm on one task."""

    repeat: int
    task: PlannedTask
    arm: ArmConfig

    @property
    def solve_call_key(self) -> str:
        return f"solve/{self._path}"

    def get_grading_call_key(self, regrade_number: int) -> str:
        """Return the call key of a separate verifier. `regrade_number` is 0 for the first grading."""
        return f"grade-{regrade_number}/{self._path}"

    @property
    def _path(self) -> str:
        return f"{self.task.name}/{self.arm.name}/{self.repeat}"
