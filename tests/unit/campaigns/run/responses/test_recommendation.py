"""Parsing of the recommendation response."""

import pytest

from dradar_operator.campaigns.run.responses.json_fields import ContractError
from tests.support.radar_builders import ABSENT, build_recommendation


@pytest.mark.parametrize(
    "path", ["runtime.execution_user.uid", "runtime.execution_user.gid", "runtime.home", "statement", "model", "effort"]
)
def test_missing_required_value_is_named(path):
    with pytest.raises(ContractError, match=f"has no {path}"):
        build_recommendation({path: ABSENT})


def test_statement_with_lone_surrogate_is_rejected():
    with pytest.raises(ContractError, match="not valid Unicode"):
        build_recommendation({"statement": "half a pair: \ud83d"})


def test_helper_digest_cannot_be_path():
    with pytest.raises(ContractError, match="not SHA-256"):
        build_recommendation({"collect.helper.sha256": "../../elsewhere"})


def test_declared_workdir_overrides_project_dir():
    assert build_recommendation({"declared_workdir": "/workspace"}, "science").workdir == "/workspace"


@pytest.mark.parametrize("path", ["task.task_content_hash", "task.source_commit", "harness", "model", "effort"])
def test_fingerprint_covers_task_version_harness_model_and_effort(path):
    assert build_recommendation({path: "other"}).fingerprint != build_recommendation().fingerprint
    assert build_recommendation({"next_cursor": "other"}).fingerprint == build_recommendation().fingerprint


def test_input_package_is_required_unless_image_has_inputs():
    assert build_recommendation(library="pompeii").input_package.size_bytes > 0
    assert (
        build_recommendation({"runtime.task_input.image_contains_task_inputs": True}, "pompeii").input_package is None
    )
    embedded = {"runtime.task_input": {"kind": "image_embedded_original_inputs"}}
    assert build_recommendation(embedded, "pompeii").input_package is None


def test_prerequisite_without_digest_is_rejected():
    with pytest.raises(ContractError, match="input package"):
        build_recommendation({"runtime.task_input": ABSENT}, "pompeii")
