"""Tests of `guidance export`, `export`, and `report` on downloaded evidence."""

import json
import shutil
from pathlib import Path

import pytest

from dradar_operator.api.v1alpha1.evaluation import DRadarEval
from dradar_operator.api.v1alpha1.evolution import DRadarEvolution
from dradar_operator.evidence import layout
from dradar_operator.formats.guidance.model import EMPTY_GUIDANCE, Guidance, MemoryFile
from tests.support.evaluation_evidence_builders import write_evidence

TASKS = {"upload": "0" * 64}
BEST_GUIDANCE = Guidance({"README.md": MemoryFile(b"Test it."), "skills/a.sh": MemoryFile(b"true", executable=True)})


def make_results_json(accepted, *, complete=True):
    lineage = {"initial": EMPTY_GUIDANCE.id, "rounds": [{"number": 1, "base": EMPTY_GUIDANCE.id, "accepted": accepted}]}
    empty = {"name": "e", "namespace": "team", "uid": "1", "arms": [], "tasks": [], "trials": []}
    return json.dumps(empty | {"complete": complete, "lineage": lineage}).encode()


@pytest.fixture
async def evolution_evidence(cluster):
    model = {"name": "m", "baseUrl": "https://llm.example.com", "secret": "key"}
    campaign = cluster.add_campaign(DRadarEvolution, {"tasks": TASKS, "harness": "codex", "model": model}, "e")
    for guidance in (EMPTY_GUIDANCE, BEST_GUIDANCE):
        await cluster.get_campaign_evidence(campaign).write(layout.get_guidance_path(guidance.id), guidance.to_tar())
    cluster.results["e"] = make_results_json(BEST_GUIDANCE.id)
    return cluster.get_campaign_evidence(campaign)


async def test_guidance_export_writes_best_and_requires_overwrite(evolution_evidence, run_cli, get_error, tmp_path):
    command_line = ["guidance", "export", "e", "--to", "out"]
    assert "create  skills/a.sh" in (await run_cli(*command_line, "--dry-run")).stdout
    assert not (tmp_path / "out").exists()
    await run_cli(*command_line)
    assert Guidance.from_directory(tmp_path / "out") == BEST_GUIDANCE
    assert "--overwrite is required to back up and replace README.md" in await get_error(
        *command_line, "--id", EMPTY_GUIDANCE.id
    )
    await run_cli(*command_line, "--id", EMPTY_GUIDANCE.id, "--overwrite")
    assert (tmp_path / "out.backup-1/README.md").read_text() == "Test it."
    await run_cli("guidance", "export", "e", "--to", "project", "--layout", "project")
    assert (tmp_path / "project/AGENTS.md").read_text().startswith("Test it.")


async def test_guidance_export_reports_unfinished_evolution(cluster, evolution_evidence, run_cli):
    cluster.results["e"] = make_results_json(None, complete=False)
    stderr = (await run_cli("guidance", "export", "e", "--to", "out")).stderr
    assert ("has not finished" in stderr, "the initial guidance" in stderr) == (True, True)


async def test_guidance_export_rejects_mismatched_or_unknown_id(evolution_evidence, get_error):
    await evolution_evidence.write(layout.get_guidance_path(BEST_GUIDANCE.id), EMPTY_GUIDANCE.to_tar())
    assert "is corrupt" in await get_error("guidance", "export", "e", "--to", "out")
    assert "has no guidance h_1" in await get_error("guidance", "export", "e", "--to", "out", "--id", "h_1")


async def test_export_uses_current_results_and_removes_temporary_files(cluster, run_cli, tmp_path):
    campaign = cluster.add_campaign(DRadarEval, {"tasks": TASKS, "harnesses": ["nop"]}, "e")
    evidence_directory = write_evidence(cluster.store_directory / cluster.get_campaign_evidence(campaign).path)
    cluster.results["e"] = (evidence_directory / "results.json").read_bytes()
    (evidence_directory / "results.json").write_text("stale")
    result = await run_cli("export", "e", "--to", "jobs/e")
    assert (result.stdout, "has not finished" in result.stderr) == ("Exported 5 of 6 trials to jobs/e.\n", True)
    assert [path.name for path in (tmp_path / "jobs").iterdir()] == ["e"]
    assert [path.read_text() for path in (tmp_path / "jobs/e").glob("*/agent/stdout.txt")] == ["working"]


def test_report_on_local_files_needs_no_cluster(run_offline):
    shutil.copy(write_evidence(Path("evidence")) / "results.json", "copy")
    reports = {
        run_offline("report", name, "-o", "json").stdout for name in ("evidence", "evidence/results.json", "copy")
    }
    assert [bool(json.loads(report)["harnesses"]) for report in reports] == [True]
    assert "absent.json: No such file" in run_offline("report", "absent.json").stderr
