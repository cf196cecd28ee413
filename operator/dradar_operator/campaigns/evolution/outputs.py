"""Reads and validates a call's output in its task's evidence. An agent controls the content, so reads are bounded."""

import asyncio
import io
import posixpath
from collections.abc import Awaitable, Callable, Iterable

from pydantic import TypeAdapter, ValidationError

from dradar_operator.api.records.execution_plan import ExecutionPlan
from dradar_operator.api.records.results import AttemptResult
from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.api.v1alpha1.task import AgentOutcome
from dradar_operator.campaigns.evolution import prompts, replies
from dradar_operator.campaigns.evolution.review_inputs import (
    MAX_CHANGED_FILE_CHARACTERS,
    MAX_CHANGED_FILES,
    RolloutRecord,
)
from dradar_operator.campaigns.evolution.roles import Role
from dradar_operator.campaigns.trial.blobs import read_job_stdout
from dradar_operator.controller.errors import TerminalError
from dradar_operator.controller.task.pod_builder import RECEIPTS_DIR
from dradar_operator.evidence import layout
from dradar_operator.evidence.store import EvidenceStore
from dradar_operator.formats.guidance.model import MAX_ARCHIVE_BYTES, Guidance, InvalidGuidanceError
from dradar_operator.formats.trajectory import summary
from dradar_operator.formats.trajectory.steps import TrajectoryStep, read_steps

CHANGES_DIR = f"{RECEIPTS_DIR}/changes"
PROPOSAL_FILE = f"{RECEIPTS_DIR}/guidance.tar"

# These sentences are sent to the diagnoser and the judge.
EXIT_DESCRIPTIONS = {
    AgentOutcome.COMPLETED: "The agent ended by itself.",
    AgentOutcome.TIMED_OUT: "The agent ran out of time.",
    AgentOutcome.OUTPUT_LIMIT: "The agent was stopped for printing too much.",
}
_ERROR_DESCRIPTION = "The agent ended with an error."
_OVER_BUDGET_DESCRIPTION = "The agent used up its model requests."

# A character takes up to four bytes. The extra byte lets the parser detect an oversized reply.
_MAX_REPLY_BYTES = 4 * replies.MAX_REPLY_CHARACTERS + 1
_MAX_STDERR_BYTES = 500
_EMBEDDINGS_ADAPTER = TypeAdapter(list[list[float]])


async def read_trajectory(task_evidence: EvidenceStore, render: Callable[[Iterable[TrajectoryStep]], str]) -> str:
    """Return `render` applied to the steps in the gateway's log, computed in a worker thread."""
    with await task_evidence.open(layout.EXCHANGES_FILE) or io.BytesIO() as exchanges:
        return await asyncio.to_thread(render, read_steps(exchanges))


async def read_rollout(task_evidence: EvidenceStore, attempt: AttemptResult) -> RolloutRecord:
    """Return what a reviewer is shown of `attempt`."""
    if attempt.record.usage and attempt.record.usage.over_budget:
        exit_description = _OVER_BUDGET_DESCRIPTION
    else:
        outcome = attempt.agent.outcome if attempt.agent else AgentOutcome.FAILED
        exit_description = EXIT_DESCRIPTIONS.get(outcome, _ERROR_DESCRIPTION)
    return RolloutRecord(
        trajectory=await read_trajectory(task_evidence, summary.render_transcript),
        final_message=await read_trajectory(task_evidence, summary.get_final_message),
        changes=await _read_changes(task_evidence),
        exit_description=exit_description,
    )


async def read_rating(task_evidence: EvidenceStore) -> replies.RatingReply:
    return replies.parse_rating(await read_job_stdout(task_evidence, layout.AGENT_JOB))


async def read_diagnosis(task_evidence: EvidenceStore) -> replies.DiagnosisReply:
    return replies.parse_diagnosis(await _read_reply_text(task_evidence))


async def read_judgement(task_evidence: EvidenceStore) -> replies.JudgementReply:
    return replies.parse_judgement(await _read_reply_text(task_evidence))


async def read_embeddings(task_evidence: EvidenceStore) -> list[list[float]]:
    try:
        return _EMBEDDINGS_ADAPTER.validate_json(await read_job_stdout(task_evidence, layout.AGENT_JOB))
    except ValidationError:
        stderr = await task_evidence.read_head(layout.get_stream_path(layout.AGENT_JOB, "stderr"), _MAX_STDERR_BYTES)
        detail = (stderr or b"").decode(errors="replace")
        raise replies.InvalidReplyError(f"The embedder's stdout is not a JSON list of vectors. {detail}") from None


async def read_proposal(task_evidence: EvidenceStore) -> Guidance:
    """Return the guidance as the optimizer left it."""
    archive = await task_evidence.read_head(_get_export_path(PROPOSAL_FILE), MAX_ARCHIVE_BYTES)
    return await asyncio.to_thread(Guidance.from_tar, io.BytesIO(archive or b""))


_READERS: dict[str, Callable[[EvidenceStore], Awaitable[object]]] = {
    Role.RATE: read_rating,
    Role.EMBED: read_embeddings,
    Role.DIAGNOSE: read_diagnosis,
    Role.PROPOSE: read_proposal,
    Role.JUDGE: read_judgement,
}


async def validate_output(plan: ExecutionPlan, task_evidence: EvidenceStore) -> None:
    """Raise TerminalError if the role's output is unusable. The attempt is then retried, and never counts as a tie."""
    try:
        if read_output := _READERS.get(plan.output_type or ""):
            await read_output(task_evidence)
    except (replies.InvalidReplyError, InvalidGuidanceError) as error:
        raise TerminalError(Reason.REPLY_INVALID, str(error)) from None


async def _read_changes(task_evidence: EvidenceStore) -> dict[str, bytes | None] | None:
    changes_store = task_evidence / _get_export_path(CHANGES_DIR)
    if not (sizes := await changes_store.list_sizes()):
        return None
    paths = sorted(path for path, size in sizes.items() if size)[:MAX_CHANGED_FILES]
    return {path: await changes_store.read_head(path, MAX_CHANGED_FILE_CHARACTERS) for path in paths}


async def _read_reply_text(task_evidence: EvidenceStore) -> str:
    """Return the reply file's content, or the agent's final message if it wrote no file."""
    content = await task_evidence.read_head(_get_export_path(prompts.REPLY_FILE), _MAX_REPLY_BYTES)
    return (
        content.decode(errors="replace") if content else await read_trajectory(task_evidence, summary.get_final_message)
    )


def _get_export_path(container_path: str) -> str:
    return f"{layout.EXPORTS_DIRECTORY}/{posixpath.basename(container_path)}"
