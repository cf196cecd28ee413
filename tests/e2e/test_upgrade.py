"""An upgrade from the released commit to the working tree, while agents run, repeats no agent and changes no result."""

import json

import pytest

from fakes.sample_tasks import SOLVE_COMMAND
from testbed.eval_client import MODEL, EvalClient
from testbed.installation import OPERATOR_PODS, RELEASE
from testbed.namespace_client import get_true_condition
from testbed.process import wait_until
from testbed.release import install_release, upgrade_to_working_tree
from tests.golden.files import assert_contains

pytestmark = [pytest.mark.thorough, pytest.mark.exclusive, pytest.mark.default_tenant]

RELEASED_COMMIT = "7756a11"
TIMEOUT_SECONDS = 600
RUN_SCORES = {"swe-01": 1, "swe-02": 1, "swe-03": 0, "swe-04": 1}
# Two run at a time: one pair ends before the upgrade, one runs during it, and one starts after it.
EVAL_VERDICTS = {"t1": "Pass", "t2": "Fail", "t3": "Pass", "t4": "Pass", "t5": "Fail", "t6": "Pass"}
SEPARATE_VERIFIER_TASKS = {"t1", "t4", "t6"}


@pytest.fixture
def released(installation, create_user, tmp_path):
    """Depends on `create_user`, so that the working tree is installed again before the users' campaigns are deleted."""
    try:
        yield install_release(installation, RELEASED_COMMIT, tmp_path)
    finally:
        installation.apply_crds()
        installation.install_chart()


def start_run(user, dradar):
    """Return when one task is graded, one agent runs, one Pod waits for a slot, and the last task does not exist."""
    # The release rejects an `execution_environment`, and halts if the server repeats a task.
    dradar.update_settings(hold=True, execution_environment=False, recommend=list(RUN_SCORES))
    user.apply_run(total=len(RUN_SCORES))
    dradar.wait_for_held_agents(1)
    dradar.release_agents(count=1)

    def list_stages():
        return sorted(task.get("status", {}).get("stage", "") for task in user.list_objects("dradartasks"))

    expected_stages = ["Graded", "Ready", "Running"]
    wait_until(lambda: list_stages() == expected_stages, f"the stages {expected_stages}", TIMEOUT_SECONDS)
    dradar.wait_for_held_agents(1)


def start_evaluation(eval_client, dradar, git_host):
    """Return when two trials are graded and two agents run. It uses no CLI, which would be the working tree's."""
    for name, verdict in EVAL_VERDICTS.items():
        eval_client.add_task(
            name,
            prompt=f"Task {name}. [[run {SOLVE_COMMAND if verdict == 'Pass' else 'echo 41 > answer'}]] [[hold]]",
            environment='workdir = "/app"',
            top_level='artifacts = ["/app/answer"]',
            tables='[verifier]\nenvironment_mode = "separate"' if name in SEPARATE_VERIFIER_TASKS else "",
        )
    spec = {
        "tasks": {"git": git_host.push_directory(eval_client.tasks_directory)},
        "harnesses": ["codex"],
        "models": [MODEL],
    }
    eval_client.user.apply_resource("DRadarEval", "e", spec | {"concurrency": 2})

    def wait_for_agents(started_count):
        def are_held():
            requests = eval_client.provider_requests
            return (len(list_started_trials(requests)), sum(request["held"] for request in requests)) == (
                started_count,
                2,
            )

        wait_until(are_held, f"{started_count} started agents, of which 2 are held", TIMEOUT_SECONDS)

    wait_for_agents(2)
    dradar.release_provider_requests(eval_client.provider_key, count=2)
    wait_for_agents(4)
    wait_until(lambda: count_scored_trials(eval_client.user) == 2, "2 graded trials", TIMEOUT_SECONDS)


def list_started_trials(requests):
    """List the task of each agent's first request, as the provider recorded it."""
    first_prompts = [request["prompt"] for request in requests if request["is_first_turn"]]
    return sorted(name for prompt in first_prompts for name in EVAL_VERDICTS if f"Task {name}." in prompt)


def count_scored_trials(user):
    return sum("call" in task["spec"] and "score" in task["status"] for task in get_tasks(user, "Complete").values())


def get_tasks(user, state):
    tasks = (task for task in user.list_objects("dradartasks") if task.get("status", {}).get("state") == state)
    return {task["metadata"]["name"]: {"spec": task["spec"], "status": task["status"]} for task in tasks}


def get_start_gates(user):
    """Map each task whose agent has started to its start gate, which holds the Pod's UID and the start time."""
    gates = {task["metadata"]["name"]: task.get("status", {}).get("gate") for task in user.list_objects("dradartasks")}
    return {name: gate for name, gate in gates.items() if gate}


def hash_evidence(admin, user, task_names):
    """Return the `sha256sum` line of every evidence file of those tasks, computed in the operator's Pod."""
    directories = " ".join(f"/evidence/{user.namespace}/*/*/tasks/{name}" for name in task_names)
    script = f"find {directories} -type f -exec sha256sum {{}} +"
    return set(admin.run_kubectl("exec", f"deployment/{RELEASE}", "--", "sh", "-c", script).stdout.splitlines())


def get_operator_images(admin):
    pods = [pod for pod in admin.list_objects("pods", OPERATOR_PODS) if "deletionTimestamp" not in pod["metadata"]]
    return [pod["spec"]["containers"][0]["image"] for pod in pods]


def test_upgrade_repeats_no_agent_and_changes_no_result(
    released, installation, admin, user, dradar, git_host, images, download_evidence, tmp_path
):
    eval_client = EvalClient(user, tmp_path / "tasks", images.bare)
    start_run(user, dradar)
    start_evaluation(eval_client, dradar, git_host)
    completed_tasks, start_gates = get_tasks(user, "Complete"), get_start_gates(user)
    evidence_hashes = hash_evidence(admin, user, completed_tasks)
    assert get_operator_images(admin) == [released.values["images"]["operator"]]
    assert (len(dradar.started_tasks), len(dradar.uploaded_tasks)) == (2, 1)
    assert len(start_gates.keys() - completed_tasks.keys()) == 3

    upgrade_to_working_tree(installation)
    assert get_operator_images(admin) == [installation.values["images"]["operator"]]
    dradar.update_settings(hold=False)
    dradar.release_provider_requests(eval_client.provider_key)
    for campaign in ("drun/r", "deval/e"):
        user.wait_for_object(campaign, lambda resource: get_true_condition(resource, "Complete"), TIMEOUT_SECONDS)

    # Each agent started once, by the fakes' counts, and those that were running stayed in their Pods.
    requests = eval_client.provider_requests
    assert dradar.started_tasks == dradar.uploaded_tasks == list(RUN_SCORES)
    assert list_started_trials(requests) == list(EVAL_VERDICTS)
    assert_contains(get_start_gates(user), start_gates)

    # What had ended is unchanged.
    assert_contains(get_tasks(user, "Complete"), completed_tasks)
    assert hash_evidence(admin, user, completed_tasks) == evidence_hashes

    # Every result is the expected one, and usage from both sides of the upgrade is counted once.
    run_tasks = [task for task in user.list_objects("dradartasks") if task["spec"]["campaign"]["name"] == "r"]
    assert {task["spec"]["title"]: task["status"]["score"] for task in run_tasks} == RUN_SCORES
    download_evidence(user, "r")  # exits with 1 if a checksum differs
    trials = eval_client.get_results()["trials"]
    assert {trial["task"]: trial["verdict"] for trial in trials} == EVAL_VERDICTS
    (report,) = json.loads(user.run_kubectl("dradar", "report", "e", "--output=json").stdout)["harnesses"]
    assert (report["passed"], report["failed"], report["invalid"], report["retries"]) == (4, 2, 0, 0)
    assert report["output_tokens"] == sum(request["usage"]["output"] for request in requests)
    user.wait_for_no_pods()
