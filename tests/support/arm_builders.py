"""A builder of per-arm results from a compact notation."""

from dradar_operator.report.model.details import TrialOutcome
from dradar_operator.report.model.trials import ArmResults, TrialMeasurement

_OUTCOMES_BY_SYMBOL = {"P": TrialOutcome.PASS, "F": TrialOutcome.FAIL, "!": TrialOutcome.INVALID}


def build_arm(name, outcomes, model="m", **trial_fields):
    """Return an arm with one task per word of `outcomes`, and one repeat per character.

    "PF !" is a pass and a failure of task t0, and an invalid trial of task t1.
    """
    trials = tuple(
        TrialMeasurement(f"t{index}", _OUTCOMES_BY_SYMBOL[symbol], **trial_fields)
        for index, symbols in enumerate(outcomes.split())
        for symbol in symbols
    )
    return ArmResults(name, model, trials)
