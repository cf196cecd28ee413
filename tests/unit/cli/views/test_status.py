"""Tests of `status`."""

import json
import re

import pytest
import yaml
from rich.console import Console

from dradar_operator.api.http.task_rows import TaskRow
from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.cli.views import tables
from dradar_operator.controller.server import evidence_api

UNTRUSTED_TEXT = "[red]a[/b]\x1b[2J\x9b\u202e:smile:"


@pytest.mark.parametrize("arguments", [[], ["tonight"], ["tonight", "--watch"], ["tonight", "-o", "json"]])
async def test_status_sanitizes_untrusted_text(cluster, run_cli, arguments):
    run = cluster.add_run(library=UNTRUSTED_TEXT)
    task = cluster.add_task(run, title=UNTRUSTED_TEXT)
    for resource in (run, task):
        cluster.set_condition(resource, "Halted", UNTRUSTED_TEXT)
        resource.status.get_true_condition("Halted").message = UNTRUSTED_TEXT
    output = (await run_cli("status", *arguments)).stdout
    assert output.replace("\n", "").isprintable()
    assert "[red]a[/b]" in output
    assert ":smile:" in output


async def test_status_distinguishes_unknown_score_and_omits_other_runs_tasks(cluster, run_cli):
    cluster.add_task(cluster.add_run(), 3)
    run = cluster.add_run(total=2)
    cluster.add_task(run, 2)
    cluster.add_task(run, 1, score=0)
    rows = [line.split() for line in (await run_cli("status", "tonight")).stdout.splitlines()[-3:]]
    assert [(row[0], row[-1]) for row in rows] == [("NAME", "SCORE"), ("tonight-1", "0"), ("tonight-2", "-")]
    from_api_server = json.loads((await run_cli("status", "tonight", "-o", "json")).stdout)["tasks"]
    assert [task["status"].get("score") for task in from_api_server] == [0, None]


@pytest.mark.parametrize(("scored", "exit_code"), [(2, 0), (1, 1)])
async def test_watch_exits_0_only_if_every_task_is_scored(cluster, run_cli, scored, exit_code):
    cluster.set_condition(cluster.add_run(total=2, scored=scored))
    result = await run_cli("status", "--watch")
    assert (result.exit_code, f"{scored} of 2 graded" in result.stdout) == (exit_code, True)


async def test_status_in_empty_namespace(run_cli, get_error):
    assert (await run_cli("status")).stdout == "No runs in namespace team.\n"
    assert "requires a campaign name" in await get_error("status", "--watch")


async def test_task_row_fits_narrow_terminal(cluster, capsys):
    run = cluster.add_run()
    task = cluster.add_task(run, title="a-long-title-" * 5, stage="Capturing")
    cluster.set_condition(task, "Halted", "CredentialInOutput", "Why.")
    Console(width=80).print(tables.render_campaign(run, [TaskRow.from_task(task)], cluster.now, 80))
    row, _, note = capsys.readouterr().out.splitlines()[-3:]
    assert re.fullmatch(r"tonight-1  a-long-\S+…  Capturing  Halted  - +- +- *", row)
    assert note == "tonight-1 (Halted:CredentialInOutput): Why."


async def test_truncated_table_keeps_halted_tasks(cluster, run_cli):
    run = cluster.add_run(total=300)
    for number in range(1, 300):
        cluster.set_condition(cluster.add_task(run, number, score=1))
    cluster.set_condition(cluster.add_task(run, 300), "Halted", "the last one")
    output = (await run_cli("status", "tonight")).stdout
    assert ("tonight-299" in output, "the last one" in output, "… and 100 more" in output) == (False, True, True)


async def test_status_falls_back_to_api_server_without_operator(cluster, run_cli, monkeypatch):
    monkeypatch.setattr(evidence_api, "TASKS_PER_CHUNK", 2)
    run = cluster.add_run(total=3)
    for number in (3, 1, 2):
        cluster.set_condition(cluster.add_task(run, number, score=0.5), "Halted")
    from_operator = [(await run_cli("status", "tonight", "-o", output)).stdout for output in ("wide", "json")]
    assert cluster.listed_plurals == []
    cluster.operator_running = False
    from_api_server = [(await run_cli("status", "tonight", "-o", output)).stdout for output in ("wide", "yaml")]
    assert (from_operator[0], json.loads(from_operator[1])["tasks"]) == (
        from_api_server[0],
        yaml.safe_load(from_api_server[1])["tasks"],
    )


async def test_campaign_list_columns_depend_on_kinds(cluster, run_cli):
    cluster.add_run()
    cluster.add_campaign(DRadarEval, {"tasks": {"upload": "0" * 64}, "harnesses": ["nop"]}, "e", "other")
    assert (await run_cli("status")).stdout.split()[:5] == ["NAME", "LIBRARY", "STATE", "RUNNING", "GRADED"]
    rows = [line.split()[:4] for line in (await run_cli("status", "-A")).stdout.splitlines()[1:]]
    assert rows == [["team", "tonight", "DRadarRun", "deepswe"], ["other", "e", "DRadarEval", "-"]]


async def test_watch_rejects_json_output(get_error):
    assert "kubectl get dradartasks --watch -o json" in await get_error("status", "--watch", "-o", "json")
