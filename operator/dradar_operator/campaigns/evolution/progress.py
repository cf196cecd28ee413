"""An evolution's progress, and the stored form of `status.step`."""

import re
from dataclasses import dataclass
from enum import IntEnum

from dradar_operator.api.v1alpha1.evolution import EvolutionStatus


class StepKind(IntEnum):
    CORESET = 0
    ROUND = 1
    HELD_OUT = 2


@dataclass(frozen=True, order=True)
class EvolutionStep:
    """A position in the evolution. Steps compare in execution order."""

    kind: StepKind
    round_number: int = 0


CORESET_STEP = EvolutionStep(StepKind.CORESET)
HELD_OUT_STEP = EvolutionStep(StepKind.HELD_OUT)
_STEP_LABELS = {CORESET_STEP: "Coreset", HELD_OUT_STEP: "Held-out"}


def format_step(step: EvolutionStep) -> str:
    """Return the value of `status.step`: `Coreset`, `Round N` or `Held-out`."""
    return _STEP_LABELS.get(step, f"Round {step.round_number}")


def parse_step(text: str | None) -> EvolutionStep:
    """Invert `format_step`. An absent or unknown value gives the first step."""
    if match := re.fullmatch(r"Round (\d+)", text or ""):
        return EvolutionStep(StepKind.ROUND, int(match[1]))
    return next((step for step, label in _STEP_LABELS.items() if label == text), CORESET_STEP)


@dataclass(frozen=True, kw_only=True)
class EvolutionProgress:
    """The counters in a DRadarEvolution's status."""

    step: EvolutionStep
    finished_call_count: int
    expected_call_count: int
    best_guidance_id: str
    accepted_round_count: int
    judged_candidate_count: int

    def apply_to(self, status: EvolutionStatus, *, is_finished: bool) -> None:
        call_count = self.finished_call_count
        if is_finished:
            status.step, status.expected_calls = None, call_count
        elif call_count >= status.calls and self.step >= parse_step(status.step):
            status.step, status.expected_calls = format_step(self.step), max(call_count + 1, self.expected_call_count)
        else:
            return
        status.calls, status.guidance = call_count, self.best_guidance_id
        status.accepted, status.judged = self.accepted_round_count, self.judged_candidate_count
