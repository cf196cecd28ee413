"""Tests that the real Harbor loads an exported job directory."""

import pytest

from dradar_operator.formats.harbor_job.export import export_job
from testbed.harbor import load_job
from tests.support.evaluation_evidence_builders import write_evidence

pytestmark = pytest.mark.thorough


def test_harbor_loads_exported_job_and_agrees_on_statistics(tmp_path):
    export_job(write_evidence(tmp_path / "evidence"), tmp_path / "job")
    job = load_job(tmp_path / "job")
    exported, recomputed = job["result"]["stats"], job["recomputed"]
    for count in ("n_completed_trials", "n_errored_trials"):
        assert exported[count] == recomputed[count]
    assert {key: statistics | {"metrics": []} for key, statistics in exported["evals"].items()} == recomputed["evals"]
    trials = {trial["task_name"]: trial for trial in job["trials"]}
    assert [name for name, trial in trials.items() if not trial["trajectory"]] == ["control"]
    assert trials["passed"]["trajectory"]["steps"][1]["observation"]["results"][0]["content"] == "x.py"
    assert trials["passed"]["artifacts"][1]["destination"] == "artifacts/answer.txt"
