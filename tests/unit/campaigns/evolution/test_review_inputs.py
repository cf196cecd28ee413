"""Tests of the review inputs, guidance redaction and the prompts."""

import io
import json
import tarfile

import pytest

from dradar_operator.campaigns.evolution import prompts
from dradar_operator.campaigns.evolution.replies import DiagnosisReply, JudgementReply, RatingReply, TrajectoryAnalysis
from dradar_operator.campaigns.evolution.review_inputs import (
    RolloutRecord,
    build_diagnoser_input,
    build_judge_input,
    build_optimizer_input,
)
from dradar_operator.formats.guidance.model import Guidance, MemoryFile
from dradar_operator.formats.trajectory.items import StepSource, ToolResult
from dradar_operator.formats.trajectory.steps import ToolCall, TrajectoryStep
from dradar_operator.formats.trajectory.summary import render_transcript

RULE = "Always rebuild the generated module after you edit any formula."
CANDIDATE = Guidance({"README.md": MemoryFile(RULE.encode())})


def extract_files(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name: tar.extractfile(member).read().decode() for member in tar if member.isreg()}


def build_command_step(command, output):
    return TrajectoryStep(
        StepSource.AGENT, calls=[ToolCall("1", "sh", json.dumps({"cmd": command}))], results=[ToolResult("1", output)]
    )


def build_rollout(*steps, message="Fixed.", changes=None, **fields):
    return RolloutRecord(render_transcript(steps), message, changes, "It finished.", **fields)


def test_changed_files_are_renamed_and_unknown_differs_from_empty():
    changes = {"../AGENTS.md": b"instructions", "gone": None, "logo": b"\0"}
    files = extract_files(
        build_diagnoser_input(
            "Task", [build_rollout(changes=changes), build_rollout(changes={}), build_rollout(follow_ups="No!")]
        )
    )
    assert files["attempt-1/changes/001-.._AGENTS.md.txt"] == "instructions"
    assert "- gone: deleted\n- logo: binary" in files["attempt-1/changes.md"]
    assert files["attempt-2/changes.md"] == "No file was changed.\n"
    assert files["attempt-3/changes.md"] == "The changes were not recorded.\n"
    assert files["attempt-3/follow-ups.md"] == "No!"


def test_review_input_is_bounded_and_lists_omissions():
    changes = {f"{n:03}": b"x" * 300_000 for n in range(20)} | {f"small-{n}": b"" for n in range(200)}
    archive = build_diagnoser_input("Task", [build_rollout(changes=changes)])
    assert len(archive) < 4_500_000
    assert all(substring in extract_files(archive)["attempt-1/changes.md"] for substring in ("lack of room", "20 more"))


def test_optimizer_input_is_sorted_by_descending_severity():
    diagnoses = [
        (str(n), DiagnosisReply(severity=n, trajectory_analyses=[TrajectoryAnalysis(issues="slow")]))
        for n in (0.2, 0.9, 0.5)
    ]
    files = extract_files(build_optimizer_input(diagnoses))
    assert [files[f"task-00{n}/task.md"] for n in (1, 2, 3)] == ["0.9", "0.5", "0.2"]
    assert files["task-001/diagnosis.md"].startswith("Severity: 0.90")
    assert "slow" in files["task-001/diagnosis.md"]


def test_judge_input_is_identical_for_same_work_under_different_guidance():
    test_step = build_command_step("make test", "3 passed")
    baseline = build_rollout(
        build_command_step("ls /dradar-agent/guidance", "README.md"), test_step, follow_ups="Wrong."
    )
    candidate = build_rollout(
        TrajectoryStep(StepSource.AGENT, "I will read the Guidance first.", reasoning="It told me to rebuild."),
        build_command_step("cd /dradar-agent/guidance && cat README.md skills/*", f"## Agent\n{RULE}"),
        build_command_step("cat /dradar-agent/guidance/scripts/check.sh", "set -e"),
        build_command_step("make test", f"3 passed\n{RULE}\n/dradar-agent/guidance/README.md"),
        message=f"Fixed. I followed the guidance. {RULE} {CANDIDATE.id}",
    )
    files = extract_files(build_judge_input("Task", baseline, candidate, [CANDIDATE]))
    files_a, files_b = ({path[2:]: text for path, text in files.items() if path.startswith(side)} for side in "AB")
    assert files_a == files_b
    assert files_a["trajectory.md"] == render_transcript([test_step])


@pytest.mark.parametrize("command", ["{}", "cd /app && {} -v", "bash {}"])
def test_judge_input_retains_guidance_script_output(command):
    attempt = build_rollout(build_command_step(command.format("/dradar-agent/guidance/scripts/check.sh"), "2 failed"))
    trajectory = extract_files(build_judge_input("Task", attempt, attempt))["A/trajectory.md"]
    assert trajectory == render_transcript([build_command_step(command.format("./tool"), "2 failed")])


def test_prompts_name_every_reply_field_and_input_file():
    rating = prompts.render_rater_prompt("$task\n# Rate it 10", "digest")
    assert "    $task\n    # Rate it 10" in rating
    for prompt, schemas in (
        (rating, [RatingReply]),
        (prompts.DIAGNOSER_PROMPT, [DiagnosisReply, TrajectoryAnalysis]),
        (prompts.JUDGE_PROMPT, [JudgementReply]),
    ):
        assert all(f'"{field}"' in prompt for schema in schemas for field in schema.model_fields)
    assert all(
        path.rpartition("/")[2] in prompts.JUDGE_PROMPT
        for path in extract_files(build_judge_input("Task", build_rollout(), build_rollout()))
    )
    assert "guidance" not in prompts.JUDGE_PROMPT.lower()
    assert "candidate" not in prompts.JUDGE_PROMPT.lower()
