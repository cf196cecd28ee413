"""Tests for the guard against changing the serialized keys of the task model."""

import dataclasses

import pytest
from pydantic import create_model

from dradar_operator.api.records.frozen_keys import freeze_keys


def make_dataclass(names):
    return dataclasses.make_dataclass("Sample", names)


def make_model(names):
    return create_model("Sample", **dict.fromkeys(names, int))


@pytest.mark.parametrize("make_class", [make_dataclass, make_model])
@pytest.mark.parametrize("names", [["a", "renamed"], ["b", "a"], ["a"], ["a", "b", "added"]])
def test_freeze_keys_rejects_changed_fields(make_class, names):
    decorator = freeze_keys("a", "b")
    assert decorator(unchanged := make_class(["a", "b"])) is unchanged
    with pytest.raises(TypeError, match=r"Sample: stored data depends on the fields \('a', 'b'\)"):
        decorator(make_class(names))
