"""Parsing of the helper's output."""

import json

import pytest

from dradar_operator.campaigns.run.responses.helper_output import PackReceipt, is_ready_for_model
from dradar_operator.campaigns.run.responses.json_fields import ContractError


@pytest.mark.parametrize(("value", "ready"), [("true", True), ('"true"', False), ("1", False), ("null", False)])
def test_is_ready_for_model_requires_boolean_true(value, ready):
    assert is_ready_for_model(f'{{"ready_for_model_start": {value}}}'.encode()) is ready


def test_pack_receipt_is_read_from_last_line_and_rejects_header_injection():
    receipt = {"bundle_sha256": "ab", "size_bytes": 2, "content_type": "application/gzip"}
    assert PackReceipt.parse(f"packing\n{json.dumps(receipt)}\n") == PackReceipt("ab", 2, "application/gzip")
    with pytest.raises(ContractError, match="not a valid header value"):
        PackReceipt.parse(json.dumps(receipt | {"content_type": "a/b\r\nX: y"}))
