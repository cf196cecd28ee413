"""Tests of the fake provider against the real prompts, review inputs and parsers, with a shell instead of a CLI."""

import io
import json
import shutil
import subprocess
import tarfile
from collections import Counter

import pytest

from dradar_operator.campaigns.evolution import prompts, replies, review_inputs
from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE, Guidance
from dradar_operator.formats.guidance.prompt import prepend_guidance_preface
from dradar_operator.formats.trajectory.items import StepSource, ToolResult
from dradar_operator.formats.trajectory.steps import ToolCall, TrajectoryStep
from dradar_operator.formats.trajectory.summary import get_final_message, render_transcript, summarize_trajectory
from fakes import projects
from fakes.provider.conversation import Conversation, RunCommand
from fakes.provider.evolution import respond_in_role

AGENT_DIR = "/dradar-agent"


@pytest.fixture(scope="module")
def task_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("task_directory")
    projects.write_repository(directory / "app")
    projects.write_harbor_tasks(directory, "image", 1)
    return directory


class LocalAgent:
    """Runs the fake provider's commands in a local directory."""

    def __init__(self, directory, task_directory, key):
        self.directory, self.app, self.key, self.memory = directory / "agent", task_directory / "app", key, Counter()
        self.task = (task_directory / "bug-001/instruction.md").read_text()

    def run(self, prompt, guidance=EMPTY_GUIDANCE, review_input=None):
        shutil.rmtree(self.directory, ignore_errors=True)
        subprocess.run(["git", "checkout", "--quiet", "."], cwd=self.app, check=True)
        archives = {"guidance": guidance.to_tar()} | ({"case": review_input} if review_input else {})
        for name, archive in archives.items():
            with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
                tar.extractall(self.directory / name, filter="data")
        steps, outputs = [], ()
        while isinstance(
            decision := respond_in_role(
                Conversation(prompt, outputs=outputs, has_shell=True, key=self.key, counters=self.memory)
            ),
            RunCommand,
        ):
            command = decision.command.replace(AGENT_DIR, str(self.directory))
            output = subprocess.check_output(["sh", "-c", command], cwd=self.app, text=True)
            outputs += (output.replace(str(self.directory), AGENT_DIR),)
            call = ToolCall("1", "sh", json.dumps({"cmd": decision.command}))
            steps.append(TrajectoryStep(StepSource.AGENT, calls=[call], results=[ToolResult("1", outputs[-1])]))
        return [*steps, TrajectoryStep(StepSource.AGENT, decision.text)]

    def get_reply(self, prompt, review_input):
        steps, file = self.run(prompt, review_input=review_input), self.directory / "reply/reply.json"
        return file.read_text() if file.exists() else get_final_message(steps)

    def solve_task(self, guidance):
        steps = self.run(prepend_guidance_preface(self.task), guidance)
        return review_inputs.RolloutRecord(render_transcript(steps), get_final_message(steps), None, "It finished.")

    def is_fixed(self):
        return "return value * 3 + 1\n" in (self.app / "abacus/formulas.py").read_text()

    def propose_guidance(self, diagnosis):
        self.run(prompts.OPTIMIZER_PROMPT, review_input=review_inputs.build_optimizer_input([(self.task, diagnosis)]))
        return Guidance.from_directory(self.directory / "guidance")

    def judge_rollouts(self, rollout_a, rollout_b):
        review_input = review_inputs.build_judge_input(self.task, rollout_a, rollout_b)
        return replies.parse_judgement(self.get_reply(prompts.JUDGE_PROMPT, review_input)).value


@pytest.mark.parametrize(
    ("key", "expected_fixes", "candidate_second_scores", "candidate_first_scores"),
    [
        ("sk-fake", [True, False, False], [6, -3, 0], [-6, 3, 0]),
        ("sk-fake-biased", [True, False, False], [9, 0, 3], [-3, 6, 3]),
        ("sk-fake-harmful", [False] * 3, [-3] * 3, [3] * 3),
    ],
)
def test_fake_roles_derive_round_from_review_inputs(
    tmp_path, task_directory, key, expected_fixes, candidate_second_scores, candidate_first_scores
):
    agent = LocalAgent(tmp_path, task_directory, key)
    baseline = agent.solve_task(EMPTY_GUIDANCE)
    assert not agent.is_fixed()
    diagnosis = replies.parse_diagnosis(
        agent.get_reply(prompts.DIAGNOSER_PROMPT, review_inputs.build_diagnoser_input(agent.task, [baseline] * 3))
    )
    assert (diagnosis.severity, len(diagnosis.trajectory_analyses)) == (0.9, 3)
    candidates = [agent.propose_guidance(diagnosis) for _ in range(3)]
    assert len({EMPTY_GUIDANCE, *candidates}) == 4
    attempts, outcomes = zip(
        *((agent.solve_task(candidate), agent.is_fixed()) for candidate in candidates), strict=True
    )
    assert list(outcomes) == expected_fixes
    assert [agent.judge_rollouts(baseline, attempt) for attempt in attempts] == candidate_second_scores
    assert [agent.judge_rollouts(attempt, baseline) for attempt in attempts] == candidate_first_scores


def test_garbled_judge_reply_is_valid_on_retry(tmp_path, task_directory):
    agent = LocalAgent(tmp_path, task_directory, "sk-fake-garbled")
    attempt = agent.solve_task(EMPTY_GUIDANCE)
    with pytest.raises(replies.InvalidReplyError):
        agent.judge_rollouts(attempt, attempt)
    assert agent.judge_rollouts(attempt, attempt) == 0


def test_fake_rater_returns_valid_and_varied_ratings():
    rater_prompts = (
        prompts.render_rater_prompt(f"fake-bug-{n} [[status 500]]", summarize_trajectory([])) for n in range(1, 221)
    )
    ratings = [replies.parse_rating(respond_in_role(Conversation(prompt)).text) for prompt in rater_prompts]
    assert len({rating.abstract_fingerprint for rating in ratings}) > 200


def test_uneven_key_varies_solver_duration_up_to_twelve_seconds():
    commands = (
        respond_in_role(Conversation(f"fake-bug-{n}", has_shell=True, key="sk-fake-uneven")) for n in range(1, 14)
    )
    assert {run.command.partition(";")[0] for run in commands} == {f"sleep {seconds}" for seconds in range(13)}
