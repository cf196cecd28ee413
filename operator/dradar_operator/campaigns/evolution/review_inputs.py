"""Builds the tar archives that the diagnoser, the optimizer and the judge read. The prompts describe their layout.

The file names and the text in these archives are sent to a model, so changing them changes the method.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from dradar_operator.api.text import sanitize_line
from dradar_operator.campaigns.evolution.redaction import GuidanceRedactor, redact_identifiers
from dradar_operator.campaigns.evolution.replies import DiagnosisReply
from dradar_operator.formats.guidance.model import Guidance, MemoryFile, pack_files
from dradar_operator.formats.untrusted_text import decode_text, format_code_block, truncate_middle

MAX_CHANGED_FILES = 200
MAX_CHANGED_FILE_CHARACTERS = 256_000
MAX_TOTAL_CHANGE_CHARACTERS = 4_000_000

_MAX_MESSAGE_CHARACTERS = 20_000
_SUCCESS_LABELS = {True: "succeeded", False: "failed", None: "no verdict"}


@dataclass(frozen=True)
class RolloutRecord:
    """What a reviewer is shown of one attempt at a task."""

    trajectory: str
    """Rendered as Markdown."""
    final_message: str
    changes: Mapping[str, bytes | None] | None
    """Whole files or patches by path, with None for a deleted file. None if the changes are unknown."""
    exit_description: str
    """One sentence, such as "The agent ran out of time." It must not contain a grade."""
    follow_ups: str = ""
    """The user's later messages in an imported session. Only the diagnoser sees them."""


def build_diagnoser_input(instruction: str, rollouts: Sequence[RolloutRecord]) -> bytes:
    """Return an archive with the task and one directory per rollout."""
    files = {"task.md": instruction}
    for number, rollout in enumerate(rollouts, 1):
        files |= _render_rollout(f"attempt-{number}", rollout)
    return _build_archive(files)


def build_optimizer_input(diagnoses: Sequence[tuple[str, DiagnosisReply]]) -> bytes:
    """Return an archive with one directory per (instruction, diagnosis) pair, by descending severity."""
    files: dict[str, str] = {}
    for number, (instruction, diagnosis) in enumerate(sorted(diagnoses, key=lambda pair: -pair[1].severity), 1):
        files[f"task-{number:03}/task.md"] = instruction
        files[f"task-{number:03}/diagnosis.md"] = _render_diagnosis(diagnosis)
    return _build_archive(files)


def build_judge_input(
    instruction: str, rollout_a: RolloutRecord, rollout_b: RolloutRecord, guidance_versions: Iterable[Guidance] = ()
) -> bytes:
    """Return an archive with the task and both rollouts, from which quotations of `guidance_versions` are removed."""
    redactor = GuidanceRedactor(instruction, guidance_versions)
    return _build_archive(
        {"task.md": instruction}
        | _render_rollout("A", _redact_rollout(rollout_a, redactor))
        | _render_rollout("B", _redact_rollout(rollout_b, redactor))
    )


def _redact_rollout(rollout: RolloutRecord, redactor: GuidanceRedactor) -> RolloutRecord:
    """Redact everything except the changes, which are the work being judged."""
    return replace(
        rollout,
        trajectory=redactor.redact_trajectory(rollout.trajectory),
        final_message=redactor.redact_message(truncate_middle(rollout.final_message, _MAX_MESSAGE_CHARACTERS)),
        exit_description=redact_identifiers(rollout.exit_description),
        follow_ups="",
    )


def _render_rollout(directory: str, rollout: RolloutRecord) -> dict[str, str]:
    final_message = truncate_middle(rollout.final_message.strip(), _MAX_MESSAGE_CHARACTERS)
    files = {
        "ending.md": f"{rollout.exit_description}\n",
        "trajectory.md": rollout.trajectory,
        "final-message.md": f"{format_code_block(final_message) or 'None.'}\n",
        **_render_changes(rollout.changes),
        **({"follow-ups.md": rollout.follow_ups} if rollout.follow_ups else {}),
    }
    return {f"{directory}/{name}": text for name, text in files.items()}


def _render_changes(changes: Mapping[str, bytes | None] | None) -> dict[str, str]:
    """Return an index and renamed copies. The reviewer's CLI would load a file named AGENTS.md as instructions."""
    if not changes:
        return {"changes.md": "The changes were not recorded.\n" if changes is None else "No file was changed.\n"}
    copies, index_lines, remaining_characters = {}, [], MAX_TOTAL_CHANGE_CHARACTERS
    for number, path in enumerate(sorted(changes)[:MAX_CHANGED_FILES], 1):
        if (content := changes[path]) is None:
            description = "deleted"
        elif (text := decode_text(content)) is None:
            description = f"binary, {len(content):,} bytes, not copied"
        elif len(text := truncate_middle(text, MAX_CHANGED_FILE_CHARACTERS)) > remaining_characters:
            description = f"{len(content):,} bytes, not copied for lack of room"
        else:
            description = copy_path = f"changes/{number:03}-{re.sub(r'[^A-Za-z0-9.-]', '_', path[-60:])}.txt"
            copies[copy_path] = text
            remaining_characters -= len(text)
        index_lines.append(f"- {sanitize_line(path, 300)}: {description}\n")
    if len(changes) > MAX_CHANGED_FILES:
        index_lines.append(f"\n{len(changes) - MAX_CHANGED_FILES:,} more changed files are not listed.\n")
    return {"changes.md": "".join(index_lines), **copies}


def _render_diagnosis(diagnosis: DiagnosisReply) -> str:
    sections = {
        "Improvement direction": diagnosis.improvement_direction,
        "Failure modes": diagnosis.failure_mode_analysis,
        "Differences between the attempts": diagnosis.inconsistency_analysis,
    }
    for number, analysis in enumerate(diagnosis.trajectory_analyses, 1):
        title = f"Attempt {number}: {_SUCCESS_LABELS[analysis.successful]}"
        sections[title] = f"{analysis.quality_analysis}\n\n{analysis.issues}"
    blocks = (
        f"## {title}\n\n{format_code_block(text.strip()) or 'Nothing noted.'}\n" for title, text in sections.items()
    )
    return "\n".join([f"Severity: {diagnosis.severity:.2f}\n", *blocks])


def _build_archive(files: Mapping[str, str]) -> bytes:
    return pack_files({path: MemoryFile(text.encode(errors="replace")) for path, text in files.items()})
