"""The lineage of an evolution: its ratings, diagnoses, candidates, verdicts and decisions.

Every `call` field is the name of the DRadarTask that produced the record. The Python field names are the keys of
`report -o json`, so they must not change.
"""

from dradar_operator.api.meta import Model


class RatedTask(Model):
    """The rater's output for one task of the pool."""

    task: str
    difficulty: float
    fingerprint: str
    """The rater's description of the task, which is embedded to measure similarity between tasks."""
    call: str


class DiagnosisRecord(Model):
    """The diagnosis of one task's rollouts."""

    task: str
    call: str | None = None
    severity: float | None = None
    """None if there is no valid diagnosis, in which case `text` contains the cause."""
    text: str


class VerdictRecord(Model):
    """The judge's comparison of a candidate's attempt with one rollout."""

    task: str
    rollout: int
    """The number of the task's rollout that the attempt was compared with."""
    candidate_first: bool
    """Whether the candidate's attempt was presented to the judge as trajectory A."""
    call: str | None = None
    score: int | None = None
    """From -10 to 10; a positive score favours the candidate. None if there is no valid verdict."""
    rationale: str
    """The judge's rationale, or the cause of the missing verdict."""


class CandidateRecord(Model):
    """One proposed version of the guidance, and its verdicts."""

    sample: int
    call: str
    id: str | None = None
    dropped: str | None = None
    """Why the candidate was dropped without being judged. None if it was not dropped."""
    explanation: str = ""
    diff: str = ""
    verdicts: list[VerdictRecord] = []

    @property
    def task_scores(self) -> dict[str, float]:
        """The mean verdict score of each task whose verdicts are all valid."""
        scores_by_task: dict[str, list[int | None]] = {}
        for verdict in self.verdicts:
            scores_by_task.setdefault(verdict.task, []).append(verdict.score)
        return {
            task: sum(filter(None, scores)) / len(scores)
            for task, scores in scores_by_task.items()
            if None not in scores
        }


class RoundRecord(Model):
    """One round of diagnosing, proposing and judging."""

    number: int
    base: str
    """The ID of the guidance that the round started from."""
    diagnoses: list[DiagnosisRecord] = []
    candidates: list[CandidateRecord] = []
    decision: str | None = None
    """The round's outcome, formatted for display. None until the round has ended."""
    accepted: str | None = None
    """The ID of the winning candidate, if it was accepted."""


class Lineage(Model):
    """The history of an evolution so far."""

    initial: str
    """The ID of the initial guidance."""
    preflights: int = 0
    """The number of tasks that passed the leak check."""
    left_out: dict[str, str] = {}
    """Maps the name of each excluded task to the cause of its exclusion."""
    ratings: list[RatedTask] = []
    coreset: list[str] = []
    rounds: list[RoundRecord] = []
    calls: dict[str, int] = {}
    """The number of agent calls that have ended, by role."""
    cost_usd: float | None = None
    """The known cost of all calls, including retries and held-out trials."""

    @property
    def best_guidance_id(self) -> str:
        """The ID of the last accepted guidance, or else of the initial guidance."""
        return next((record.accepted for record in reversed(self.rounds) if record.accepted), self.initial)
