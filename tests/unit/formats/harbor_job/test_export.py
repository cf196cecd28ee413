"""Tests for exporting an evaluation as a Harbor job directory."""

import json

import pytest

from dradar_operator.formats.harbor_job.export import HarborExportError, export_job
from tests.support.evaluation_evidence_builders import build_artifacts_tar, write_evidence


@pytest.fixture
def exporter(tmp_path):
    def export_trials(overrides=None):
        assert export_job(write_evidence(tmp_path / "evidence", overrides), tmp_path / "job") == 5
        return {path.name.rpartition("__")[0]: path for path in (tmp_path / "job").iterdir() if path.is_dir()}

    return export_trials


def read_json(path):
    return json.loads(path.read_bytes())


def test_export_maps_each_outcome_to_reward_and_exception(exporter, tmp_path):
    results = {name: read_json(path / "result.json") for name, path in exporter().items()}
    assert {
        name: (entry["verifier_result"], entry["exception_info"] and entry["exception_info"]["exception_type"])
        for name, entry in results.items()
    } == {
        "passed": ({"rewards": {"reward": 1}}, None),
        "regraded": ({"rewards": {"a": 1, "b": 0}}, None),
        "timed-out": ({"rewards": {"reward": 0}}, "AgentTimeoutError"),
        "___invalid": (None, "RewardFileNotFoundError"),
        "control": ({"rewards": {"reward": 1}}, None),
    }
    assert [results[name]["agent_result"]["n_input_tokens"] for name in ("passed", "control")] == [10**6, None]
    stats = read_json(tmp_path / "job/result.json")["stats"]
    assert (stats["n_pending_trials"], stats["n_retries"], stats["cost_usd"]) == (1, 1, pytest.approx(5 * 3.12))
    assert stats["evals"]["pi__m__night"]["metrics"] == [{"mean": 0.5}]


def test_export_uses_harbor_file_layout(exporter):
    trials = exporter()
    expected = {
        "agent/stdout.txt": "working",
        "agent/notes.txt": "notes",
        "agent/sessions/1.jsonl": "{}",
        "artifacts/logs/artifacts/model.patch": "diff",
        "artifacts/answer.txt": "42",
    }
    assert {name: (trials["passed"] / name).read_text() for name in expected} == expected
    assert [entry["status"] for entry in read_json(trials["passed"] / "artifacts/manifest.json")] == [
        "ok",
        "ok",
        "failed",
    ]
    assert (trials["regraded"] / "verifier/test-stdout.txt").read_text() == "1 of 2"
    assert {name for name, path in trials.items() if not (path / "agent/trajectory.json").exists()} == {"control"}


def test_agent_files_cannot_forge_trajectory_or_escape_directory(exporter, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/out.txt").write_text("private")
    links = {"app": tmp_path / "private", "logs/artifacts/link": tmp_path / "private/out.txt"}
    archive = build_artifacts_tar({"../../../escaped": b"", "app/planted": b"", "undeclared": b""}, links)
    passed = exporter({"artifacts/artifacts.tar": archive, "agent/agent/trajectory.json": b"forged"})["passed"]
    assert read_json(passed / "agent/trajectory.json")["steps"][-1]["message"] == "Done"
    assert [path.name for path in (passed / "artifacts").rglob("*") if not path.is_dir()] == ["manifest.json"]
    assert not [*tmp_path.rglob("escaped"), *tmp_path.rglob("planted")]
    assert (passed / "trial.log").read_text().splitlines() == [
        "Skipped agent/trajectory.json: the path is already in use.",
        "Skipped artifacts/logs/artifacts/link: it is a link or a special file.",
    ]


def test_corrupt_artifact_archive_is_logged_and_skipped(exporter):
    assert "is corrupt" in (exporter({"artifacts/artifacts.tar": b"no tar"})["passed"] / "trial.log").read_text()


def test_export_rejects_non_empty_output_and_missing_results(exporter, tmp_path):
    exporter()
    with pytest.raises(HarborExportError, match="nothing is overwritten"):
        export_job(tmp_path / "evidence", tmp_path / "job")
    with pytest.raises(HarborExportError, match=r"results\.json: No such file"):
        export_job(tmp_path, tmp_path / "other")
    assert not (tmp_path / "other").exists()
