"""A DRadarRun, from `kubectl apply` to its grades."""

import json
import re
import subprocess

import pytest

from fakes.state import SCORING_KEY
from testbed.installation import MODEL_KEY, RELEASE
from testbed.namespace_client import get_stage
from testbed.paths import ROOT
from testbed.process import wait_until

STAGES = ["Preparing", "Ready", "Running", "Capturing", "Stored", "Uploading", "Submitted", "Graded"]


@pytest.mark.default_tenant
def test_example_run_is_graded(user, admin, dradar, download_evidence):
    user.run_kubectl("apply", "-f", ROOT / "examples/run.yaml")
    user.run_kubectl("wait", "dradarrun/tonight", "--for=condition=Complete", "--timeout=300s")

    tasks = user.wait_for_run("tonight")
    assert [task["score"] for task in tasks] == [1, 1, 0, 1]
    assert dradar.started_tasks == dradar.uploaded_tasks == ["swe-01", "swe-02", "swe-03", "swe-04"]
    assert dradar.state["peak_in_flight"] <= 2
    versions = {submission["metadata"]["harness_version"] for submission in dradar.state["submissions"]}
    assert versions == {task["cliVersion"] for task in tasks}
    assert re.fullmatch(r"\d+\.\d+\.\d+", versions.pop())

    columns = user.run_kubectl("get", "dradar").stdout
    assert re.search(r"tonight +deepswe +Complete +4 +0 +4 +0 +0\.75 +\d", columns)
    assert re.search(r"tonight-3 +swe-03 +Graded +Complete +Completed +0 +\d", columns)

    def has_event_for_each_stage(events):
        return {event["reason"] for event in events if event["involvedObject"]["name"] == "tonight-1"} >= set(STAGES)

    user.wait_for_objects("events", has_event_for_each_stage)

    evidence_directory = download_evidence(user, "tonight")
    task = evidence_directory / "tasks/tonight-1"
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=task, check=True)
    jobs = json.loads((task / "jobs.json").read_text())
    expected_order = ["verify-tools", "prepare-ca", "install", "bind-auth-1", "agent"]
    expected_order += ["commit-1", "collect-1", "capture-1", "pack-1", "verify-bundle-1"]
    assert [name for name in jobs if name in expected_order] == expected_order
    assert jobs["agent"]["argv"][1:] == [
        *("exec", "-C", "/app", "-m", "gpt-6.1-sol", "-c", 'model_reasoning_effort="high"'),
        *("--dangerously-bypass-approvals-and-sandbox", "--json", "-o", "/tmp/dradar-answer.md", "-"),
    ]

    visible_bytes = user.run_kubectl("get", "dradar,events", "--output=json").stdout.encode()
    visible_bytes += admin.run_kubectl("logs", f"deployment/{RELEASE}").stdout.encode()
    visible_bytes += b"".join(file.read_bytes() for file in evidence_directory.rglob("*") if file.is_file())
    assert MODEL_KEY.encode() not in visible_bytes
    assert SCORING_KEY.encode() not in visible_bytes
    user.wait_for_no_pods()


@pytest.mark.usefixtures("held_agent")
def test_logs_and_status_work_during_and_after_task(user, dradar):
    wait_until(lambda: "command_execution" in user.run_kubectl("dradar", "logs", "r-1").stdout, "the live log")
    assert re.search(
        r"r-1 +swe-01 +\S+ +Running +Active +- +0m\d\ds +-", user.run_kubectl("dradar", "status", "r").stdout
    )

    command = ["kubectl", "dradar", "logs", "r-1", "--follow", "--namespace", user.namespace]
    with subprocess.Popen(command, env=user.cluster.env, stdout=subprocess.PIPE, text=True) as follower:
        first_line = follower.stdout.readline()
        dradar.release_agents()
        assert "r-1 Complete swe-01 Graded, score 1" in user.run_kubectl("dradar", "status", "r", "--watch").stdout
        followed_log = first_line + follower.stdout.read()

    user.wait_for_no_pods()
    assert json.loads(followed_log.splitlines()[-1])["type"] == "turn.completed"
    assert user.run_kubectl("dradar", "logs", "r-1").stdout == followed_log


def test_scale_down_stops_no_agent_and_scale_up_starts_more(user, dradar):
    dradar.update_settings(hold=True)
    user.apply_run(total=4, concurrency=2)
    dradar.wait_for_held_agents(2)
    user.wait_for_objects("dtask", lambda tasks: "Ready" in map(get_stage, tasks))

    user.run_kubectl("scale", "dradarrun/r", "--replicas=1")
    dradar.release_agents(count=1)
    user.wait_for_object("drun/r", lambda run: run["status"]["scored"] == 1)
    assert len(dradar.started_tasks) == 2
    dradar.wait_for_held_agents(1)

    user.run_kubectl("scale", "dradarrun/r", "--replicas=3")
    dradar.wait_for_held_agents(3)
    dradar.update_settings(hold=False)
    assert [task["agent"]["outcome"] for task in user.wait_for_run()] == ["Completed"] * 4


def test_suspend_lets_agent_finish_and_deletes_prefetched_pod(user, dradar):
    dradar.update_settings(hold=True)
    user.apply_run(total=2, prefetch=0)
    dradar.wait_for_held_agents(1)
    user.patch_spec(prefetch=1)
    user.wait_for_stage("r-2", "Ready")

    user.patch_spec(suspend=True)
    user.wait_for_stage("r-2", "Pending")
    dradar.update_settings(hold=False)
    user.wait_for_condition("dtask/r-1", "Complete", "Graded")
    user.wait_for_no_pods()
    assert user.get_object("drun/r")["status"]["state"] == "Suspended"
    assert dradar.started_tasks == ["swe-01"]

    user.patch_spec(suspend=False)
    assert [task["score"] for task in user.wait_for_run()] == [1, 1]


@pytest.mark.usefixtures("held_agent")
def test_total_can_decrease_and_increase(user, dradar):
    user.patch_spec(total=3)
    user.wait_for_stage("r-2", "Ready")
    user.patch_spec(total=1)
    user.wait_for_condition("dtask/r-2", "Complete", "Withdrawn")
    dradar.update_settings(hold=False)
    user.wait_for_run()
    assert dradar.started_tasks == ["swe-01"]

    user.patch_spec(total=2)
    assert [task["state"] for task in user.wait_for_run()] == ["Complete", "Withdrawn", "Complete"]
    assert len(dradar.uploaded_tasks) == 2
