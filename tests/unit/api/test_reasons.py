"""Checks the `Reason` enum against the tables of the troubleshooting guide."""

import re

from dradar_operator.api.v1alpha1.reasons import Reason
from dradar_operator.protocol.provider_errors import ProviderErrorClass
from testbed.paths import ROOT


def read_documented_reasons():
    """Return the names in every `Reason` column of docs/how-to/troubleshoot.md."""
    reasons, column_index = set(), None
    for line in (ROOT / "docs/how-to/troubleshoot.md").read_text().splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        if not line.startswith("|"):
            column_index = None
        elif "Reason" in cells:
            column_index = cells.index("Reason")
        elif column_index:
            reasons.update(re.findall(r"`(\w+)`", cells[column_index]))
    return reasons


def test_every_reason_is_documented():
    assert set(Reason) - read_documented_reasons() == set()


def test_every_documented_reason_is_enum_member():
    assert read_documented_reasons() - set(Reason) == set()


def test_every_provider_error_class_is_reason():
    """protocol/ cannot import the enum, so `ProviderErrorClass` repeats these values."""
    assert set(ProviderErrorClass) - set(Reason) == set()
