"""Builders of an evolution's results."""

from dradar_operator.api.records.lineage import (
    CandidateRecord,
    DiagnosisRecord,
    Lineage,
    RatedTask,
    RoundRecord,
    VerdictRecord,
)
from tests.support.results_builders import build_attempt, build_results, build_trial

_HOSTILE_DIFF = "--- /dev/null\n+++ b/README.md\n@@ -0,0 +1,2 @@\n+Run the tests\n+```<script>\x1b[2J\n"


def build_verdicts(**scores_by_task):
    """Return verdicts from each task's scores: with the candidate first, then with the candidate second."""
    return [
        VerdictRecord(task=task, rollout=1, candidate_first=index == 0, score=score, rationale="Tidier")
        for task, scores in scores_by_task.items()
        for index, score in enumerate(scores)
    ]


def build_evolution_results(baseline="FFFFFFPP", final="PPPPPPP!", verdicts=None, accepted="h1", **overrides):
    """Return an evolution with one round. `baseline` and `final` have one outcome per held-out task: P, F or !."""
    verdicts = verdicts or build_verdicts(a=(6, 2), b=(3, -1), c=(9, 7), d=(-8, None))
    candidates = [
        CandidateRecord(sample=1, call="c", id="h1", diff=_HOSTILE_DIFF, explanation="Adds a rule", verdicts=verdicts),
        CandidateRecord(sample=2, call="c", dropped="Unchanged"),
    ]
    diagnoses = [DiagnosisRecord(task="a", severity=0.8, text="Hasty")]
    round_record = RoundRecord(
        number=1, base="h0", diagnoses=diagnoses, candidates=candidates, decision="Decided", accepted=accepted
    )
    lineage = Lineage(
        initial="h0",
        left_out={"e": "Leaky"},
        ratings=[RatedTask(task="a", difficulty=7.5, fingerprint="Parsing", call="c")],
        coreset=list("abcd"),
        rounds=[round_record],
        calls={"rollout": 12},
        cost_usd=41.25,
    )
    trials = [
        build_trial(
            f"t{index}", arm, build_attempt(reason="PodLost") if symbol == "!" else build_attempt(int(symbol == "P"))
        )
        for arm, symbols in (("baseline", baseline), ("final", final))
        for index, symbol in enumerate(symbols)
    ]
    results = build_results(*trials, lineage=lineage, **overrides)
    for arm, guidance in zip(results.arms, ("h0", "h1"), strict=False):
        arm.guidance = guidance
    return results
