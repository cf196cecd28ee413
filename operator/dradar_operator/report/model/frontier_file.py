"""Reader of FrontierHarness's eval-data.json. It reads the per-trial cells and ignores the file's totals."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from dradar_operator.report.model.details import TrialOutcome
from dradar_operator.report.model.json_file import MAX_AMOUNT, read_json_file
from dradar_operator.report.model.trials import UNRECORDED_CONDITIONS, ArmResults, TrialConditions, TrialMeasurement

MAX_FILE_MEBIBYTES = 16
# The number of paired tests is quadratic in the harnesses, and the grid has one cell per task and harness.
MAX_HARNESSES = 200
MAX_GRID_CELLS = 100_000

_OUTCOMES_BY_STATUS = {
    "success": TrialOutcome.PASS,
    "failure": TrialOutcome.FAIL,
    "timeout": TrialOutcome.FAIL,
    "infra_invalid": TrialOutcome.INVALID,
}

_Name = Annotated[str, Field(min_length=1, max_length=300)]
_Amount = Annotated[float, Field(ge=0, le=MAX_AMOUNT)]


class _FrontierModel(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _FrontierCell(_FrontierModel):
    id: _Name
    status: Literal["success", "failure", "timeout", "infra_invalid"]
    success: bool | None = None
    cost_first_cold_usd: _Amount | None = None
    duration_seconds: _Amount | None = None
    cache_hit_rate_normalized: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _validate_success_flag(self) -> Self:
        if self.success is not None and self.success != (self.status == "success"):
            raise ValueError(f"status is {self.status} but success is {str(self.success).lower()}")
        return self


class _FrontierHarness(_FrontierModel):
    name: _Name
    task_details: list[_FrontierCell] = Field(fail_fast=True)


class _FrontierTask(_FrontierModel):
    id: _Name
    checkpoint: _Name | None = None


class _FrontierFile(_FrontierModel):
    harnesses: list[_FrontierHarness] = Field(min_length=1, max_length=MAX_HARNESSES, fail_fast=True)
    model: _Name | None = None
    tasks: list[_FrontierTask] = Field(default=[], fail_fast=True)

    @model_validator(mode="after")
    def _validate_grid(self) -> Self:
        [(name, name_count)] = Counter(harness.name for harness in self.harnesses).most_common(1)
        if name_count > 1:
            raise ValueError(f"{name_count} harnesses are named {name}; names must be unique")
        task_count = len({cell.id for harness in self.harnesses for cell in harness.task_details})
        if task_count * len(self.harnesses) > MAX_GRID_CELLS:
            raise ValueError(
                f"{task_count} tasks times {len(self.harnesses)} harnesses is over {MAX_GRID_CELLS:,}, the cell limit"
            )
        return self


def read_frontier_file(path: Path) -> list[ArmResults]:
    """Return the results of each harness in the file. Raises ReportInputError."""
    document = read_json_file(path, _FrontierFile, "FrontierHarness's eval-data.json", MAX_FILE_MEBIBYTES)
    # FrontierHarness restores every trial from its task's checkpoint, so the checkpoint identifies the image.
    conditions = {task.id: TrialConditions(images=task.checkpoint) for task in document.tasks}
    return [
        ArmResults(
            harness.name,
            document.model,
            tuple(
                _build_measurement(cell, conditions.get(cell.id, UNRECORDED_CONDITIONS))
                for cell in harness.task_details
            ),
        )
        for harness in document.harnesses
    ]


def _build_measurement(cell: _FrontierCell, conditions: TrialConditions) -> TrialMeasurement:
    return TrialMeasurement(
        cell.id,
        _OUTCOMES_BY_STATUS[cell.status],
        cost_usd=cell.cost_first_cold_usd,
        cache_hit_rate=cell.cache_hit_rate_normalized,
        duration_seconds=cell.duration_seconds,
        conditions=conditions,
    )
