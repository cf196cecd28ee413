"""Runs the same tasks with Harbor and with the operator, and compares the rewards."""

import pytest

from fakes.sample_tasks import CHECK_CONDITION, SOLVE_COMMAND, build_reward_script
from testbed import harbor

pytestmark = pytest.mark.thorough

REASON_BY_HARBOR_ERROR = {"RewardFileNotFoundError": "RewardMissing", "VerifierTimeoutError": "VerifierTimedOut"}
TASKS = {
    "right": {},
    "wrong": {"solve": "echo 41 > answer"},
    "solution-fails": {"solve": f"{SOLVE_COMMAND}; exit 3"},
    "agent-times-out-and-fails": {"solve": f"sleep 60; {SOLVE_COMMAND}", "tables": "[agent]\ntimeout_sec = 8"},
    "agent-times-out-but-passes": {"solve": f"{SOLVE_COMMAND}; sleep 60", "tables": "[agent]\ntimeout_sec = 8"},
    "verifier-times-out": {"test": "sleep 60", "tables": "[verifier]\ntimeout_sec = 8"},
    "no-reward": {"test": "true"},
    "json-reward": {"test": """echo '{"a": 1, "b": 0.5}' > /logs/verifier/reward.json"""},
    "separate-verifier": {
        "top_level": 'artifacts = ["/tmp/answer"]',
        "tables": '[verifier]\nenvironment_mode = "separate"',
        "solve": f"{SOLVE_COMMAND}; touch stray",
        "test": build_reward_script(f"{CHECK_CONDITION} && [ ! -e stray ]"),
    },
}


def test_rewards_match_harbor(eval_client, images, tmp_path):
    for name, task_fields in TASKS.items():
        eval_client.add_task(name, images.debian, environment=harbor.TASK_ENVIRONMENT_TOML, **task_fields)
    harbor_results = harbor.run_oracle(
        eval_client.user.cluster, eval_client.user.namespace, eval_client.tasks_directory, tmp_path / "jobs", 3
    )
    eval_client.start_eval("oracle", pod={"resources": {"requests": {"cpu": "10m"}}})
    last_attempts = {
        task: [*trial["attempts"], *trial["gradings"]][-1] for (task, _), trial in eval_client.wait_for_trials().items()
    }

    operator_results = {
        task: attempt["record"].get("rewards") or attempt["reason"] for task, attempt in last_attempts.items()
    }
    print(harbor_results)
    assert operator_results == {
        task: REASON_BY_HARBOR_ERROR[result] if isinstance(result, str) else result
        for task, result in harbor_results.items()
    }
    assert operator_results.keys() == TASKS.keys()
