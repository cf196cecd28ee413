"""Assertions on the conditions and the evidence of a simulated campaign."""

import hashlib

from dradar_operator.api.v1alpha1.conditions import ConditionType
from dradar_operator.evidence import layout


def get_stop_condition(resource):
    """Return the resource's true Halted or Blocked condition, or None."""
    status = resource.status
    return status.get_true_condition(ConditionType.HALTED) or status.get_true_condition(ConditionType.BLOCKED)


def assert_checksums_match(directory):
    """Assert that the checksums file lists exactly the other files in `directory`, with their digests."""
    files = [file for file in directory.rglob("*") if file.is_file() and file.name != layout.CHECKSUMS_FILE]
    digests = {str(file.relative_to(directory)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert layout.parse_checksums((directory / layout.CHECKSUMS_FILE).read_bytes()) == digests
