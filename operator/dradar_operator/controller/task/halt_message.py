"""The format of a task's Halted message: the cause, then diagnostics in brackets. Stored tasks have this format."""

from collections.abc import Iterable

from dradar_operator.api.text import sanitize_line
from dradar_operator.api.v1alpha1.task import Stage

# Leaves space for the diagnostics within the length limit of a condition's message.
MAX_CAUSE_CHARACTERS = 1000
_DIAGNOSTICS_PREFIX = " [stage "


def format_halt_message(cause: str, stage: Stage, diagnostics: Iterable[str]) -> str:
    return f"{sanitize_line(cause, MAX_CAUSE_CHARACTERS)}{_DIAGNOSTICS_PREFIX}{'; '.join((stage, *diagnostics))}]"


def parse_halt_cause(message: str) -> str:
    """Return `message` without its diagnostics, if it has any."""
    return message.rpartition(_DIAGNOSTICS_PREFIX)[0] or message
