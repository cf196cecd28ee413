"""Tests for SWE-bench Pro rows, RHO's input files, and the conversion of a row into a task."""

import csv
import hashlib
import io
import json

import pytest

from dradar_operator.formats.git.commands import RepositoryCommands
from dradar_operator.formats.harbor_task.reader import read_task
from dradar_operator.formats.swebench import rows as rows_module
from dradar_operator.formats.swebench.convert import write_row_task
from dradar_operator.formats.swebench.files import InvalidInputError
from dradar_operator.formats.swebench.inputs import read_inputs
from dradar_operator.formats.swebench.row import SwebenchRow, get_image_name, get_public_name
from dradar_operator.formats.swebench.rows import read_rows
from dradar_operator.formats.swebench.split import sort_by_seeded_hash, split_tasks

FIX, BASE = "f1c0" * 10, "ba5e" * 10
COMMANDS = RepositoryCommands("/tools/busybox", "/state")
RECORD = {
    "instance_id": f"instance_Team__Tool-{FIX}-vnan",
    "repo": "Team/Tool",
    "base_commit": BASE,
    "problem_statement": 'It "breaks";\nmend it,\u2028é.',
    "patch": "diff --git a/a b/a\n+" + "x" * 140_000 + "\n",
    "fail_to_pass": """['hidden one', "it's two"]""",
    "pass_to_pass": "[]",
    "before_repo_set_cmd": f"git reset --hard {BASE}\ngit checkout {FIX} -- t.py\n",
    "selected_test_files_to_run": '["t.py", "TestGo"]',
}


def make_row(**fields):
    return SwebenchRow.model_validate(RECORD | fields)


def format_csv(record, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([record, record.values()])
    return file.getvalue()


def write_and_read_rows(tmp_path, content):
    (tmp_path / "rows").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_rows(tmp_path / "rows")


EXPORT_FORMATS = {
    "jsonl": f"\ufeff\r\n{json.dumps(RECORD, ensure_ascii=False)}\r\n\r\n",
    "json": json.dumps([RECORD], indent=1),
    "upper case": json.dumps({key.upper(): value for key, value in RECORD.items()} | {"fail_to_pass": ""}),
    "native": json.dumps(RECORD | {"pass_to_pass": [], "interface": None, "requirements": float("nan")}),
    "encoded twice": json.dumps(RECORD | {"problem_statement": json.dumps(RECORD["problem_statement"])}),
    "csv": format_csv(RECORD),
    "spreadsheet": f"\ufeffMy rows\r\n\r\n{format_csv(RECORD, ';')};;\r\n",
}


@pytest.mark.parametrize("export_format", EXPORT_FORMATS)
def test_read_rows_gives_same_row_for_each_export_format(tmp_path, export_format):
    assert write_and_read_rows(tmp_path, EXPORT_FORMATS[export_format]) == [make_row()]


@pytest.mark.parametrize(
    ("raw_value", "expected"),
    [(RECORD["fail_to_pass"], ("hidden one", "it's two")), ("[x] a", ("[x] a",)), ("", ()), (r"['\d']", (r"\d",))],
)
def test_row_parses_name_lists(raw_value, expected):
    assert make_row(fail_to_pass=raw_value).fail_to_pass == expected


INVALID_ROWS = {
    "has no rows": "[]",
    "neither JSON nor CSV": "",
    "not UTF-8": b"\xff\xfe",
    "LFS pointer": "version https://git-lfs.invalid/spec/v1\n",
    "line 2 is not valid JSON": json.dumps(RECORD) + "\n{",
    "line 2 duplicates": f"{json.dumps(RECORD)}\n" * 2,
    "row 1: its content should be an object": "[1]",
    "repo is missing": json.dumps(RECORD | {"repo": None}),
    "instance_id is not of the form": json.dumps(RECORD | {"instance_id": f"instance_../x-{FIX}"}),
    "malformed list": json.dumps(RECORD | {"pass_to_pass": "['a', 'b"}),
    "two different values": json.dumps(RECORD | {"FAIL_TO_PASS": "other"}),
    "row 2 has 1 cells": "instance_id,repo\nx\n",
    "not valid CSV": 'instance_id,repo\nx,"y\n',
}


@pytest.mark.parametrize("expected_message", INVALID_ROWS)
def test_read_rows_error_names_cause(tmp_path, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        write_and_read_rows(tmp_path, INVALID_ROWS[expected_message])


@pytest.mark.parametrize(("limit", "expected_message"), [("MAX_FILE_MIB", "larger than"), ("MAX_ROWS", "more than")])
def test_read_rows_enforces_limits(tmp_path, monkeypatch, limit, expected_message):
    monkeypatch.setattr(rows_module, limit, 0)
    with pytest.raises(InvalidInputError, match=expected_message):
        write_and_read_rows(tmp_path, EXPORT_FORMATS["json"])


def test_image_name_follows_official_tags_and_overrides():
    def get_element_image(fix):
        return get_image_name(make_row(repo="element-hq/element-web", instance_id=f"instance_e__w-{fix}-vnan"), "m")

    irregular_fix = "ec0f940ef0e8e3b61078f145f34dc40d1938e6c5"
    assert get_image_name(make_row()) == f"jefzda/sweap-images:team.tool-Team__Tool-{FIX}"
    assert get_image_name(make_row(dockerhub_tag="t", image_name="whole:1")) == "jefzda/sweap-images:t"
    assert get_image_name(make_row(image_name="whole:1")) == "whole:1"
    assert get_image_name(make_row(image_name="whole:1"), "m") == f"m:team.tool-Team__Tool-{FIX}"
    assert len(get_image_name(make_row(instance_id=f"instance_{'a' * 60}-{FIX}-v{BASE}"), "m")) == len("m:") + 128
    assert get_element_image(FIX) == f"m:element-hq.element-e__w-{FIX}"
    assert get_element_image(irregular_fix) == f"m:element-hq.element-web-e__w-{irregular_fix}-vnan"


def test_split_tasks_orders_by_hash_of_exact_json():
    ids = [f"Task-{n}" for n in range(731)]
    order = sorted(ids, key=lambda item: hashlib.sha256(b'{"instance_id": "%s", "seed": 0}' % item.encode()).digest())
    assert split_tasks(ids) == (order[:100], order[100:200])
    assert sort_by_seeded_hash(ids, 1) != order
    with pytest.raises(InvalidInputError, match="these 199 tasks"):
        split_tasks(ids[:199])


ROWS = [make_row(instance_id=f"instance_a__b-{n:040}") for n in range(5)]
POOL, HELD_OUT = split_tasks((item.instance_id for item in ROWS), 3, 2, 2)
MANIFEST = {
    "split_seed": 3,
    "verified_local_source": {"sha256": hashlib.sha256(b"rows").hexdigest()},
    "groups": {"evolution_pool_100": POOL, "evaluation_100": HELD_OUT},
}
LOCAL_IMAGE = {"image_id": "sha256:" + "0" * 64, "base_commit": BASE}


def write_and_read_inputs(tmp_path, **files):
    (tmp_path / "rows").write_text("rows")
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text("\ufeff" + json.dumps(content))
    return read_inputs(tmp_path / "rows", ROWS)


def test_read_inputs_reads_all_four_files(tmp_path):
    assert write_and_read_inputs(tmp_path).coreset is None
    digest = "team/image@" + LOCAL_IMAGE["image_id"]
    rho_inputs = write_and_read_inputs(
        tmp_path,
        selection={"selected_task_ids": POOL[:1], "theta": 0.7},
        split_manifest=MANIFEST,
        images=dict.fromkeys(HELD_OUT, LOCAL_IMAGE) | {POOL[0]: LOCAL_IMAGE | {"image_id": digest}},
        grading_environment={POOL[0]: {"workers": 4}},
    )
    assert (rho_inputs.coreset, rho_inputs.split.seed, rho_inputs.images) == (POOL[:1], 3, {POOL[0]: digest})
    assert rho_inputs.grading_overrides_by_id[POOL[0]].workers == 4
    assert "local Docker IDs for 2 tasks" in rho_inputs.notes[0]
    with pytest.raises(InvalidInputError, match="use seed 3, a pool of 2"):
        rho_inputs.validate_split(HELD_OUT, POOL)


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("selection", {"selected_task_ids": ["x"]}, "x is not in rows"),
        ("selection", {"selected_task_ids": POOL * 2}, "twice"),
        ("selection", {"selected_task_ids": HELD_OUT}, "is not in the pool"),
        ("split_manifest", MANIFEST | {"split_seed": 4}, "does not match seed 4"),
        ("split_manifest", MANIFEST | {"verified_local_source": {"sha256": "0"}}, "expected SHA-256 0 for rows"),
        ("images", {POOL[0]: LOCAL_IMAGE | {"base_commit": FIX}}, "expected base_commit"),
        ("images", {POOL[0]: LOCAL_IMAGE}, "has no entry"),
        ("grading_environment", {POOL[0]: {"static_resources": {"u": "f"}}}, "static_resources is not supported"),
        ("grading_environment", {POOL[0]: {"other": 1}}, "other is not a known field"),
        ("grading_environment", {POOL[0]: {"test_fixtures": ["main.go"]}}, "not a JSON or YAML file"),
    ],
)
def test_read_inputs_rejects_inconsistent_files(tmp_path, name, content, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        write_and_read_inputs(tmp_path, **{"split_manifest": MANIFEST, name: content})


@pytest.fixture
def upstream_directory(tmp_path):
    for parent in ("run_scripts", "dockerfiles/base_dockerfile", "dockerfiles/instance_dockerfile"):
        directory = f"{parent}/{make_row().instance_id}"
        (tmp_path / directory).mkdir(parents=True)
        for name in ("run_script.sh", "parser.py", "Dockerfile"):
            (tmp_path / directory / name).write_bytes(b'FROM x\r\nENV A="1 2" \\\r\n  B=$A\r\nENV OLD a b\r\n')
    return tmp_path


def test_converted_task_hides_fix_and_tests_from_agent(upstream_directory):
    binary = "diff --git a/b b/b\nBinary files a/b and b/b differ\n"
    row = make_row(requirements=f"As in {FIX[:9]}.", patch=binary + RECORD["patch"])
    directory = write_row_task(row, upstream_directory, upstream_directory / "tasks", COMMANDS)
    task = read_task(directory, {}).task
    visible = repr((task.name, task.instruction, task.container.env, task.collect))
    assert not [secret for secret in (FIX[:7], "instance_", "hidden one", "TestGo") if secret in visible]
    assert row.problem_statement in task.instruction
    assert (task.name, task.metadata["fix_commit_hash"]) == (get_public_name(row), FIX)
    assert task.verifier.container.image == task.container.image
    assert (directory / "solution/patch.diff").read_text() == RECORD["patch"]
    assert (directory / "tests/environment.sh").read_text() == 'export A="1 2"   B=$A\nexport OLD="a b"\n' * 2
    assert "reset" not in (directory / "tests/task.sh").read_text()


def test_conversion_rejects_ungradable_row(upstream_directory):
    with pytest.raises(InvalidInputError, match="requires no test"):
        write_row_task(make_row(fail_to_pass="[]"), upstream_directory, upstream_directory, COMMANDS)
    with pytest.raises(InvalidInputError, match="Dockerfile is missing"):
        write_row_task(ROWS[0], upstream_directory, upstream_directory, COMMANDS)
