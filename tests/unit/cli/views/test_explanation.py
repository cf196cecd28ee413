"""Tests of `why` and `shell`."""

import os
import shutil
from datetime import UTC, datetime, timedelta

from dradar_operator.api.v1alpha1.task import Stage

POD_PATH = "/api/v1/namespaces/team/pods/tonight-1"


def make_pod(task, **status):
    return {
        "metadata": {"name": task.name, "namespace": "team", "ownerReferences": [task.to_owner_reference()]},
        "status": status,
    }


async def test_why_explains_pending_and_ready_task(cluster, run_cli):
    run = cluster.add_run(running=1)
    task = cluster.add_task(run)
    assert "no Pod yet" in (await run_cli("why", task.name)).stdout
    cluster.objects_by_path[POD_PATH] = make_pod(task)
    events = [
        {"metadata": {"resourceVersion": version}, "message": text}
        for version, text in (("10", "Pulling\x1b"), ("9", "Put"))
    ]
    cluster.objects_by_path["/api/v1/namespaces/team/events"] = {"items": events}
    assert (await run_cli("why", task.name)).stdout.endswith("The Pod is Pending. Latest event: Pulling\n")
    task.status.stage, run.spec.suspend = Stage.READY, True
    explanation = (await run_cli("why", task.name)).stdout
    assert ("1 of 1 are in use" in explanation, "spec.suspend" in explanation) == (True, True)


async def test_why_reports_unavailable_operator(cluster, run_cli):
    cluster.add_run(state="Active")
    assert (await run_cli("why", "tonight")).stdout.endswith("Nothing is blocking the campaign.\n")
    cluster.operator_running = False
    assert (await run_cli("why", "tonight")).stdout.splitlines()[1].startswith("The operator is not running")


async def test_why_groups_tasks_by_halt_reason(cluster, run_cli):
    run = cluster.add_run(total=3)
    for number in (1, 2, 3):
        task = cluster.add_task(run, number, pod_kept_until=datetime.now(UTC) + timedelta(hours=1))
        cluster.set_condition(task, "Halted", "ImageUnfit", "It has no Python.")
    assert (await run_cli("why", "tonight")).stdout.endswith(
        "tonight-1 and 2 more (Halted:ImageUnfit): It has no Python.\n"
    )
    explanation = (await run_cli("why", "tonight-3")).stdout
    assert all(text in explanation for text in ("It has no Python.", "no model time", "dradar shell tonight-3"))


async def test_shell_requires_retained_pod(cluster, run_cli, get_error, monkeypatch):
    def fake_execv(_program, argv):
        raise SystemExit(" ".join(argv))

    monkeypatch.setattr(os, "execv", fake_execv)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    task, running = cluster.add_task(cluster.add_run()), [{"name": "task", "state": {"running": {}}}]
    assert "still in progress" in await get_error("shell", task.name)
    cluster.set_condition(task, "Halted")
    cluster.objects_by_path[POD_PATH] = make_pod(cluster.add_task(cluster.add_run("other")), containerStatuses=running)
    assert "no running container" in await get_error("shell", task.name)
    cluster.objects_by_path[POD_PATH] = make_pod(task, containerStatuses=running)
    command = (await run_cli("shell", task.name, "--", "ls", "-n")).output
    assert (command.split()[:2], command.split()[-3:]) == (["kubectl", "exec"], ["/app", "ls", "-n"])
