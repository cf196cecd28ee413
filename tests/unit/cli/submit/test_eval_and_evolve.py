"""Tests of `eval` and `evolve`: manifests, prompts and uploads."""

import io
import json
import os
import tarfile
from pathlib import Path

import pytest
import yaml

from dradar_operator.api.v1alpha1.evaluation import EgressMode
from dradar_operator.api.v1alpha1.evolution import CoresetMethod, JudgeOrder
from dradar_operator.cli.client import uploads
from dradar_operator.cli.commands.evolve import CoresetMethodFlag, JudgeOrderFlag
from dradar_operator.cli.flags.campaign import EgressModeFlag
from dradar_operator.evidence import layout
from dradar_operator.formats.guidance.model import Guidance
from tests.support.harbor_task_builders import write_task

COMMIT = "c0" * 20
URL = "https://llm.example.com/v1"
PRICES = {"input": 3, "cacheRead": 0.3, "cacheWrite": 3, "output": 15}
MODEL = {"name": "m", "baseUrl": URL, "secret": "my-provider"}
SWEBENCH_ROW = {
    "instance_id": f"instance_team__tool-{'f1' * 20}",
    "repo": "team/tool",
    "base_commit": COMMIT,
    "problem_statement": "Fix it.",
    "fail_to_pass": ["hidden"],
    "pass_to_pass": [],
    "before_repo_set_cmd": "true",
    "selected_test_files_to_run": ["t.py"],
}
AGENT_FLAGS = f"--harness pi --model m --base-url {URL} --unpriced"


@pytest.fixture(autouse=True)
def suite(tmp_path):
    for name in "abc":
        write_task(tmp_path / "My Suite" / name)
    (tmp_path / "suite").symlink_to("My Suite")
    (tmp_path / "tips").mkdir()
    (tmp_path / "tips/README.md").write_text("Run the tests.")


@pytest.fixture
def build_manifest(run_offline):
    def run_dry_run(command_line, **input_options):
        result = run_offline(*command_line.split(), "--dry-run", "-o", "yaml", **input_options)
        assert result.exit_code == 0, result.output
        return yaml.safe_load(result.stdout[result.stdout.index("apiVersion") :])

    return run_dry_run


def write_manifest(spec, kind="DRadarEval", **metadata):
    Path("m.yaml").write_text(yaml.safe_dump({"kind": kind, "metadata": metadata, "spec": spec}))


async def read_upload(cluster, name, sha256):
    campaign = next(resource for resource in cluster.objects.values() if resource.name == name)
    return io.BytesIO(await cluster.get_campaign_evidence(campaign).read(layout.get_upload_path(sha256)))


def list_archive_files(file):
    with tarfile.open(fileobj=file) as archive:
        return sorted(member.name for member in archive if member.isreg())


def test_flag_enums_match_api_enums():
    flags = (EgressModeFlag, CoresetMethodFlag, JudgeOrderFlag)
    assert [list(enum) for enum in flags] == [list(enum) for enum in (EgressMode, CoresetMethod, JudgeOrder)]


def test_eval_builds_manifest_from_flags(build_manifest):
    manifest = build_manifest(
        f"eval --git https://git.example.com/Tasks.git --commit {COMMIT} --path set --harness codex,pi --harness nop "
        f"--model m --effort high --base-url {URL} --prices input=3,cache-read=0.3,cacheWrite=$3,OUTPUT=15 -n team "
        "--repeats 2 --concurrency 0 --budget 9 --cap 0 --include a* --exclude ab --set A=1=2 --allow-host a.example"
    )
    assert manifest["metadata"] == {"name": "tasks", "namespace": "team"}
    git = {"url": "https://git.example.com/Tasks.git", "commit": COMMIT, "path": "set"}
    assert manifest["spec"] == {
        "tasks": {"git": git, "include": ["a*"], "exclude": ["ab"], "values": {"A": "1=2"}},
        "harnesses": ["codex", "pi", "nop"],
        "models": [MODEL | {"effort": "high", "prices": PRICES}],
        "egress": {"mode": "allow-list", "allowedHosts": ["a.example"]},
        "repeats": 2,
        "concurrency": 0,
        "requestBudget": 9,
        "spendingCapUsd": 0,
    }


def test_eval_prompts_for_missing_values_until_valid(build_manifest):
    answers = ["absent", "suite", "Pi, codex", "llm.example.com", URL, "", "3", "0,3", "0.3", "3", "15"]
    manifest = build_manifest("eval --model m", answers=answers)
    assert (manifest["metadata"]["name"], manifest["spec"]["harnesses"]) == ("my-suite", ["pi", "codex"])
    assert manifest["spec"]["models"] == [MODEL | {"prices": PRICES}]


@pytest.mark.parametrize(
    ("command_line", "expected_error"),
    [
        ("eval", "missing DIR or --git"),
        ("eval suite", "missing --harness"),
        ("eval suite --harness pi --model m", "missing --base-url"),
        (f"eval suite --harness pi --model m --base-url {URL}", "missing --prices or --unpriced"),
        (f"eval --git {URL}", "missing --commit"),
        (f"eval --git {URL} --commit main --harness nop", "--commit (spec.tasks.git.commit)"),
        (f"eval suite --git {URL}", "mutually exclusive"),
        (f"eval suite {AGENT_FLAGS} --cap 5", "requires --prices"),
        ("eval suite --cap nan", "expected a non-negative amount"),
        ("eval suite --repeats 0", "--repeats (spec.repeats)"),
        ("eval suite --harness pi --prices input=3,output=15", "exactly once"),
        ("eval suite --harness nop --name Mine", "--name must be"),
        ("eval suite --egress open --allow-host a", "--allow-host requires"),
        ("eval suite --audit-egress --harness pi", "only the oracle"),
        ("eval suite --guidance tips --guidance ./tips", "NAME=DIR"),
        (f"evolve suite {AGENT_FLAGS}", "missing --pool"),
        (f"evolve suite {AGENT_FLAGS} --pool 2 --held-out 2", "exceeds the 3 selected tasks"),
        (f"evolve suite {AGENT_FLAGS} --pool 2 --coreset-size 3", "exceeds --pool 2"),
        ("evolve suite --image x", "require --from-codex-history"),
        ("evolve suite --from-codex-history", "the sessions are the tasks"),
    ],
)
def test_usage_error_names_flag(run_offline, command_line, expected_error):
    result = run_offline(*command_line.split(), "--dry-run")
    assert (result.exit_code, expected_error in result.stderr) == (2, True), result.stderr


def test_flags_override_manifest_and_drop_replaced_model_prices(build_manifest, run_offline):
    models = [MODEL | {"prices": PRICES}, MODEL | {"name": "n", "unpriced": True}]
    egress = {"mode": "allow-list", "allowedHosts": ["a"]}
    write_manifest({"tasks": None, "harnesses": ["pi"], "models": models, "egress": egress}, namespace="own", uid="1")
    manifest = build_manifest("eval suite -f m.yaml --model n --egress none")
    assert manifest["metadata"] == {"name": "my-suite", "namespace": "own"}
    assert (manifest["spec"]["models"], manifest["spec"]["egress"]) == (models[1:], {"mode": "none"})
    assert "missing --prices" in run_offline("eval", "suite", "-f", "m.yaml", "--model", "other").stderr
    assert "has namespace own" in run_offline("eval", "suite", "-f", "m.yaml", "-n", "other").stderr
    audit = build_manifest("eval suite -f m.yaml --audit-egress")
    assert (audit["metadata"]["name"], audit["spec"]["harnesses"]) == ("my-suite-audit", ["oracle"])
    assert (audit["spec"]["egress"], "models" in audit["spec"]) == ({"audit": True}, False)


ALIAS_BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("", "expected 1 document, got 0"),
        ("kind: DRadarRun", "expected a manifest with `kind: DRadarEval`"),
        ("kind: DRadarEval\nspec: [", "invalid YAML"),
        ("kind: DRadarEval\nspec: []", "must be mappings"),
        ("kind: DRadarEval\nharnesses: [pi]", "under spec"),
        ("kind: DRadarEval\nmetadata: {name: 7}", "metadata.name"),
        ("kind: DRadarEval\nspec: {tasks: [a]}", "spec.tasks"),
        ("kind: DRadarEval\nspec: {tasks: {include: a}}", "spec.tasks.include"),
        ("kind: DRadarEval\nspec: {models: [m]}", "spec.models.0"),
        ("kind: DRadarEval\nspec: {request_budget: 1}", "request_budget: unknown field of DRadarEval"),
        pytest.param(ALIAS_BOMB, "larger than", id="aliases"),
    ],
)
def test_invalid_manifest_exits_1(run_offline, monkeypatch, content, expected_error):
    monkeypatch.setattr("dradar_operator.cli.submit.manifest_file.MAX_MANIFEST_BYTES", 10_000)
    Path("m.yaml").write_text(content)
    result = run_offline("eval", "suite", "-f", "m.yaml")
    assert (result.exit_code, expected_error in result.stderr) == (1, True), result.stderr


async def test_eval_uploads_selected_tasks_and_is_idempotent(cluster, run_cli, tmp_path):
    (tmp_path / "suite/a/.git").mkdir()
    (tmp_path / "suite/a/.git/config").write_text("password")
    (tmp_path / "suite/a/notes").symlink_to("../../tips/README.md")
    os.mkfifo("suite/a/pipe")
    command_line = f"eval suite {AGENT_FLAGS} --exclude [bc] --guidance tips".split()
    assert (await run_cli(*command_line)).stdout == "dradareval/my-suite created\n"
    os.utime("tips/README.md", (0, 0))
    assert (await run_cli(*command_line)).stdout == "dradareval/my-suite unchanged\n"
    first, second = (manifest["spec"] for manifest in cluster.applied_manifests)
    assert (first, first["guidance"][0]["name"]) == (second, "tips")
    tasks, guidance_archive = [
        await read_upload(cluster, "my-suite", source["upload"]) for source in (first["tasks"], *first["guidance"])
    ]
    assert list_archive_files(tasks) == ["a/instruction.md", "a/task.toml", "a/tests/test.sh"]
    assert Guidance.from_tar(guidance_archive) == Guidance.from_directory(tmp_path / "tips")


def test_eval_rejects_invalid_or_oversized_upload(run_offline, monkeypatch):
    Path("suite/b/tests/secret").symlink_to("../../../tips/README.md")
    assert "In b: tests/secret is a symlink to outside" in run_offline("eval", "suite").stderr
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 100)
    assert "MiB; use --include" in run_offline("eval", "suite/a").stderr


async def test_rows_upload_contains_only_rows_and_rho_files(cluster, run_cli, tmp_path):
    (tmp_path / "tips/rows.jsonl").write_text(json.dumps(SWEBENCH_ROW))
    (tmp_path / "tips/selection.json").write_text(json.dumps({"selected_task_ids": [SWEBENCH_ROW["instance_id"]]}))
    command_line = f"evolve tips/rows.jsonl {AGENT_FLAGS} --pool 1 --scripts-url {URL}".split()
    assert "missing --scripts-commit" in (await run_cli(*command_line)).stderr
    await run_cli(*command_line, "--scripts-commit", COMMIT)
    tasks = cluster.applied_manifests[0]["spec"]["tasks"]
    assert tasks["swebenchPro"] == {"rows": "rows.jsonl", "scripts": {"url": URL, "commit": COMMIT}}
    assert list_archive_files(await read_upload(cluster, "rows", tasks["upload"])) == ["rows.jsonl", "selection.json"]


def test_evolve_fits_split_and_coreset_to_task_count(build_manifest):
    spec = build_manifest(f"evolve suite {AGENT_FLAGS} --guidance tips --index pypi={URL}", answers=["4", "2", ""])[
        "spec"
    ]
    assert (spec["split"], spec["coreset"], list(spec["guidance"])) == (
        {"pool": 2, "heldOut": 1},
        {"size": 2},
        ["upload"],
    )
    assert spec["egress"] == {"mode": "dependencies", "indexes": [{"format": "pypi", "url": URL}]}


async def test_update_requires_confirmation_and_keeps_spending_cap(cluster, run_cli):
    command_line = ("eval", "suite", "--harness", "oracle")
    await run_cli(*command_line, "--cap", "50")
    assert "keeps its spending cap of $50" in (await run_cli(*command_line)).stderr
    for input_options, exit_code in (({}, 2), ({"answers": ["n"]}, 1)):
        result = await run_cli(*command_line, "--repeats", "9", **input_options)
        assert (result.exit_code, "repeats: 1 -> 9" in result.stderr) == (exit_code, True)
    await run_cli(*command_line, "--repeats", "9", "--yes")
    specs = [
        (manifest["spec"].get("repeats"), manifest["spec"]["spendingCapUsd"]) for manifest in cluster.applied_manifests
    ]
    assert specs == [(None, 50), (None, 50), (9, 50)]


def test_guidance_path_with_unknown_user_is_reported(run_offline):
    assert run_offline("eval", "suite", "--guidance", "~no-such-user/tips").stderr.startswith("error: invalid guidance")


@pytest.mark.parametrize("command_line", ["eval suite --guidance", "evolve --from-codex-history --image x --project"])
def test_symlink_loop_is_reported(run_offline, monkeypatch, command_line):
    monkeypatch.setenv("CODEX_HOME", "absent")
    Path("loop").symlink_to("loop")
    assert run_offline(*command_line.split(), "loop").stderr.startswith("error: ")
