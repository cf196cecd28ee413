"""Runs one round: rollouts, diagnoses, proposals, re-solves and judgements.

There are no barriers between these stages. Each call waits only for the calls whose output it reads.
"""

import asyncio
import io
import itertools
from collections.abc import Sequence

from dradar_operator.api.records.campaign_plan import PlannedGuidance, PlannedTask
from dradar_operator.api.records.lineage import CandidateRecord, DiagnosisRecord, RoundRecord, VerdictRecord
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.evolution import EvolutionSpec, JudgeOrder
from dradar_operator.api.v1alpha1.task import AgentOutcome
from dradar_operator.campaigns.evolution import outputs, review_inputs
from dradar_operator.campaigns.evolution.acceptance import decide_round
from dradar_operator.campaigns.evolution.replies import DiagnosisReply
from dradar_operator.campaigns.evolution.role_runner import RoleRunner
from dradar_operator.campaigns.evolution.roles import LOOP_PRIORITY, Role, RoleCall
from dradar_operator.campaigns.trial.blobs import read_blob
from dradar_operator.campaigns.workflow.planner import store_guidance
from dradar_operator.concurrency.parallel import gather_or_cancel
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats.guidance.model import Guidance, diff_guidance
from dradar_operator.formats.trajectory import summary
from dradar_operator.formats.untrusted_text import truncate_middle

_MAX_LINEAGE_TEXT_CHARACTERS = 4000

type _RolloutSource = AttemptResult | None
"""None refers to the session that the user imported with the task."""


class RoundRunner:
    """Tries to improve `base_guidance` on `tasks`, and fills in `record` as calls finish."""

    def __init__(
        self,
        spec: EvolutionSpec,
        roles: RoleRunner,
        evidence: EvidenceStore,
        tasks: Sequence[PlannedTask],
        base_guidance: PlannedGuidance,
        record: RoundRecord,
    ) -> None:
        self._spec = spec
        self._roles = roles
        self._evidence = evidence
        self._tasks = tasks
        self._base_guidance = base_guidance
        self._record = record
        self._baselines_by_task: dict[str, list[_RolloutSource]] = {}
        self._candidates_by_id: dict[str, PlannedGuidance] = {}

    async def run(self, *, use_imported_sessions: bool) -> PlannedGuidance:
        """Return the accepted candidate, or else the base guidance."""
        record = self._record
        results = await gather_or_cancel(self._diagnose_task(task, use_imported_sessions) for task in self._tasks)
        if diagnoses := [(task, diagnosis) for task, diagnosis in zip(self._tasks, results, strict=True) if diagnosis]:
            await gather_or_cancel(
                self._run_candidate(sample, diagnoses) for sample in range(1, self._spec.candidates + 1)
            )
        decide_round(record, len(self._tasks))
        return self._candidates_by_id[record.accepted] if record.accepted else self._base_guidance

    async def _diagnose_task(self, task: PlannedTask, use_imported_session: bool) -> DiagnosisReply | None:
        roles = self._roles
        baselines: list[_RolloutSource] = [None] if use_imported_session and task.past else []
        calls = [self._build_call(Role.ROLLOUT, task, sample) for sample in range(1, self._spec.rollouts + 1)]
        attempts = await gather_or_cancel(
            roles.run_solver(call, task, self._base_guidance) for call in calls[len(baselines) :]
        )
        baselines += [attempt for attempt in attempts if attempt.valid]
        self._baselines_by_task[task.name] = baselines
        if not baselines:
            self._record.diagnoses.append(DiagnosisRecord(task=task.name, text=f"No rollout. {attempts[-1].message}"))
            return None

        async def build_input() -> bytes:
            rollouts = [await self._read_rollout(task, baseline) for baseline in baselines]
            instruction = await roles.read_instruction(task)
            return await asyncio.to_thread(review_inputs.build_diagnoser_input, instruction, rollouts)

        call = self._build_call(Role.DIAGNOSE, task)
        attempt = await roles.run_reviewer(call, task.name, build_input, self._base_guidance)
        record = DiagnosisRecord(task=task.name, call=attempt.name, text=attempt.message)
        diagnosis = await outputs.read_diagnosis(roles.get_task_evidence(attempt)) if attempt.valid else None
        if diagnosis:
            record.severity = diagnosis.severity
            record.text = truncate_middle(diagnosis.improvement_direction, _MAX_LINEAGE_TEXT_CHARACTERS)
        self._record.diagnoses.append(record)
        return diagnosis

    async def _run_candidate(self, sample: int, diagnoses: Sequence[tuple[PlannedTask, DiagnosisReply]]) -> None:
        """Have the optimizer propose a candidate, and compare it with the base guidance on every task."""
        roles = self._roles

        async def build_input() -> bytes:
            pairs = [(await roles.read_instruction(task), diagnosis) for task, diagnosis in diagnoses]
            return review_inputs.build_optimizer_input(pairs)

        call = RoleCall(Role.PROPOSE, f"{self._record.number}/{sample}", (LOOP_PRIORITY,))
        attempt = await roles.run_reviewer(call, f"candidate {sample}", build_input, self._base_guidance)
        self._record.candidates.append(record := CandidateRecord(sample=sample, call=attempt.name))
        if not (attempt.valid and attempt.agent and attempt.agent.outcome == AgentOutcome.COMPLETED):
            record.dropped = "Its optimiser did not finish." if attempt.valid else attempt.message
            return
        task_evidence = roles.get_task_evidence(attempt)
        base = Guidance.from_tar(io.BytesIO(await read_blob(self._evidence, self._base_guidance.blob)))
        proposal = await outputs.read_proposal(task_evidence)
        record.id, record.diff = proposal.id, await asyncio.to_thread(diff_guidance, base, proposal)
        final_message = await outputs.read_trajectory(task_evidence, summary.get_final_message)
        record.explanation = truncate_middle(final_message, _MAX_LINEAGE_TEXT_CHARACTERS)
        if proposal.id == base.id:
            record.dropped = "It changes nothing."
            return
        # The call keys contain the guidance ID, so candidates with identical content share their calls.
        candidate = self._candidates_by_id.setdefault(proposal.id, await store_guidance(self._evidence, proposal))
        tasks = [task for task in self._tasks if self._baselines_by_task[task.name]]
        verdicts = await gather_or_cancel(self._compare_on_task(task, candidate, (base, proposal)) for task in tasks)
        record.verdicts = list(itertools.chain.from_iterable(verdicts))

    async def _compare_on_task(
        self, task: PlannedTask, candidate: PlannedGuidance, guidance_versions: Sequence[Guidance]
    ) -> list[VerdictRecord]:
        attempt = await self._roles.run_solver(self._build_call(Role.RE_SOLVE, task, candidate.id), task, candidate)
        candidate_first_values = (True, False) if self._spec.judge_order == JudgeOrder.BOTH else (True,)
        baseline_numbers = range(1, min(self._spec.judge_against, len(self._baselines_by_task[task.name])) + 1)
        verdicts = [
            VerdictRecord(task=task.name, rollout=number, candidate_first=candidate_first, rationale=attempt.message)
            for number, candidate_first in itertools.product(baseline_numbers, candidate_first_values)
        ]
        if attempt.valid:
            await gather_or_cancel(
                self._run_judge(task, candidate, attempt, guidance_versions, verdict) for verdict in verdicts
            )
        return verdicts

    async def _run_judge(
        self,
        task: PlannedTask,
        candidate: PlannedGuidance,
        candidate_attempt: AttemptResult,
        guidance_versions: Sequence[Guidance],
        verdict: VerdictRecord,
    ) -> None:
        """Run the comparison that `verdict` describes, and store the result in it."""
        roles = self._roles

        async def build_input() -> bytes:
            baseline = self._baselines_by_task[task.name][verdict.rollout - 1]
            sources = (candidate_attempt, baseline) if verdict.candidate_first else (baseline, candidate_attempt)
            rollout_a, rollout_b = [await self._read_rollout(task, source) for source in sources]
            instruction = await roles.read_instruction(task)
            return await asyncio.to_thread(
                review_inputs.build_judge_input, instruction, rollout_a, rollout_b, guidance_versions
            )

        order = "ab" if verdict.candidate_first else "ba"
        call = self._build_call(Role.JUDGE, task, candidate.id, verdict.rollout, order)
        attempt = await roles.run_reviewer(call, task.name, build_input)
        verdict.call, verdict.rationale = attempt.name, attempt.message
        if attempt.valid:
            judgement = await outputs.read_judgement(roles.get_task_evidence(attempt))
            verdict.score = -judgement.value if verdict.candidate_first else judgement.value
            verdict.rationale = truncate_middle(judgement.rationale, _MAX_LINEAGE_TEXT_CHARACTERS)

    def _build_call(self, role: Role, task: PlannedTask, *key_parts: object) -> RoleCall:
        key = "/".join(map(str, (self._record.number, task.name, *key_parts)))
        # Solvers take the longest, so they start first, and the short calls fill the gaps.
        is_short = role not in (Role.ROLLOUT, Role.RE_SOLVE)
        return RoleCall(role, key, (LOOP_PRIORITY, is_short, self._tasks.index(task)))

    async def _read_rollout(self, task: PlannedTask, source: _RolloutSource) -> review_inputs.RolloutRecord:
        if source is None:
            return await self._roles.read_imported_rollout(task)
        return await outputs.read_rollout(self._roles.get_task_evidence(source), source)
