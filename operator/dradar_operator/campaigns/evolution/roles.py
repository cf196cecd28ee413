"""The roles of an evolution's model calls."""

from dataclasses import dataclass
from enum import StrEnum

from dradar_operator.campaigns.workflow.messages import Priority

# The first element of every priority. The optimization loop precedes the held-out trials.
LOOP_PRIORITY = 0
HELD_OUT_PRIORITY = 1


class Role(StrEnum):
    """The purpose of a call. The values are stored in call keys, output types and `lineage.calls`."""

    PROBE = "probe"
    """Solves a pool task once, to give the rater a trajectory."""
    RATE = "rate"
    EMBED = "embed"
    ROLLOUT = "rollout"
    """Solves a coreset task with the round's base guidance."""
    DIAGNOSE = "diagnose"
    PROPOSE = "propose"
    RE_SOLVE = "re-solve"
    """Solves a coreset task with a candidate's guidance."""
    JUDGE = "judge"
    HELD_OUT = "held-out"
    """A graded trial. Its call keys are those of an evaluation."""


@dataclass(frozen=True)
class RoleCall:
    """The identity and priority of one call."""

    role: Role
    key: str
    """Unique among the campaign's calls with this role."""
    priority: Priority

    @property
    def call_key(self) -> str:
        return f"{self.role}/{self.key}"
