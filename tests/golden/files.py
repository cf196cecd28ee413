"""Reads the golden files, and compares current values with them."""

import json
import tarfile
from pathlib import Path

from pydantic import TypeAdapter

DATA_DIRECTORY = Path(__file__).parent / "data"
SNAPSHOTS = [f"{kind}-{state}" for kind in ("run", "eval", "evolution") for state in ("running", "finished")]


def read_json(name):
    return json.loads((DATA_DIRECTORY / name).read_bytes())


def extract_archive(name, output_directory):
    with tarfile.open(DATA_DIRECTORY / name) as archive:
        archive.extractall(output_directory, filter="data")
    return output_directory


def extract_evidence(snapshot, store_directory):
    """Extract the snapshot's store, and return the directory of its only campaign."""
    (campaign_directory,) = extract_archive(f"evidence/{snapshot}.tar.gz", store_directory).glob("team/*/*")
    return campaign_directory


def assert_contains(actual, expected, ignored_keys=(), path="$"):
    """Assert equality, except that `actual` may have more keys, and any value under one of `ignored_keys`."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            assert key in actual, f"{path}.{key} is missing"
            if key not in ignored_keys:
                assert_contains(actual[key], value, ignored_keys, f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list):
        assert len(actual) == len(expected), f"{path}: expected {len(expected)} items, got {len(actual)}"
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, ignored_keys, f"{path}[{index}]")
    else:
        assert actual == expected, f"{path}: expected {expected!r}, got {actual!r}"


def assert_round_trip(model, stored):
    """Assert that parsing `stored` as `model` and serializing it again loses and changes nothing."""
    adapter = TypeAdapter(model)
    assert_contains(adapter.dump_python(adapter.validate_json(json.dumps(stored)), mode="json", by_alias=True), stored)
