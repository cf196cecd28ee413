"""Reading and validation of results.json."""

import pytest

from dradar_operator.report.model.json_file import ReportInputError
from dradar_operator.report.model.results_file import read_results
from tests.support.evolution_builders import build_evolution_results, build_verdicts
from tests.support.results_builders import build_attempt, build_results, build_trial


def test_read_results_accepts_bom_and_crlf(tmp_path):
    results = build_results(build_trial("a", "pi", build_attempt(1)))
    (tmp_path / "results.json").write_text("\ufeff" + results.model_dump_json(by_alias=True, indent=1), newline="\r\n")
    assert read_results(tmp_path).trials == results.trials


def test_read_results_rejects_verdict_that_contradicts_score(tmp_path):
    text = build_results(build_trial("a", "pi", build_attempt(1))).model_dump_json(by_alias=True)
    (tmp_path / "results.json").write_text(text.replace('"Pass"', '"Fail"'))
    with pytest.raises(
        ReportInputError, match=r"results.json: trials\[0\].verdict is Fail, which does not match the score"
    ):
        read_results(tmp_path)


def test_read_results_rejects_judge_score_out_of_range(tmp_path):
    (tmp_path / "results.json").write_text(build_evolution_results(verdicts=build_verdicts(a=[11])).model_dump_json())
    with pytest.raises(ReportInputError, match="lineage has a score outside -10 to 10"):
        read_results(tmp_path)
