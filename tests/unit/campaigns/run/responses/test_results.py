"""Parsing of receipts and error bodies."""

import json

import pytest

from dradar_operator.campaigns.run.responses.results import RadarErrorBody, UploadReceipt
from fakes.api_variants import API_VARIANTS


@pytest.mark.parametrize(
    ("grading", "score"),
    [
        ({"score": 0}, 0),
        ({"result": {"score": 0.5}}, 0.5),
        *(({"score": invalid}, None) for invalid in (None, True, "1", float("nan"))),
    ],
)
def test_score_is_finite_number_or_none(grading, score):
    assert UploadReceipt.parse(json.dumps({"grading": grading}).encode()).score == score


@pytest.mark.parametrize("api_variant", API_VARIANTS.values())
def test_error_code_is_found_in_every_api_variant(api_variant):
    assert RadarErrorBody.from_json(api_variant.build_error("busy", "Later.", True)).code == "busy"
