"""DocumentBuilder."""

import pytest

from dradar_operator.campaigns.run.contract.documents import BundledLog, DocumentBuilder
from dradar_operator.campaigns.run.responses.json_fields import ContractError
from fakes.schemas import build_object_schema

VARIABLES = {"model": "m", "harness_version": None, "elapsed_ms": 0, "bundle_sha256": "ab", "task": {"task_id": "t"}}
TEXT, NUMBER_OR_NULL = {"type": "string"}, {"type": ["number", "null"]}


def build_metadata(schema, extra_required_paths=(), **overrides):
    overrides = {f"metadata.{key}": value for key, value in overrides.items()}
    return DocumentBuilder("metadata", schema, overrides).build_document(VARIABLES, extra_required_paths)


def test_document_has_only_measured_fields_of_schema():
    assert build_metadata(build_object_schema({"model": TEXT}, {"duration_ms": {}, "cost_usd": {}})) == {
        "model": "m",
        "duration_ms": 0,
    }


def test_unknown_value_is_null_and_listed_as_missing():
    schema = build_object_schema(
        {"missing": {}, "tokens": NUMBER_OR_NULL, "codex_version": {"type": ["string", "null"]}}
    )
    assert build_metadata(schema) == {"missing": ["tokens", "codex_version"], "tokens": None, "codex_version": None}


def test_groups_and_references_are_resolved():
    schema = build_object_schema({"bundle": {"$ref": "#/$defs/part"}}) | {
        "$defs": {"part": build_object_schema({"sha256": TEXT})}
    }
    assert build_metadata(schema) == {"bundle": {"sha256": "ab"}}


def test_field_with_single_allowed_value_is_filled():
    assert build_metadata(build_object_schema({"schema": {"const": "a/1"}, "kind": {"enum": ["b"]}})) == {
        "schema": "a/1",
        "kind": "b",
    }


def test_extra_required_paths_are_filled_without_schema():
    assert build_metadata({"type": "object"}, ["task", "agent.model"]) == {
        "task": {"task_id": "t"},
        "agent": {"model": "m"},
    }


def test_override_is_literal_or_variable_reference():
    schema = build_object_schema({"site": TEXT, "case": TEXT})
    assert build_metadata(schema, site="eu", case="{task.task_id}") == {"site": "eu", "case": "t"}
    with pytest.raises(ContractError, match="expected one of: model, harness_version"):
        build_metadata(schema, site="eu", case="{typo}")


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (
            build_object_schema({"usage": build_object_schema({"tokens": {"type": "integer"}})}),
            "key metadata.usage.tokens",
        ),
        (build_object_schema({"model": {"enum": ["x", "y"]}}), "would not satisfy DRadar's schema at model"),
        (build_object_schema({"model": {"$ref": "https://schemas.invalid/model"}}), "cannot be evaluated"),
        (build_object_schema({"model": {"pattern": r"\p{L}"}}), "the schema of the metadata"),
        ({"type": "thing"}, "not JSON Schema"),
        ({"model": "the model, as text"}, "names no fields"),
    ],
)
def test_unsatisfiable_schema_raises_contract_error(schema, message):
    with pytest.raises(ContractError, match=message):
        build_metadata(schema)


def test_log_role_comes_from_schema_or_override():
    def select_role(allowed_roles, overrides):
        schema = {"items": {"properties": {"role": {"enum": allowed_roles}}}}
        return DocumentBuilder("logFiles", schema, overrides).build_log_list([BundledLog("events", "e", "/e")])[0][
            "role"
        ]

    assert select_role(["other", "trajectory"], {}) == "trajectory"
    assert select_role(["stream"], {"logFiles.events": "stream"}) == "stream"
    with pytest.raises(ContractError, match=r"key logFiles\.events"):
        select_role(["stream"], {})


def test_fields_about_other_subjects_are_not_filled():
    optional = {
        "grader": build_object_schema({"model": TEXT}),
        "execution_environment": build_object_schema({"schema": {"const": "e/1"}}),
        "verified": {"const": True},
    }
    assert build_metadata(build_object_schema({"model": TEXT}, optional)) == {"model": "m"}
    for name in ("grader", "verified"):
        with pytest.raises(ContractError, match=f"requires {name}"):
            build_metadata(build_object_schema({name: optional[name]}))


def test_nullable_group_is_filled():
    timing = {"anyOf": [build_object_schema({"elapsed_ms": {"type": "integer"}}), {"type": "null"}]}
    assert build_metadata(build_object_schema({"timing": timing})) == {"timing": {"elapsed_ms": 0}}


def test_measured_field_is_null_only_by_override():
    schema = build_object_schema({"missing": {}, "wall_time_sec": NUMBER_OR_NULL})
    with pytest.raises(ContractError, match="requires wall_time_sec"):
        build_metadata(schema)
    assert build_metadata(schema, wall_time_sec="{unknown}") == {"missing": ["wall_time_sec"], "wall_time_sec": None}


def test_seconds_are_rounded_and_message_is_truncated_to_schema():
    failure = build_object_schema({"message": {"maxLength": 3}})
    schema = build_object_schema({"duration_sec": {"type": "integer"}, "failure": failure})
    variables = {"elapsed_seconds": 30.7, "failure": {"message": "too long"}, "failure_message": "too long"}
    assert DocumentBuilder("metadata", schema, {}).build_document(variables) == {
        "duration_sec": 31,
        "failure": {"message": "too"},
    }
