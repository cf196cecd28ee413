"""DRadarEvolution with real agent CLIs on a real Git repository. The model and the package index are fakes."""

import time
from collections import Counter

import pytest

from fakes import projects
from fakes.indexes import DEPENDENCY
from fakes.manifests import HTTP_PORT, SERVICE_NAME
from testbed.eval_client import MODEL
from testbed.installation import FAKES_NAMESPACE, OPERATOR_PODS
from testbed.namespace_client import get_true_condition

INDEX = {"url": f"http://{SERVICE_NAME}.{FAKES_NAMESPACE}.svc:{HTTP_PORT}/pypi", "format": "pypi"}


def publish_swebench_rows(eval_client, images, git_host, count):
    scripts = eval_client.tasks_directory.with_name("scripts")
    projects.write_rows(eval_client.tasks_directory, images.project, count, "csv")
    projects.write_scripts(scripts, count)
    return {
        "git": git_host.push_directory(eval_client.tasks_directory),
        "swebenchPro": {"rows": "rows.csv", "scripts": git_host.push_directory(scripts)},
    }


def count_calls_by_role(eval_client):
    return Counter(request["role"] for request in eval_client.provider_requests if request["is_first_turn"])


def test_evolution_accepts_helpful_candidate_and_leaks_no_hidden_data(eval_client, images, git_host, tmp_path):
    # Bug 3 needs no guidance. Without it, the baseline fails every task, however the task names hash into the split.
    tasks = publish_swebench_rows(eval_client, images, git_host, 5) | {"exclude": [projects.get_instance_id(3)]}
    eval_client.start_evolution(
        tasks=tasks,
        split={"pool": 2, "heldOut": 2},
        coreset={"size": 1},
        rollouts=2,
        egress={"indexes": [INDEX]},
    )
    trials = eval_client.wait_for_trials()

    assert Counter((arm, trial["verdict"]) for (_, arm), trial in trials.items()) == {
        ("baseline", "Fail"): 2,
        ("final", "Pass"): 2,
    }
    lineage = eval_client.get_results()["lineage"]
    (first_round,) = lineage["rounds"]
    scores = {
        candidate["id"]: [verdict["score"] for verdict in candidate["verdicts"]]
        for candidate in first_round["candidates"]
    }
    assert sorted(scores.values()) == [[-3, -3], [0, 0], [6, 6]]
    assert scores[first_round["accepted"]] == [6, 6]
    assert lineage["preflights"] == 4
    assert count_calls_by_role(eval_client) == {
        "solver": 2 + 2 + 3 + 4,
        "rater": 2,
        "diagnoser": 1,
        "optimizer": 3,
        "judge": 6,
    }
    model_input = "\n".join(text for request in eval_client.provider_requests for text in request["new_texts"])
    assert "fake-bug-" in model_input
    assert [
        word for word in (*projects.list_commits()[1:6], "instance_", "test_price_", "reward") if word in model_input
    ] == []

    user = eval_client.user
    assert first_round["accepted"] in user.run_kubectl("dradar", "report", "e").stdout
    user.run_kubectl("dradar", "guidance", "export", "e", "--to", tmp_path / "winner")
    assert "rebuild whatever is generated" in (tmp_path / "winner/README.md").read_text()


def test_solver_can_download_dependencies_but_not_fix_or_own_project(eval_client, images, git_host):
    projects.write_harbor_tasks(eval_client.tasks_directory, images.project, 1)
    download = "pip download --quiet --retries 0 --dest /tmp"
    must_fail = (
        f"git cat-file -e {projects.list_commits()[1]}",
        f"{download} {projects.PROJECT}",
        f"python3 -c 'import urllib.request as u; u.urlopen(\"http://{git_host.address}/\")'",
    )
    checks = " && ".join([f"{download} {DEPENDENCY}", *(f"! {command}" for command in must_fail)])
    (eval_client.tasks_directory / "bug-001/solution/solve.sh").write_text(
        f"#!/bin/sh\n{checks} && {projects.build_complete_fix_command(1)}\n"
    )
    eval_client.start_eval("oracle", egress={"mode": "dependencies", "indexes": [INDEX]})

    (trial,) = eval_client.wait_for_trials().values()
    assert trial["verdict"] == "Pass"
    refused = " ".join(trial["attempts"][0]["record"]["traffic"]["agent"]["refused"])
    assert projects.PROJECT in refused
    assert git_host.address in refused


@pytest.mark.thorough
def test_evolution_keeps_guidance_when_all_candidates_are_harmful(eval_client, images, git_host):
    key = f"{eval_client.provider_key}-harmful-garbled"
    eval_client.user.set_secret("my-provider", {"key": key})
    projects.write_harbor_tasks(eval_client.tasks_directory, images.project, 3)
    embeddings = MODEL | {"name": "embedding"}
    eval_client.start_evolution(
        harness="claude-code",
        tasks={"git": git_host.push_directory(eval_client.tasks_directory)},
        split={"pool": 2, "heldOut": 1},
        coreset={"size": 1, "embeddings": embeddings},
        rollouts=1,
        candidates=1,
    )

    assert [arm for _, arm in eval_client.wait_for_trials()] == ["baseline"]
    assert get_true_condition(eval_client.user.get_object("devo/e"), "Complete")["reason"] == "GuidanceKept"
    (candidate,) = eval_client.get_results()["lineage"]["rounds"][0]["candidates"]
    assert [verdict["score"] < 0 for verdict in candidate["verdicts"]] == [True, True]
    assert "Halted:ReplyInvalid" in [task["status"]["state"] for task in eval_client.user.list_objects("dradartasks")]


@pytest.mark.thorough
@pytest.mark.exclusive
def test_default_size_evolution_repeats_no_call_across_operator_kills(eval_client, images, git_host, admin):
    projects.write_harbor_tasks(eval_client.tasks_directory, images.project, 200)
    eval_client.start_evolution(
        tasks={"git": git_host.push_directory(eval_client.tasks_directory)}, concurrency=8, prefetch=2
    )
    start = time.monotonic()
    for call_count in (40, 150, 290, 330, 360, 450):
        eval_client.user.wait_for_object(
            "devo/e",
            lambda evolution, call_count=call_count: evolution.get("status", {}).get("calls", 0) >= call_count,
            1800,
        )
        admin.run_kubectl("delete", "pod", OPERATOR_PODS, "--grace-period=0", "--force")
    trials = eval_client.wait_for_trials()

    print(f"{time.monotonic() - start:.0f} s", eval_client.user.run_kubectl("dradar", "report", "e").stdout)
    assert count_calls_by_role(eval_client) == {
        "solver": 360,
        "rater": 100,
        "diagnoser": 10,
        "optimizer": 3,
        "judge": 60,
    }
    passed = Counter(arm for (_, arm), trial in trials.items() if trial["verdict"] == "Pass")
    assert passed["baseline"] < passed["final"] == 100
